# The newest clang, with its own libc++.
include(${CMAKE_CURRENT_LIST_DIR}/linux.cmake)
set(CMAKE_C_COMPILER ${tools}/newest-clang/bin/clang)
set(CMAKE_CXX_COMPILER ${tools}/newest-clang/bin/clang++ -stdlib=libc++)
set(CMAKE_BUILD_RPATH ${tools}/newest-clang/lib)
