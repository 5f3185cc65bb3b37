# macOS on Apple's processors, without Apple's SDK: clang and lld, the C headers and the list of libSystem's exports
# that come with Zig, and a libc++ built for macOS. Its programs link, but cannot be run here.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
include(${CMAKE_CURRENT_LIST_DIR}/isolated.cmake)

set(libc ${tools}/zig/lib/zig/libc)
set(libcxx ${tools}/macos-libcxx)
set(target --no-default-config --target=arm64-apple-macos13 -Wno-unused-command-line-argument
  -nostdlibinc -idirafter ${libc}/include/any-macos-any)
set(CMAKE_C_COMPILER ${tools}/macos-clang/bin/clang ${target})
set(CMAKE_CXX_COMPILER ${tools}/macos-clang/bin/clang++ ${target} -isystem ${tools}/macos-clang/include/c++/v1)
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-fuse-ld=lld -L${libc}/darwin -L${libcxx}/lib")
endforeach()
set(CMAKE_AR ${tools}/macos-clang/bin/llvm-ar CACHE FILEPATH "")
set(CMAKE_RANLIB ${tools}/macos-clang/bin/llvm-ranlib CACHE FILEPATH "")
set(CMAKE_INSTALL_NAME_TOOL ${tools}/macos-clang/bin/llvm-install-name-tool CACHE FILEPATH "")
