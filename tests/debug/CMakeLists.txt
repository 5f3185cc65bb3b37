# strata-bench's parser reads the traces back.
set(bench ${PROJECT_SOURCE_DIR}/bench)
strata_add_test(debugging VARIANTS debug LABELS threads
  SOURCES leaks_test.cpp lost_test.cpp misuse_test.cpp pointers_test.cpp scale_test.cpp subjects.cpp trace_test.cpp
          ${bench}/trace/parser.cpp)
target_include_directories(debugging_debug PRIVATE ${bench})

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_sources(debugging_debug PRIVATE unwind_test.cpp)
  set_source_files_properties(unwind_test.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()

# Its first include matters, and nothing in it may be inlined.
strata_add_test(uninlined VARIANTS debug SOURCES uninlined_test.cpp)
target_compile_options(uninlined_debug PRIVATE $<IF:$<BOOL:${MSVC}>,/Od,-O0>)

# The other tests run a program and read what it prints; expect.cmake has the arguments.
function(strata_expect name program)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "LABELS" "UNDER")
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/expect.cmake --
    RUN ${CMAKE_CROSSCOMPILING_EMULATOR} ${arg_UNDER} $<TARGET_FILE:${program}> ${arg_UNPARSED_ARGUMENTS})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 LABELS "${arg_LABELS}")
endfunction()

function(strata_add_program name library)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_support ${library})
endfunction()

set(here ${CMAKE_CURRENT_SOURCE_DIR})

strata_add_program(exits_debug strata::debug exits.cpp)
strata_add_program(exits_fast strata::strata exits.cpp)
if((MINGW AND BUILD_SHARED_LIBS) OR EMSCRIPTEN)
  # libstdc++'s DLL destroys the main thread's as it is unloaded itself, which is after Strata. Emscripten never does.
  target_compile_definitions(exits_debug PRIVATE THREAD_LOCALS_OUTLIVE_THE_REPORT)
endif()
if(EMSCRIPTEN)
  # Static destructors run on the main thread, whichever thread calls `exit`.
  target_link_options(exits_debug PRIVATE -sPROXY_TO_PTHREAD=0)
  target_link_options(exits_fast PRIVATE -sPROXY_TO_PTHREAD=0)
endif()
set(two_leaks SOURCE ${here}/exits.cpp ONCE "buffered output" "strata: leaked 41 bytes in 2 blocks:"
  "@Alloc(33)@: leaked 33 bytes" "@New<double>@: leaked 8 bytes in 1 block of double from .resident.")
strata_expect(exit_is_quiet_after_static_destructors exits_debug clean STATUS 5 NEVER "strata:")
strata_expect(exit_reports_leaks exits_debug leak ${two_leaks})
strata_expect(exit_status_for_leaks exits_debug status STATUS 23 ${two_leaks})
strata_expect(exit_status_for_earlier_leaks exits_debug earlier STATUS 23 ONCE "strata: leaked")
strata_expect(exit_repeats_nothing_after_shutdown exits_debug shutdown STATUS 23 ONCE "strata: leaked" "of float")
strata_expect(exit_messages_reach_the_handler exits_debug handler STATUS 24
  ONCE "<strata: leaked 33 bytes in 1 block:" "<strata: the budget .mispelt. names no" "strata: leaked")
foreach(variant fast debug)
  strata_expect(exit_under_a_scope_${variant} exits_${variant} scope ONCE "buffered output" NEVER "strata:")
  if(STRATA_HAS_GLIBC)
    strata_expect(exit_under_other_scopes_${variant} exits_${variant} scopes ONCE "buffered output" NEVER "strata:")
  endif()
endforeach()
strata_expect(exit_in_a_level_blames_only_objects exits_debug level STATUS 23 SOURCE ${here}/exits.cpp
  ONCE "in 1 block:" "@New<Late>@: leaked")
if(UNIX AND NOT EMSCRIPTEN)
  strata_expect(exit_of_a_child_blames_only_its_own exits_debug fork STATUS 23
    ONCE "children 0 23" "leaked 11 bytes in 1 block from" "leaked 12 bytes in 1 block from" "leaked 13 bytes in 1 block from")
endif()
strata_expect(exit_finishes_a_trace exits_debug trace READ exits.trace ONCE "a 0 77\nf 0\n" NEVER "strata:")
strata_expect(fast_variant_tracks_nothing exits_fast fast ONCE "leaks are not tracked" NEVER "leaked" "no leaks")

strata_add_program(leaky_gtest strata::debug leaky_gtest.cpp)
target_link_libraries(leaky_gtest PRIVATE GTest::gtest_main)
foreach(brief 0 1)
  strata_expect(gtest_fails_the_tests_that_leak_${brief} leaky_gtest --gtest_brief=${brief}
    STATUS 1 SOURCE ${here}/leaky_gtest.cpp
    ONCE "@New<short>@: Failure" "@New<short>@: leaked 2 bytes" "@New<char>@: Failure" "PASSED  , 1 test"
         "FAILED  , User.Leaks \\(" "FAILED  , User.LeaksInItsOwnHeap \\("
    NEVER "of double")
endforeach()

if(TARGET strata-bugs)
  include(bugs.cmake)
endif()
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CROSSCOMPILING AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  include(outside.cmake)
endif()

strata_add_test(first_call VARIANTS debug SOURCES first_call_test.cpp)
