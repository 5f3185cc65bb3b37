// What every program needs of its platform. `absent.cpp` comes last, and stands in for what is missing.
// clang-format off
#if defined(STRATA_CUSTOM_PLATFORM)
// The program defines the platform header's functions.
#elif defined(_WIN32)
#include "../platform/message.cpp"
#include "../platform/windows/memory.cpp"
#include "../platform/windows/modules.cpp"
#include "../platform/windows/threads.cpp"
#else
#include "../platform/message.cpp"
#include "../platform/posix/platform.cpp"
#include "../platform/posix/process.cpp"
#if defined(__linux__)
#include "../platform/linux/modules.cpp"
#include "../platform/linux/platform.cpp"
#if !defined(__ANDROID__)
#include "../platform/linux/pages.cpp"
#endif
#if !defined(__arm__)
#include "../platform/linux/caller.cpp"
#endif
#else
#include "../platform/posix/portable.cpp"
#if defined(__APPLE__)
#include "../platform/apple.cpp"
#elif defined(__EMSCRIPTEN__)
#include "../platform/wasm.cpp"
#endif
#endif
#endif
#include "../platform/linked_memory.cpp"
#include "../platform/one_variant.cpp"
#include "../platform/sanitizers.cpp"
#include "../platform/absent.cpp"
