# A program that was written for a release keeps working, and data that a release stored keeps opening. Each folder
# holds such programs and data for one release. Its files are never edited: when one fails, mend the library. Each
# release adds a folder for what is new in it, and its lines here. A folder's own CMakeLists.txt is a user's project,
# which tests/packaging/run builds against an installed Strata.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

enable_language(C)

foreach(option BUILD_TESTS BUILD_EXAMPLES BUILD_BENCH DYNAMIC_TLS FIBER_SAFE)
  get_property(type CACHE STRATA_${option} PROPERTY TYPE)
  if(NOT type STREQUAL "BOOL")
    message(SEND_ERROR "The released option STRATA_${option} is gone")
  endif()
endforeach()

# -O0 also keeps the precompiled header away, so a program sees only what it includes.
function(strata_released_program name source variant)
  string(REPLACE fast strata library strata::${variant})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${library})
  set_target_properties(${name} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  if(NOT MSVC)
    target_compile_options(${name} PRIVATE
      -O0 "$<$<COMPILE_LANGUAGE:C>:-pedantic-errors;-Wall;-Wextra;-Wconversion;-Werror>")
  endif()
  if(NOT strata_can_replace_new)
    target_compile_definitions(${name} PRIVATE RELEASED_CANNOT_REPLACE_NEW)
  endif()
endfunction()

# Each test has a folder for the files that it writes.
function(strata_released_test name)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/work/${name})
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/work/${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

function(strata_released_script name script subject target)
  strata_released_test(${name}
    Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${subject} $<TARGET_FILE:${target}>)
endfunction()

foreach(variant fast debug)
  foreach(release 0.1 0.2 0.3)
    foreach(language c cpp)
      set(name released_${release}_${language}_${variant})
      strata_released_program(${name} ${release}/api.${language} ${variant})
      strata_released_test(${name} ${name})
    endforeach()
  endforeach()
  strata_released_test(released_0.1_in_memory_${variant} released_0.1_cpp_${variant} in-memory)
  # In MSVC's debug builds even an empty container has a block. This program counts a vector's blocks, and
  # makes a `Config` by way of the global `new` before it gives Strata its memory.
  if(MSVC)
    set_tests_properties(released_0.1_cpp_${variant} released_0.1_in_memory_${variant} PROPERTIES
      DISABLED $<CONFIG:Debug>)
  endif()
endforeach()

find_package(Python3 QUIET)
if(NOT Python3_FOUND)
  message(STATUS "Strata: no Python, so the tests of released data and command lines are skipped")
  return()
endif()
foreach(variant fast debug)
  strata_released_program(released_0.1_data_${variant} 0.1/write_data.cpp ${variant})
  # It is so small that the precompiled header saves more than -O0 does.
  set_property(TARGET released_0.1_data_${variant} PROPERTY COMPILE_OPTIONS)
  strata_released_script(released_0.1_data_${variant} 0.1/data_test.py ${variant} released_0.1_data_${variant})
endforeach()
# bench/ is read later than this folder, so its targets cannot be asked for yet.
if(STRATA_BUILD_BENCH AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  strata_released_script(released_0.1_bench 0.1/data_test.py bench strata-bench)
  strata_released_script(released_0.2_bench 0.2/commands_test.py bench strata-bench)
endif()
if(STRATA_BUILD_MALLOC)
  strata_released_script(released_0.2_run 0.2/commands_test.py run strata-run)
  strata_released_script(released_0.3_run 0.3/captures_test.py run strata-run)
endif()
strata_released_script(released_0.3_report 0.3/captures_test.py report strata-report)
