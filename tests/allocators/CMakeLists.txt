set(sources arena_test.cpp bump_test.cpp compaction_test.cpp conformance_failure_test.cpp
    conformance_test.cpp placement_test.cpp walk_test.cpp)
if(UNIX)
  list(APPEND sources untouched_test.cpp)
endif()
strata_add_model_test(allocators SOURCES ${sources})
