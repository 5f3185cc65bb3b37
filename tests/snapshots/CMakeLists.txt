enable_language(C)

set(sources ../model/drive_snapshots.cpp c_snapshots.c containers_test.cpp snapshots_test.cpp)
set_source_files_properties(c_snapshots.c PROPERTIES COMPILE_OPTIONS
  "$<$<NOT:$<BOOL:${MSVC}>>:-std=c99;-pedantic-errors;-Wall;-Wextra;-Wconversion>")

# tests/adapters looks for these two.
set(libraries "")
foreach(host bullet lua)
  if(TARGET PkgConfig::host_${host})
    list(APPEND sources ${host}_test.cpp)
    list(APPEND libraries PkgConfig::host_${host})
  endif()
endforeach()

find_package(EnTT CONFIG QUIET)
if(TARGET EnTT::EnTT)
  list(APPEND sources entt_test.cpp)
  list(APPEND libraries EnTT::EnTT)
else()
  message(STATUS "Skipping the rollback test with EnTT: set EnTT_ROOT to its prefix")
endif()

strata_add_model_test(snapshots SOURCES ${sources} LIBRARIES ${libraries})
target_sources(snapshots_debug PRIVATE desyncs_test.cpp)
foreach(variant fast debug)
  target_include_directories(snapshots_${variant} PRIVATE ${PROJECT_SOURCE_DIR}/bench)
endforeach()

if(TARGET strata-rollback)
  add_test(NAME rollback_example_fast COMMAND strata-rollback)
  add_test(NAME rollback_example_debug COMMAND strata-rollback-debug)
  set_tests_properties(rollback_example_debug PROPERTIES FAIL_REGULAR_EXPRESSION "strata: ")
endif()
