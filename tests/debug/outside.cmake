# Tests that need Linux and other tools.
function(strata_expect_outside name)
  strata_expect(${name} ${ARGN} LABELS outside)
endfunction()

# The modules use the host's copy of the library.
function(strata_add_module name version entry)
  add_library(${name} SHARED plugin.cpp)
  target_compile_features(${name} PRIVATE cxx_std_20)
  target_compile_definitions(${name} PRIVATE VERSION=${version} ENTRY=${entry}
    $<TARGET_PROPERTY:strata_debug,INTERFACE_COMPILE_DEFINITIONS>)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(${name} PRIVATE -g1 -fvisibility=hidden)
endfunction()

strata_add_module(plugin_linked 0 Linked)
strata_add_module(plugin_first 1 Play)
strata_add_module(plugin_second 2 Play)
strata_add_program(plugin_host "plugin_linked;strata::debug;${CMAKE_DL_LIBS}" plugin_host.cpp)
set_target_properties(plugin_host PROPERTIES ENABLE_EXPORTS ON)

set(reload plugin_host $<TARGET_FILE:plugin_first> $<TARGET_FILE:plugin_second> SOURCE ${here}/plugin.cpp)
set(total "strata: leaked 1.5 KiB in 4 blocks:" "@New<plugin::Sound>@: leaked 8 bytes in 1 block of plugin::Sound")
strata_expect_outside(exit_is_quiet_after_a_librarys_destructors plugin_host NEVER "strata:")
strata_expect_outside(the_symbol_table_names_frames_without_a_symboliser ${reload} ONCE ${total}
  "leaked 200 bytes in 1 block from .resident.\n    ./-e ..a. 'b' [0-9]+.so.0x[0-9a-f]+: plugin::First"
  UNDER ${CMAKE_COMMAND} -E env PATH=${here})
find_program(STRATA_ADDR2LINE NAMES addr2line llvm-addr2line)
if(STRATA_ADDR2LINE)
  strata_expect_outside(reports_are_right_after_a_reload ${reload} ONCE ${total}
    "@The first version@: leaked 200 bytes" "@The first version@: (plugin::)?First"
    "@The second version@: leaked 300 bytes" "@The second version@: (plugin::)?Second"
    "@reserve(250)@: leaked 1000 bytes" "@reserve(250)@: (plugin::)?FillList" "@plugin::FillList@: Play" ": main\n"
    NEVER "include/strata" ": strata::")
  target_compile_options(exits_debug PRIVATE -g1)
  strata_expect_outside(a_wrappers_callers_are_named exits_debug wrapper STATUS 23 SOURCE ${here}/exits.cpp
    ONCE "@Alloc(size)@: leaked 30 bytes in 2 blocks" "called from @Wrapper(10)@" "called from @Wrapper(20)@"
    NEVER "@Wrapper(15)@")
else()
  message(STATUS "Strata: no addr2line, so the test of call stacks' lines is skipped")
endif()

# A plugin with no flag at all, which uses every header that defines a variable.
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(plugin_imgui QUIET imgui)
endif()
add_library(plugin_plain SHARED plain_plugin.cpp)
target_compile_features(plugin_plain PRIVATE cxx_std_20)
target_include_directories(plugin_plain PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(plugin_plain SYSTEM PRIVATE ${plugin_imgui_INCLUDE_DIRS})
target_compile_options(plugin_plain PRIVATE -O0 $<$<CXX_COMPILER_ID:GNU>:-fkeep-inline-functions>)
add_test(NAME no_header_keeps_a_plugin_loaded COMMAND sh -c
  [["$0" -C "$1" >plugin.symbols && grep -q BoundCallbacks plugin.symbols && ! grep ' u .*strata::' plugin.symbols]]
  ${CMAKE_NM} $<TARGET_FILE:plugin_plain>)

# ASan and Valgrind

set(all_found ONCE "[1-9][0-9]+ faults, 0 missed")
include(CheckCXXSourceCompiles)
set(CMAKE_REQUIRED_FLAGS -fsanitize=address)
check_cxx_source_compiles("int main() {}" STRATA_HAS_ASAN)
unset(CMAKE_REQUIRED_FLAGS)
if(STRATA_HAS_ASAN)
  strata_add_program(checked_asan strata::debug checked.cpp subjects.cpp)
  target_compile_options(checked_asan PRIVATE -O0 -fsanitize=address)
  target_link_options(checked_asan PRIVATE -fsanitize=address)
  set(asan UNDER ${CMAKE_COMMAND} -E env ASAN_OPTIONS=exitcode=42:symbolize=0)
  strata_expect_outside(asan_sees_every_fault checked_asan explained ${all_found} ${asan})
  strata_expect_outside(asan_is_quiet_on_a_correct_program checked_asan correct NEVER . ${asan})
  strata_expect_outside(lsan_sees_a_lost_block checked_asan lost STATUS failure ONCE "Direct leak of 1234" ${asan})
find_package(Python3 QUIET)
  if(Python3_FOUND AND TARGET strata-bugs AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    add_executable(bugs_asan ${PROJECT_SOURCE_DIR}/examples/bugs/main.cpp)
    target_link_libraries(bugs_asan PRIVATE strata::debug)
    target_compile_options(bugs_asan PRIVATE -O0 -fsanitize=address)
    target_link_options(bugs_asan PRIVATE -fsanitize=address)
    add_test(NAME the_manual_says_what_catches_each_bug COMMAND Python3::Interpreter ${here}/catches.py
      ${PROJECT_SOURCE_DIR}/docs/debugging.md $<TARGET_FILE:strata-bugs-fast> $<TARGET_FILE:strata-bugs> $<TARGET_FILE:bugs_asan>)
  endif()
else()
  message(STATUS "Strata: no AddressSanitizer, so its tests are skipped")
endif()

find_program(STRATA_VALGRIND valgrind)
if(STRATA_VALGRIND)
  strata_add_program(checked strata::debug checked.cpp subjects.cpp)
  target_compile_options(checked PRIVATE -O0 -gdwarf-4 -g1)
  set(valgrind UNDER ${STRATA_VALGRIND} -q --error-exitcode=42 --exit-on-first-error=yes)
  strata_expect_outside(valgrind_sees_every_fault checked faults ${all_found} ${valgrind})
  strata_expect_outside(valgrind_is_quiet_on_a_correct_program checked correct NEVER . ${valgrind} --leak-check=full)
  strata_expect_outside(valgrind_names_the_block checked described SOURCE ${here}/checked.cpp
    ONCE "3 bytes inside a block of size 24 free'd" "5 bytes inside a block of size 40 free'd"
    "Invalid write[^\n]*\n[^\n]*\n[^\n]* 0 bytes after a block of size 24 alloc'd" "@Stack().Alloc(40)@"
    NEVER "anonymous segment" UNDER ${STRATA_VALGRIND} -q)
  strata_expect_outside(valgrind_sees_a_lost_block checked lost STATUS 42 ONCE "1,234 bytes" ${valgrind} --leak-check=full)
else()
  message(STATUS "Strata: no Valgrind, so its tests are skipped")
endif()

# Catch2, of whichever version is installed, and conda-forge's version 3 if Catch2v3_ROOT is in the environment

function(strata_test_catch2 name)
  strata_add_program(leaky_${name} "strata::debug;${ARGN}" leaky_catch2.cpp)
  target_compile_options(leaky_${name} PRIVATE -O0)
  strata_expect_outside(${name}_fails_the_tests_that_leak leaky_${name} ~persistent* STATUS failure SOURCE ${here}/leaky_catch2.cpp
    ONCE "@New<short>@: FAILED" "@New<char>@: FAILED" "test cases: +4 . 1 passed . 3 failed" NEVER "double")
  strata_expect_outside(${name}_stops_at_a_leak_with_abort leaky_${name} --abort --order decl STATUS failure
    ONCE "test cases: 1 . 1 failed" NEVER "terminate")
endfunction()

find_package(Catch2 QUIET)
if(TARGET Catch2::Catch2WithMain)
  strata_test_catch2(catch2 Catch2::Catch2WithMain)
elseif(TARGET Catch2::Catch2)
  strata_test_catch2(catch2 Catch2::Catch2)
  target_compile_definitions(leaky_catch2 PRIVATE CATCH_CONFIG_MAIN)
else()
  message(STATUS "Strata: no Catch2, so its adapter's tests are skipped")
endif()
set(catch2v3 $ENV{Catch2v3_ROOT})
if(catch2v3 AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  strata_test_catch2(catch2v3 ${catch2v3}/lib/libCatch2Main.so ${catch2v3}/lib/libCatch2.so ${catch2v3}/lib/libstdc++.so.6)
  target_link_options(leaky_catch2v3 PRIVATE LINKER:--no-as-needed)
  target_include_directories(leaky_catch2v3 SYSTEM PRIVATE ${catch2v3}/include)
  strata_expect_outside(catch2v3_lets_a_persistent_fixture_keep_blocks leaky_catch2v3 *keeps ONCE "passed" NEVER "leaked")
  strata_expect_outside(catch2v3_fails_a_persistent_fixture_that_leaks leaky_catch2v3 *forgets STATUS 1
    SOURCE ${here}/leaky_catch2.cpp ONCE "@New<float>@: leaked 4 bytes")
endif()
