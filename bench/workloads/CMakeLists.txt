# Builds every program of this folder.
add_custom_target(strata-workloads)

add_executable(strata-fast-paths fast_paths.cpp)
target_link_libraries(strata-fast-paths PRIVATE bench_measured strata::strata)
add_dependencies(strata-workloads strata-fast-paths)

add_executable(strata-stalls stalls.cpp)
target_link_libraries(strata-stalls PRIVATE bench_measured strata::strata)
add_dependencies(strata-workloads strata-stalls)

if(NOT benchmark_FOUND)
  return()
endif()

add_library(bench_rows STATIC rows.cpp)
target_link_libraries(bench_rows PUBLIC bench_harness benchmark::benchmark)
target_compile_options(bench_rows PRIVATE -fno-sanitize=all)

function(strata_bench_rows name source)
  add_executable(strata-workloads-${name} ${source})
  target_link_libraries(strata-workloads-${name} PRIVATE bench_rows ${ARGN})
  add_dependencies(strata-workloads strata-workloads-${name})
endfunction()

strata_bench_rows(strata strata_rows.cpp strata::strata)
strata_bench_rows(debug debug_rows.cpp strata::debug)

strata_bench_rows(glibc glibc_rows.cpp bench_unsanitized)
if(STRATA_BENCH_boost_INCLUDE)
  target_compile_definitions(strata-workloads-glibc PRIVATE STRATA_BENCH_BOOST)
  target_include_directories(strata-workloads-glibc SYSTEM PRIVATE ${STRATA_BENCH_boost_INCLUDE})
endif()
if(foonathan_memory_FOUND)
  target_compile_definitions(strata-workloads-glibc PRIVATE STRATA_BENCH_FOONATHAN)
  target_link_libraries(strata-workloads-glibc PRIVATE foonathan_memory)
endif()

foreach(peer mimalloc mimalloc3)
  if(TARGET bench_peer_${peer})
    strata_bench_rows(${peer} mimalloc_rows.cpp bench_unsanitized bench_peer_${peer})
    target_compile_definitions(strata-workloads-${peer} PRIVATE STRATA_BENCH_PEER="${peer}")
  endif()
endforeach()
