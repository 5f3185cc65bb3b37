# These tests die in children, and count the kernel's mappings.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

foreach(variant fast debug)
  strata_add_test(mistakes VARIANTS ${variant} LIBRARIES model_${variant} stress_support_${variant}
    SOURCES forbid_test.cpp guards_test.cpp handler_test.cpp)
endforeach()
target_sources(mistakes_fast PRIVATE checks_test.cpp ../model/drive_mistake.cpp)
target_sources(mistakes_debug PRIVATE stale_test.cpp)
