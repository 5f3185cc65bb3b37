// What only the optional parts need of a platform: files, faults, stacks and scans.
// clang-format off
#include "../platform/code_cache.cpp"
#include "../platform/scan.cpp"
#if defined(STRATA_CUSTOM_PLATFORM)
// It has none of these.
#elif defined(_WIN32)
#include "../platform/windows/faults.cpp"
#include "../platform/windows/files.cpp"
#include "../platform/windows/program.cpp"
#include "../platform/windows/unwind.cpp"
#else
#include "../platform/posix/files.cpp"
#if !defined(__EMSCRIPTEN__)
#include "../platform/posix/faults.cpp"
#include "../platform/posix/unwind.cpp"
#endif
#if defined(__linux__)
#include "../platform/linux/program.cpp"
#endif
#if defined(__linux__) && defined(__GLIBC__) && (defined(__x86_64__) || defined(__aarch64__) || defined(__i386__))
#include "../platform/linux/stop_threads.cpp"
#endif
#if defined(__linux__) && defined(__x86_64__)
#include "../platform/linux/frame_rules.cpp"
#endif
#endif
#include "../platform/absent_tools.cpp"
