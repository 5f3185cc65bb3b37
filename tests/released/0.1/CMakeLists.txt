# A user's project for an installed Strata 0.1. Never edit it.
cmake_minimum_required(VERSION 3.21)
project(released_0_1 LANGUAGES C CXX)
enable_testing()

find_package(strata 0.1 REQUIRED)

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
foreach(variant strata debug)
  foreach(language c cpp)
    set(program api_${language}_${variant})
    add_executable(${program} api.${language})
    target_link_libraries(${program} PRIVATE strata::${variant})
    add_test(NAME ${program} COMMAND ${program})
    set_tests_properties(${program} PROPERTIES RESOURCE_LOCK files)
  endforeach()
endforeach()
