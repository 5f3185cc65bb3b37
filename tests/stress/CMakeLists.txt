# Helpers are compiled once for each variant. tests/pages uses them too.
set(on_linux OFF)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set(on_linux ON)
endif()

# --wrap cannot reach into a shared library.
if(on_linux AND NOT BUILD_SHARED_LIBS)
  add_library(os_requests OBJECT os_requests.cpp)
  target_compile_features(os_requests PRIVATE cxx_std_20)
  target_link_libraries(os_requests PRIVATE test_support)
  foreach(call mmap munmap mprotect madvise mremap syscall getrlimit clock_gettime
      pthread_key_create pthread_setspecific)
    target_link_options(os_requests INTERFACE -Wl,-wrap,${call})  # The one spelling that Zig takes too.
  endforeach()
endif()

set(filter "")
if(EMSCRIPTEN)
  # These take pages back from sleeping threads, which needs a fence that WebAssembly lacks.
  set(unfenced Races.LongLived* Races.CountsAreExact* Reclaim.ABudgetCounts* Reclaim.TheTotal* Reclaim.Producers*
    Reclaim.EndFrameTakesIn*Parked* Reclaim.ResetForgets* Remote.NoCallPays* Remote.ASleeping* Remote.HalfEmpty*
    Remote.IdleThreads* Remote.ThreadsThatFit*)
  list(JOIN unfenced : unfenced)
  set(filter --gtest_filter=-${unfenced})
endif()

foreach(variant fast debug)
  set(support stress_support_${variant})
  set(library $<IF:$<STREQUAL:${variant},debug>,strata::debug,strata::strata>)
  add_library(${support} STATIC crew.cpp)
  target_link_libraries(${support} PUBLIC test_support GTest::gtest ${library})
  if(CMAKE_CXX_FLAGS MATCHES "sanitize=thread")
    target_compile_definitions(${support} PUBLIC STRATA_TEST_FEW_THREADS)
  endif()
  strata_add_test(stress VARIANTS ${variant} LABELS threads LIBRARIES ${support} ARGUMENTS ${filter}
    SOURCES races_test.cpp locked_test.cpp reclaim_test.cpp remote_test.cpp many_allocators_test.cpp)

  add_library(before_main_${variant} OBJECT before_main.cpp)
  add_library(before_main_host_${variant} OBJECT before_main_host.cpp)
  target_link_libraries(before_main_${variant} PRIVATE ${library})
  target_link_libraries(before_main_host_${variant} PRIVATE ${library})
  set(objects $<TARGET_OBJECTS:before_main_${variant}> $<TARGET_OBJECTS:before_main_host_${variant}>)
  strata_add_test(globals_module_first OWN_MAIN VARIANTS ${variant} SOURCES ${objects})
  list(REVERSE objects)
  strata_add_test(globals_host_first OWN_MAIN VARIANTS ${variant} SOURCES ${objects})

  if(NOT on_linux)
    continue()
  endif()
  target_sources(${support} PRIVATE process.cpp)
  strata_add_test(process VARIANTS ${variant} LABELS threads LIBRARIES ${support} SOURCES process_test.cpp)
  strata_add_test(soak OWN_MAIN VARIANTS ${variant} LIBRARIES ${support} SOURCES soak.cpp)

  # It forks many hundreds of times, which takes QEMU too long. With a static musl, the failures would also hit
  # the C and C++ libraries' own calls.
  if(TARGET os_requests AND STRATA_HAS_GLIBC AND NOT CMAKE_CROSSCOMPILING_EMULATOR MATCHES qemu)
    strata_add_test(faults VARIANTS ${variant} LIBRARIES ${support} os_requests
      SOURCES injection.cpp engine_faults_test.cpp snapshot_faults_test.cpp)
    if(TARGET game_debug)
      target_sources(faults_${variant} PRIVATE game_faults_test.cpp)
      target_link_libraries(faults_${variant} PRIVATE $<IF:$<STREQUAL:${variant},debug>,game_debug,game_strata>)
    endif()
  endif()
endforeach()
