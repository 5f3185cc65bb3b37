if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(STATUS "Strata: the benchmarks need Linux and are left out")
  return()
endif()

include(peers.cmake)

# strata-bench looks for its workers and the recorder in its own folder.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(bench_base INTERFACE)
target_compile_features(bench_base INTERFACE cxx_std_20)
target_include_directories(bench_base INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bench_base INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

# Every measured loop gets the same flags, whatever the build type.
add_library(bench_measured INTERFACE)
target_compile_options(bench_measured INTERFACE -O2)
target_link_libraries(bench_measured INTERFACE bench_base)

# A sanitizer brings a malloc of its own, so it stays out of whatever measures or wraps another.
add_library(bench_unsanitized INTERFACE)
target_compile_options(bench_unsanitized INTERFACE -fno-sanitize=all)
target_link_options(bench_unsanitized INTERFACE -fno-sanitize=all)

add_library(bench_trace STATIC trace/parser.cpp trace/reader.cpp)
target_link_libraries(bench_trace PUBLIC bench_base)
foreach(codec zstd zlib)
  if(TARGET bench_peer_${codec})
    string(TOUPPER ${codec} upper)
    target_compile_definitions(bench_trace PUBLIC STRATA_BENCH_${upper})
    target_link_libraries(bench_trace PUBLIC bench_peer_${codec})
  endif()
endforeach()

add_library(strata-record MODULE record/preload.cpp)
target_compile_options(strata-record PRIVATE -O2 -fno-exceptions -fno-builtin)
target_link_options(strata-record PRIVATE LINKER:--as-needed)
target_link_libraries(strata-record PRIVATE bench_base bench_unsanitized)
set_target_properties(strata-record PROPERTIES CXX_VISIBILITY_PRESET default)

add_library(bench_tool STATIC
  record/writer.cpp tool/callgrind.cpp tool/chart.cpp tool/file.cpp tool/results.cpp tool/text.cpp tool/turns.cpp
  tool/worker.cpp)
target_link_libraries(bench_tool PUBLIC bench_trace bench_valgrind)

add_executable(strata-bench
  game/chart.cpp game/command.cpp game/contestant.cpp game/report.cpp record/record.cpp tool/compare.cpp tool/main.cpp
  tool/plan.cpp)
target_compile_definitions(strata-bench PRIVATE STRATA_BENCH_TRACES="${CMAKE_CURRENT_SOURCE_DIR}/traces")
target_link_libraries(strata-bench PRIVATE bench_tool)
add_dependencies(strata-bench strata-record)

add_library(bench_harness STATIC replay/harness.cpp subjects/malloc.cpp)
target_link_libraries(bench_harness PUBLIC bench_measured PRIVATE bench_valgrind)
target_compile_options(bench_harness PRIVATE -fno-sanitize=all)

add_library(bench_game STATIC game/call_timer.cpp game/crew.cpp game/run.cpp)
target_link_libraries(bench_game PUBLIC bench_harness)
target_compile_options(bench_game PRIVATE -fno-sanitize=all)

function(strata_bench_worker name source)
  add_executable(strata-${name} ${source})
  target_link_libraries(strata-${name} PRIVATE bench_harness ${ARGN})
  if(NOT STRATA_BENCH_WORKERS_BY_NAME)
    add_dependencies(strata-bench strata-${name})
  endif()
endfunction()

# strata-JOB-NAME for Strata and for each peer, from the three workers in `folder`.
function(strata_bench_workers job folder)
  add_library(bench_malloc_${job} OBJECT ${folder}/malloc_worker.cpp)
  target_link_libraries(bench_malloc_${job} PRIVATE bench_measured bench_unsanitized)
  set(on_malloc $<TARGET_OBJECTS:bench_malloc_${job}> ${ARGN} bench_unsanitized)
  strata_bench_worker(${job}-glibc ${on_malloc})
  foreach(peer mimalloc jemalloc tcmalloc)
    if(TARGET bench_peer_${peer})
      strata_bench_worker(${job}-${peer} ${on_malloc} bench_peer_${peer})
    endif()
  endforeach()
  if(TARGET strata::malloc AND job STREQUAL "replay")
    strata_bench_worker(${job}-strata-malloc ${on_malloc} strata::malloc)
  endif()
  if(TARGET bench_peer_mimalloc3)
    strata_bench_worker(${job}-mimalloc3 ${folder}/mimalloc_worker.cpp ${ARGN} bench_unsanitized bench_peer_mimalloc3)
  endif()
  strata_bench_worker(${job}-strata ${folder}/strata_worker.cpp ${ARGN} strata::strata)
endfunction()

strata_bench_workers(play game bench_game)
strata_bench_workers(replay replay)

# scripts/demo needs no more, and its user is waiting.
if(STRATA_DETAIL_DEMO)
  target_compile_options(strata-bench PRIVATE -O0)
  target_compile_options(bench_tool PRIVATE -O0)
  return()
endif()

strata_bench_worker(replay-strata-debug replay/strata_worker.cpp strata::debug)
strata_bench_worker(replay-strata-alone replay/alone_worker.cpp strata::strata)

# The library's objects are position-independent already, so a shared copy costs only a link.
add_library(bench_strata_shared SHARED $<TARGET_OBJECTS:strata>)
set_target_properties(bench_strata_shared PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(bench_strata_shared PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS)
  set_property(TARGET bench_strata_shared PROPERTY INTERFACE_${property} $<TARGET_PROPERTY:strata,INTERFACE_${property}>)
endforeach()
strata_bench_worker(replay-strata-shared replay/strata_worker.cpp bench_strata_shared)
target_compile_options(strata-replay-strata-shared PRIVATE -fPIC)

add_subdirectory(sizes)
add_subdirectory(workloads)

if(STRATA_BUILD_TESTS)
  find_package(GTest QUIET)
  if(GTest_FOUND)
    add_subdirectory(${PROJECT_SOURCE_DIR}/tests/bench ${PROJECT_BINARY_DIR}/tests/bench)
  endif()
endif()
