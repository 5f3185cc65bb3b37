# Runs a command of play.cpp on the budget file of this variant and number of workers.
function(add_play_test command variant workers role)
  set(run ${variant}_${workers})
  add_test(NAME budgets_${command}_${run} COMMAND report_play_${variant} ${command} ${run}.ini ${workers})
  set_tests_properties(budgets_${command}_${run} PROPERTIES FIXTURES_${role} budgets_${run} TIMEOUT 300 ${ARGN})
endfunction()

find_program(STRATA_CHROMIUM NAMES chromium chromium-browser google-chrome)
mark_as_advanced(STRATA_CHROMIUM)
# `write` is a shell command that makes page.html.
function(strata_add_browser_test name write)
  add_test(NAME report_browser_${name}
    COMMAND ${CMAKE_COMMAND} "-DWRITE=${write}" -DBROWSER=${STRATA_CHROMIUM} -DFOLDER=${CMAKE_CURRENT_BINARY_DIR}/browser_${name}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/browser.cmake)
  set_tests_properties(report_browser_${name} PROPERTIES LABELS outside TIMEOUT 300 SKIP_REGULAR_EXPRESSION "Skipped: Chromium")
endfunction()

foreach(variant fast debug)
  string(REPLACE fast strata library ${variant})
  add_library(report_folder_${variant} STATIC in_folder.cpp)
  target_link_libraries(report_folder_${variant} PUBLIC test_support strata::${library} GTest::gtest)
  strata_add_test(report VARIANTS ${variant} LIBRARIES report_folder_${variant}
    SOURCES budget_reader_test.cpp budgets_test.cpp files_test.cpp report_test.cpp)
  target_compile_definitions(report_${variant} PRIVATE SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
  if(strata_can_replace_new)
    strata_add_test(report_global_new VARIANTS ${variant} LIBRARIES report_folder_${variant} LABELS threads
      SOURCES global_new_test.cpp)
  endif()

  if(NOT TARGET game_${library})
    continue()
  endif()
  set(play report_play_${variant})
  add_executable(${play} play.cpp)
  target_link_libraries(${play} PRIVATE game_${library})
  target_compile_options(${play} PRIVATE
    $<$<CXX_COMPILER_ID:GNU,Clang>:-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=>)

  # One process records the game's budgets, and others play within them.
  foreach(workers 1 4)
    add_play_test(record ${variant} ${workers} SETUP)
    add_play_test(fit ${variant} ${workers} REQUIRED FAIL_REGULAR_EXPRESSION "names no allocator")
  endforeach()
  if(NOT EMSCRIPTEN)  # There `_Exit` on the loader's thread does not end the process.
    add_play_test(starve ${variant} 1 REQUIRED PASS_REGULAR_EXPRESSION "Raise the budget \"cave\"")
  endif()
  add_play_test(typo ${variant} 1 REQUIRED PASS_REGULAR_EXPRESSION "\"forrest\" names no allocator")

  if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CROSSCOMPILING)
    foreach(page awkward profiled)
      strata_add_browser_test(${page}_${variant} "'$<TARGET_FILE:${play}>' ${page} page.html 1")
    endforeach()
  endif()
endforeach()
