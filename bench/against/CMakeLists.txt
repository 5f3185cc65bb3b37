# Builds this tree's benchmarks on the library of any tree of Strata. scripts/bench --against configures it
# twice, so that the two builds differ in nothing but the library.
cmake_minimum_required(VERSION 3.21)
project(strata_against LANGUAGES CXX)

if(NOT EXISTS "${STRATA_TREE}/CMakeLists.txt")
  message(FATAL_ERROR "Set STRATA_TREE to the absolute path of a source tree of Strata, or run scripts/bench --against REV.")
endif()

find_package(Threads REQUIRED)
add_subdirectory(${STRATA_TREE} strata EXCLUDE_FROM_ALL)

# With this, the target strata-bench builds no worker, so only the variants to compare are compiled.
set(STRATA_BENCH_WORKERS_BY_NAME ON)
add_subdirectory(.. bench EXCLUDE_FROM_ALL)
