// Recording a profile, in memory or to a file.
#include "strata/base/compiler.hpp"

#include "../capture/encoder.cpp"
#include "../capture/log.cpp"
#include "../capture/memory_map.cpp"
#include "../capture/moments.cpp"
#include "../capture/names.cpp"
#include "../capture/profile.cpp"
#include "../capture/recorder.cpp"
#include "../capture/sampling.cpp"
#include "../capture/state.cpp"
#include "../capture/tags.cpp"
#if STRATA_DETAIL_DEBUG
#include "../capture/tracked_state.cpp"
#endif
