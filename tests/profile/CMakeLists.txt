foreach(variant fast debug)
  strata_add_test(profile VARIANTS ${variant} LIBRARIES report_folder_${variant} LABELS threads
    SOURCES advice_test.cpp estimates_test.cpp limits_test.cpp ARGUMENTS --gtest_filter=-*Endless*)
  add_test(NAME profile_names_${variant} COMMAND profile_${variant} --gtest_filter=*Endless*)
  set_tests_properties(profile_names_${variant} PROPERTIES TIMEOUT 900 FAIL_REGULAR_EXPRESSION " 0 tests")
endforeach()

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING)
  return()
endif()

# The example's lines are named in the fast variant, which knows them only from its call stacks.
if(TARGET strata-advice AND STRATA_ADDR2LINE)
  strata_expect(advice_example strata-advice advice.json SOURCE ${PROJECT_SOURCE_DIR}/examples/advice/main.cpp LABELS outside
    ONCE "@// frame@: [0-9,]+ blocks a frame, and none outlived" "@// level@: [0-9,]+ resident blocks" "@// pool@: [^\n]*Use a Pool"
         "@// reserve@: its blocks are grown" "@// growing@: its live bytes keep rising" "Advice left: 0" "same result")
endif()

if(TARGET strata-advice)
  add_test(NAME pprof_file_is_gzip COMMAND sh -c [["$0" zipped.pb.gz >/dev/null && gzip -dc zipped.pb.gz | grep -aq inuse_space && gzip -t zipped.pb.gz]]
    $<TARGET_FILE:strata-advice>)
  set_tests_properties(pprof_file_is_gzip PROPERTIES TIMEOUT 300 LABELS outside)
endif()

find_program(STRATA_PPROF pprof)
mark_as_advanced(STRATA_PPROF)
if(TARGET strata-advice AND STRATA_ADDR2LINE AND STRATA_PPROF)
  foreach(file advice.pb advice.pb.gz)
    add_test(NAME pprof_opens_${file} COMMAND sh -c [["$0" "$2" >/dev/null && "$1" -symbolize=none -top -tagfocus=tag=log -lines "$2"]]
      $<TARGET_FILE:strata-advice> ${STRATA_PPROF} ${file})
    set_tests_properties(pprof_opens_${file} PROPERTIES TIMEOUT 300 LABELS outside
      PASS_REGULAR_EXPRESSION "Type: inuse_space.*[0-9][kM]B [^\n]*main.cpp:[0-9]+")
  endforeach()
else()
  message(STATUS "Strata: no pprof, so the test of its format is skipped")
endif()

find_package(Tracy QUIET CONFIG)
if(TARGET Tracy::TracyClient)
  strata_add_test(tracy SOURCES tracy_test.cpp LIBRARIES Tracy::TracyClient LABELS outside)
  set_tests_properties(tracy_fast tracy_debug PROPERTIES
    ENVIRONMENT "TRACY_ONLY_LOCALHOST=1;TRACY_NO_INVARIANT_CHECK=1;TRACY_NO_SYS_TRACE=1;TRACY_SYMBOL_OFFLINE_RESOLVE=1")
else()
  message(STATUS "Strata: no Tracy client, so its adapter's tests are skipped")
endif()
