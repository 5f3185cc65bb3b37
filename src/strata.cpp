// The whole library. Compile this one file as C++20 with `include/` on the path, and with `-DSTRATA_DEBUG=1`,
// for the whole program, to get the debug variant. Each unit is one layer, lowest first; the platform comes
// last, so that the system's macros reach nothing else.
#if !defined(STRATA_DETAIL_BUILDING)
#define STRATA_DETAIL_BUILDING
#endif

// clang-format off
#include "units/base.cpp"
#include "units/threads.cpp"
#include "units/pages.cpp"
#include "units/core.cpp"
#include "units/faults.cpp"
#include "units/files.cpp"
#include "units/leak_reports.cpp"
#include "units/stacks.cpp"
#include "units/symbols.cpp"
#include "units/guards.cpp"
#include "units/tracking.cpp"
#include "units/heap.cpp"
#include "units/allocators.cpp"
#include "units/runtime.cpp"
#include "units/snapshots.cpp"
#include "units/budget_files.cpp"
#include "units/capture.cpp"
#include "units/reports.cpp"
#include "units/adapters.cpp"
#include "units/c_api.cpp"
#include "units/platform.cpp"
#include "units/platform_tools.cpp"
#include "units/platform_processes.cpp"
