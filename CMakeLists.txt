cmake_minimum_required(VERSION 3.21)
project(strata VERSION 0.3.0 DESCRIPTION "Game allocators behind one Alloc" LANGUAGES CXX)

option(STRATA_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(STRATA_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(STRATA_BUILD_BENCH "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(STRATA_DYNAMIC_TLS "Use the default TLS model on ELF in place of initial-exec" OFF)
option(STRATA_FIBER_SAFE "Read the state of the thread afresh in every call, for fibers that change threads" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# A game may merge its own sources. Some of these have the same names, or must be alone in their object file.
set(CMAKE_UNITY_BUILD OFF)

find_package(Threads REQUIRED)

include(GNUInstallDirs)

# It stands in for glibc's malloc, which a sanitizer replaces itself.
include(CMakeDependentOption)
include(CheckCXXSymbolExists)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  check_cxx_symbol_exists(__GLIBC__ features.h STRATA_HAS_GLIBC)
endif()
string(FIND "${CMAKE_CXX_FLAGS}" -fsanitize= sanitizer_at)
cmake_dependent_option(STRATA_BUILD_MALLOC "Build the malloc replacement and strata-run" ON
  "STRATA_HAS_GLIBC;sanitizer_at LESS 0" OFF)

add_subdirectory(src)
include(cmake/install.cmake)

if(STRATA_BUILD_TESTS)
  enable_testing()
  include(cmake/googletest.cmake)
endif()
if(STRATA_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(STRATA_BUILD_TESTS AND TARGET GTest::gtest_main)
  add_subdirectory(tests)
elseif(STRATA_BUILD_TESTS)
  message(STATUS "Strata: the tests are left out, for want of GoogleTest (libgtest-dev)")
endif()
if(STRATA_BUILD_BENCH)
  add_subdirectory(bench)
endif()
