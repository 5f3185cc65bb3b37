// The JSON, HTML and pprof reports.
#include "strata/base/compiler.hpp"

#include "../reports/memory_map.cpp"
#include "../reports/pprof.cpp"
#include "../reports/profile_json.cpp"
#include "../reports/report_file.cpp"
#include "../reports/report_page.cpp"
#include "../reports/report_page_profile.cpp"
#if STRATA_DETAIL_DEBUG
#include "../reports/report_tracked.cpp"
#endif
