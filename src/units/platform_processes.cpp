// Running the symboliser. It is apart, so that a game that only captures does not link it.
#if defined(STRATA_CUSTOM_PLATFORM) || defined(__EMSCRIPTEN__) || defined(__ANDROID__)
#include "../platform/absent_tool.cpp"
#elif defined(_WIN32)
#include "../platform/windows/tool.cpp"
#else
#include "../platform/posix/tool.cpp"
#endif
