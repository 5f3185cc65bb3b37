# A user's project for an installed Strata 0.2, on Linux with glibc. Never edit it.
cmake_minimum_required(VERSION 3.21)
project(released_0_2 LANGUAGES C CXX)
enable_testing()

find_package(strata 0.2 REQUIRED)

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
foreach(library malloc malloc_debug)
  add_executable(with_${library} with_malloc.c)
  target_link_libraries(with_${library} PRIVATE strata::${library})
  add_test(NAME with_${library} COMMAND with_${library})
endforeach()
