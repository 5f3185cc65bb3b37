strata_add_model_test(runtime SOURCES fiber_state_test.cpp frames_test.cpp level_test.cpp object_test.cpp scratch_test.cpp)

# Real fibers. The sanitizers would have to be told of each switch, which Boost's usual build does not do.
find_path(STRATA_BOOST_INCLUDE boost/context/fiber.hpp)
find_library(STRATA_BOOST_CONTEXT boost_context)
mark_as_advanced(STRATA_BOOST_INCLUDE STRATA_BOOST_CONTEXT)
if(NOT STRATA_BOOST_INCLUDE OR NOT STRATA_BOOST_CONTEXT OR CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  message(STATUS "Skipping the tests with fibers: they need Boost.Context (libboost-context-dev) and no sanitizer")
  return()
endif()
strata_add_test(fibers SOURCES fibers_test.cpp LIBRARIES ${STRATA_BOOST_CONTEXT})
foreach(variant fast debug)
  target_include_directories(fibers_${variant} SYSTEM PRIVATE ${STRATA_BOOST_INCLUDE})
  target_compile_definitions(fibers_${variant} PRIVATE STRATA_FIBER_SAFE)
  # Only an optimiser keeps the thread's address across a switch.
  target_compile_options(fibers_${variant} PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-O2>)
endforeach()
