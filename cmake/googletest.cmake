# Finds GoogleTest. Failing that, it is compiled from the source in $GTEST_SOURCE or, in a cross build, from Debian's.
find_package(GTest QUIET)

set(gtest_source "")
if(DEFINED ENV{GTEST_SOURCE})
  file(TO_CMAKE_PATH "$ENV{GTEST_SOURCE}" gtest_source)
elseif(CMAKE_CROSSCOMPILING)
  set(gtest_source /usr/src/googletest)
endif()

if(NOT TARGET GTest::gtest_main AND gtest_source AND EXISTS ${gtest_source}/googletest/src/gtest-all.cc)
  add_library(gtest STATIC ${gtest_source}/googletest/src/gtest-all.cc)
  target_compile_features(gtest PUBLIC cxx_std_20)
  target_include_directories(gtest
    SYSTEM PUBLIC ${gtest_source}/googletest/include PRIVATE ${gtest_source}/googletest)
  target_compile_options(gtest PRIVATE -w $<$<NOT:$<BOOL:${MSVC}>>:-O0>)
  target_link_libraries(gtest PUBLIC Threads::Threads)
  add_library(gtest_main STATIC ${gtest_source}/googletest/src/gtest_main.cc)
  target_link_libraries(gtest_main PUBLIC GTest::gtest)
  add_library(GTest::gtest ALIAS gtest)
  add_library(GTest::gtest_main ALIAS gtest_main)
endif()
