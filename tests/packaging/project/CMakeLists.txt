# A user's project. It takes Strata from GIT_URL, from SOURCE_FOLDER, or else by find_package.
cmake_minimum_required(VERSION 3.21)
project(outside LANGUAGES CXX)
enable_testing()

set(VARIANTS strata debug CACHE STRING "The variants to try")
set(build_type "${CMAKE_BUILD_TYPE}")

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(strata GIT_REPOSITORY ${GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(strata)
elseif(SOURCE_FOLDER)
  add_subdirectory(${SOURCE_FOLDER} strata EXCLUDE_FROM_ALL)
else()
  find_package(strata 0.1 REQUIRED)
endif()

if(TARGET strata-game OR TARGET strata-bench OR TARGET test_support OR NOT CMAKE_BUILD_TYPE STREQUAL build_type)
  message(FATAL_ERROR "Strata brought more than its libraries, or chose the build type")
endif()

# As system headers, Strata's could not warn.
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wpedantic -Werror)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

function(add_program name variant)
  add_executable(${name}_${variant} ${name}.cpp)
  target_link_libraries(${name}_${variant} PRIVATE strata::${variant} ${CMAKE_DL_LIBS})
  add_test(NAME ${name}_${variant} COMMAND ${name}_${variant} ${ARGN})
endfunction()

find_package(Threads REQUIRED)
add_executable(unloader unloader.cpp)
target_compile_features(unloader PRIVATE cxx_std_20)
target_link_libraries(unloader PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

foreach(variant IN LISTS VARIANTS)
  add_program(app ${variant})
  target_compile_options(app_${variant} PRIVATE -fno-exceptions -fno-rtti)
  add_program(static_memory ${variant})

  add_library(plugin_${variant} MODULE plugin.cpp)
  target_link_libraries(plugin_${variant} PRIVATE strata::${variant})
  add_test(NAME unloader_${variant} COMMAND unloader $<TARGET_FILE:plugin_${variant}>)

  get_target_property(type strata::${variant} TYPE)
  if(type STREQUAL "SHARED_LIBRARY")
    add_program(host ${variant} $<TARGET_FILE:plugin_${variant}>)
    set_tests_properties(host_${variant} PROPERTIES FAIL_REGULAR_EXPRESSION "strata:")
  endif()

  string(REPLACE debug malloc_debug replacement strata::${variant})
  string(REPLACE ::strata ::malloc replacement ${replacement})
  if(TARGET ${replacement})
    add_program(with_malloc ${variant} ${type})
    target_link_libraries(with_malloc_${variant} PRIVATE ${replacement})
    set_target_properties(with_malloc_${variant} PROPERTIES ENABLE_EXPORTS ON CXX_VISIBILITY_PRESET default)
    set_tests_properties(with_malloc_${variant} PROPERTIES FAIL_REGULAR_EXPRESSION "strata:")
  endif()
endforeach()

if(debug IN_LIST VARIANTS)
  add_program(exit debug busy)
  add_test(NAME exit_report COMMAND exit_debug leak)
  set_tests_properties(exit_report PROPERTIES
    PASS_REGULAR_EXPRESSION "exit.cpp:[0-9]+: [^\n]*77" FAIL_REGULAR_EXPRESSION "exit.cpp:[0-9]+: [^\n]*555")
  add_test(NAME exit_status COMMAND exit_debug leak)
  set_tests_properties(exit_status PROPERTIES WILL_FAIL ON)
endif()
