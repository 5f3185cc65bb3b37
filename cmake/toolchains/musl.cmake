# Static programs on musl, by the clang, C library and libc++ that come with Zig.
include(${CMAKE_CURRENT_LIST_DIR}/linux.cmake)
set(CMAKE_C_COMPILER ${tools}/zig/bin/zig cc -target x86_64-linux-musl -g0 -fno-sanitize=undefined)
set(CMAKE_CXX_COMPILER ${tools}/zig/bin/zig c++ -target x86_64-linux-musl -g0 -fno-sanitize=undefined)
find_program(CMAKE_AR ar REQUIRED)
find_program(CMAKE_RANLIB ranlib REQUIRED)
