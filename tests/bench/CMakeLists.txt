add_executable(bench_recorded_program recorded_program.cpp)
target_compile_options(bench_recorded_program PRIVATE -fno-builtin)
target_link_libraries(bench_recorded_program PRIVATE bench_base bench_unsanitized)

add_executable(bench_tests compare_test.cpp game_test.cpp method_test.cpp reader_test.cpp record_test.cpp)
target_link_libraries(bench_tests PRIVATE bench_game bench_tool GTest::gtest_main)
target_compile_definitions(bench_tests PRIVATE
  STRATA_BENCH_PROGRAM="$<TARGET_FILE:strata-bench>"
  STRATA_BENCH_TRACES="${PROJECT_SOURCE_DIR}/bench/traces"
  STRATA_RECORDED_PROGRAM="$<TARGET_FILE:bench_recorded_program>")
if(TARGET bench_peer_jemalloc)
  target_compile_definitions(bench_tests PRIVATE STRATA_JEMALLOC="${STRATA_BENCH_jemalloc_LIBRARY}")
endif()
add_dependencies(bench_tests strata-bench bench_recorded_program)

foreach(suite Reader Method Compare Game Record)
  add_test(NAME bench.${suite} COMMAND bench_tests --gtest_filter=${suite}.*)
  set_tests_properties(bench.${suite} PROPERTIES TIMEOUT 300)
endforeach()

find_package(Python3 QUIET)
if(Python3_FOUND AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME bench.Sizes COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/sizes_test.py)
  add_test(NAME bench.Results
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/results_test.py $<TARGET_FILE:strata-bench>)
  set_tests_properties(bench.Sizes bench.Results PROPERTIES TIMEOUT 300 ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
endif()
