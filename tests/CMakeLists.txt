add_library(test_support INTERFACE)
target_include_directories(test_support INTERFACE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)

# The programs of the tests with the label `threads`, which are all that the TSan run builds.
add_custom_target(thread_tests)

# Builds NAME_fast and NAME_debug, or only the VARIANTS given, and registers each as one test. They get
# GoogleTest's main unless OWN_MAIN is given.
function(strata_add_test name)
  cmake_parse_arguments(arg "OWN_MAIN" "" "SOURCES;LIBRARIES;VARIANTS;LABELS;ARGUMENTS" ${ARGN})
  if(NOT arg_VARIANTS)
    set(arg_VARIANTS fast debug)
  endif()
  foreach(variant IN LISTS arg_VARIANTS)
    add_executable(${name}_${variant} ${arg_SOURCES})
    string(REPLACE fast strata library strata::${variant})
    target_link_libraries(${name}_${variant} PRIVATE test_support ${arg_LIBRARIES} ${library})
    if(NOT arg_OWN_MAIN)
      target_link_libraries(${name}_${variant} PRIVATE GTest::gtest_main)
    endif()
    add_test(NAME ${name}_${variant} COMMAND ${name}_${variant} ${arg_ARGUMENTS})
    set_tests_properties(${name}_${variant} PROPERTIES TIMEOUT 300 LABELS "${arg_LABELS}")
    if(threads IN_LIST arg_LABELS)
      add_dependencies(thread_tests ${name}_${variant})
    endif()
  endforeach()
endfunction()

# Some sanitizer runtimes define the global new themselves, in a way that cannot be replaced.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("
  #include <cstdlib>
  void* operator new(std::size_t size) { return std::malloc(size); }
  int main() {}" strata_can_replace_new)
# On Windows a replacement does not reach DLLs, so Strata must be linked statically, and with MinGW its C++ runtime too.
if(WIN32 AND (BUILD_SHARED_LIBS OR (MINGW AND NOT CMAKE_EXE_LINKER_FLAGS MATCHES "-static( |$)")))
  set(strata_can_replace_new OFF)
endif()

foreach(folder model core pages allocators runtime debug report profile capture adapters snapshots scenarios stress mistakes malloc released windows platforms fuzz)
  add_subdirectory(${folder})
endforeach()
