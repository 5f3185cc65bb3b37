// `STRATA_DETAIL_AT_UNLOAD(priority, function)` has `function` run after its module's static destructors,
// with priority 102 before 101. It stands outside any unnamed namespace.
//
// On Windows that takes an exit handler that is registered first, and so runs last: MinGW runs `destructor`
// functions too early, and MSVC's DLL runtime never runs a program's terminator sections. Mach-O has no order
// across files: see `FinishStaticDestructors`.
#pragma once

#include <cstdlib>

#if defined(_MSC_VER)
#if defined(_M_IX86)
#define STRATA_DETAIL_KEEP "/include:_strata_at_unload_"
#else
#define STRATA_DETAIL_KEEP "/include:strata_at_unload_"
#endif
// The sections are run in the order of their names; the compiler's and the libraries' start at ".CRT$XCC".
#pragma section(".CRT$XCB101", read)
#pragma section(".CRT$XCB102", read)
#define STRATA_DETAIL_SECTION_101 ".CRT$XCB101"
#define STRATA_DETAIL_SECTION_102 ".CRT$XCB102"
// clang-format off
#define STRATA_DETAIL_AT_UNLOAD(priority, function)                 \
  static void Arm##function() { std::atexit(function); }            \
  __pragma(comment(linker, STRATA_DETAIL_KEEP #priority))           \
  extern "C" __declspec(allocate(STRATA_DETAIL_SECTION_##priority)) \
  void (*const strata_at_unload_##priority)() = Arm##function;
// clang-format on
#elif defined(__MINGW32__)
#define STRATA_DETAIL_AT_UNLOAD(priority, function) \
  __attribute__((constructor(priority))) static void Arm##function() { std::atexit(function); }
#elif defined(__APPLE__)
#define STRATA_DETAIL_AT_UNLOAD(priority, function) \
  __attribute__((destructor)) static void Run##function() { function(); }
#else
#define STRATA_DETAIL_AT_UNLOAD(priority, function) \
  __attribute__((destructor(priority))) static void Run##function() { function(); }
#endif
