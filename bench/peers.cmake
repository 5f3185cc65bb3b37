# Finds the optional libraries. Each one found becomes a target bench_peer_NAME; the others are named.

set(missing_peers "")

function(strata_bench_peer name package library_name header)
  find_library(STRATA_BENCH_${name}_LIBRARY ${library_name} ${ARGN})
  find_path(STRATA_BENCH_${name}_INCLUDE ${header} ${ARGN})
  mark_as_advanced(STRATA_BENCH_${name}_LIBRARY STRATA_BENCH_${name}_INCLUDE)
  if(EXISTS "${STRATA_BENCH_${name}_LIBRARY}" AND EXISTS "${STRATA_BENCH_${name}_INCLUDE}/${header}")
    add_library(bench_peer_${name} UNKNOWN IMPORTED)
    set_target_properties(bench_peer_${name} PROPERTIES
      IMPORTED_LOCATION ${STRATA_BENCH_${name}_LIBRARY}
      INTERFACE_INCLUDE_DIRECTORIES ${STRATA_BENCH_${name}_INCLUDE})
  else()
    set(missing_peers ${missing_peers} "${name} (${package})" PARENT_SCOPE)
    # A worker left from an earlier build would pass for the peer.
    foreach(program play replay workloads)
      file(REMOVE ${CMAKE_CURRENT_BINARY_DIR}/strata-${program}-${name})
    endforeach()
  endif()
endfunction()

strata_bench_peer(zstd libzstd-dev zstd zstd.h)
strata_bench_peer(zlib zlib1g-dev z zlib.h)
strata_bench_peer(mimalloc libmimalloc-dev mimalloc mimalloc.h)
strata_bench_peer(jemalloc libjemalloc-dev jemalloc jemalloc/jemalloc.h)
strata_bench_peer(tcmalloc libgoogle-perftools-dev tcmalloc_minimal gperftools/tcmalloc.h)
# Found by its versioned file name, so that mimalloc 2 is never taken for it.
set(mimalloc3_roots ${Mimalloc3_ROOT} $ENV{Mimalloc3_ROOT} $ENV{CONDA_PREFIX})
strata_bench_peer(mimalloc3 "set Mimalloc3_ROOT to its prefix" libmimalloc.so.3 mimalloc.h
  PATHS ${mimalloc3_roots} PATH_SUFFIXES lib lib64 include NO_DEFAULT_PATH)

# Code that links bench_valgrind has the macro STRATA_BENCH_VALGRIND, the program's path, if callgrind can be used.
add_library(bench_valgrind INTERFACE)
find_program(STRATA_BENCH_valgrind_PROGRAM valgrind)
find_path(STRATA_BENCH_valgrind_INCLUDE valgrind/callgrind.h)
mark_as_advanced(STRATA_BENCH_valgrind_PROGRAM STRATA_BENCH_valgrind_INCLUDE)
if(EXISTS "${STRATA_BENCH_valgrind_PROGRAM}" AND EXISTS "${STRATA_BENCH_valgrind_INCLUDE}/valgrind/callgrind.h")
  target_compile_definitions(bench_valgrind INTERFACE STRATA_BENCH_VALGRIND="${STRATA_BENCH_valgrind_PROGRAM}")
  target_include_directories(bench_valgrind SYSTEM INTERFACE ${STRATA_BENCH_valgrind_INCLUDE})
else()
  list(APPEND missing_peers "callgrind (valgrind)")
endif()

find_package(benchmark QUIET)
find_package(foonathan_memory QUIET)
find_path(STRATA_BENCH_boost_INCLUDE boost/pool/pool.hpp)
mark_as_advanced(STRATA_BENCH_boost_INCLUDE)
if(NOT benchmark_FOUND)
  list(APPEND missing_peers "Google Benchmark (libbenchmark-dev)")
endif()
if(NOT foonathan_memory_FOUND)
  list(APPEND missing_peers "foonathan/memory (libfoonathan-memory-dev)")
endif()
if(NOT STRATA_BENCH_boost_INCLUDE)
  list(APPEND missing_peers "Boost.Pool (libboost-dev)")
endif()

if(missing_peers)
  list(JOIN missing_peers ", " missing_peers)
  message(STATUS "Strata: the benchmarks do without ${missing_peers}")
endif()
