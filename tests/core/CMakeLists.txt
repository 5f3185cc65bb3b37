strata_add_model_test(core SOURCES error_test.cpp message_test.cpp typed_test.cpp)

# Building it shows that the file is sound but for each mistake.
add_library(core_accepted OBJECT rejected.cpp)
target_link_libraries(core_accepted PRIVATE strata::strata)

if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang" AND NOT CMAKE_CROSSCOMPILING)
  foreach(mistake SITE BRACES IMMOVABLE VOID)
    string(TOLOWER core_rejects_${mistake} name)
    add_test(NAME ${name} COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -DREJECT_${mistake}
      -I${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/rejected.cpp)
    set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "error: no matching" LABELS outside
      ENVIRONMENT LC_ALL=C)
  endforeach()
  set_tests_properties(core_rejects_braces PROPERTIES PASS_REGULAR_EXPRESSION "error: [^\n]*deleted[^\n]*BracesNeedATypeName"
    FAIL_REGULAR_EXPRESSION "candidate")
endif()
