if(NOT WIN32)
  return()
endif()

strata_add_test(windows SOURCES memory_test.cpp threads_test.cpp guards_test.cpp LABELS threads)

# Its first include matters.
foreach(variant strata debug)
  add_library(windows_macros_${variant} OBJECT macros.cpp)
  target_link_libraries(windows_macros_${variant} PRIVATE strata::${variant})
  set_target_properties(windows_macros_${variant} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endforeach()
