foreach(variant fast debug)
  strata_add_test(capture VARIANTS ${variant} LIBRARIES report_folder_${variant} SOURCES capture_test.cpp survival_test.cpp)
  if(CMAKE_CXX_FLAGS MATCHES "-O[123s]" OR CMAKE_BUILD_TYPE MATCHES Rel)
    target_compile_definitions(capture_${variant} PRIVATE STRATA_TEST_OPTIMISED_LIBRARY)
  endif()
endforeach()

find_package(Python3 QUIET)
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING OR NOT Python3_FOUND)
  return()
endif()

function(strata_add_captured_game name library)
  add_executable(${name} game.cpp)
  target_link_libraries(${name} PRIVATE strata::${library})
  target_compile_options(${name} PRIVATE -g1 ${ARGN})
  target_link_options(${name} PRIVATE LINKER:--build-id,--gc-sections)
  set_target_properties(${name} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endfunction()
strata_add_captured_game(captured_game strata)
strata_add_captured_game(captured_game_debug debug)
strata_add_captured_game(captured_game_edited strata -DEDITED -gsplit-dwarf -g2 -gdwarf-4)
# That leaves gaps between its segments, and the loader then describes each on its own.
target_link_options(captured_game_edited PRIVATE LINKER:-z,max-page-size=0x200000)

add_test(NAME capture_tool COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/tool_test.py)
set_tests_properties(capture_tool PROPERTIES TIMEOUT 300 LABELS outside
  ENVIRONMENT "STRATA_TEST_TOOL=$<TARGET_FILE:strata-report>;STRATA_TEST_PROGRAMS=${CMAKE_CURRENT_BINARY_DIR}")

set(game "'$<TARGET_FILE:captured_game>'")
strata_add_browser_test(comparison "${game} old 8 && ${game} new 12 && '$<TARGET_FILE:strata-report>' new --against old -o page.html")
