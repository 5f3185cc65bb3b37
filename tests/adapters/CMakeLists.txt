enable_language(C)

set(gnu_like $<NOT:$<BOOL:${MSVC}>>)
set(sources c_api_test.cpp c_program.c c_setup.c callbacks_test.cpp containers_test.cpp panel_test.cpp)
set_source_files_properties(c_program.c c_setup.c PROPERTIES COMPILE_OPTIONS
  "$<${gnu_like}:-std=c99;-pedantic-errors;-Wall;-Wextra;-Wconversion;-Wstrict-prototypes>")

if(strata_can_replace_new)
  list(APPEND sources global_new_test.cpp)
  set_source_files_properties(global_new_test.cpp PROPERTIES COMPILE_OPTIONS $<${gnu_like}:-fsized-deallocation>)
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fwasm-exceptions")  # Emscripten refuses to turn them off again.
    strata_add_test(adapters_no_exceptions OWN_MAIN SOURCES no_exceptions.cpp)
  endif()
  set_source_files_properties(no_exceptions.cpp PROPERTIES COMPILE_OPTIONS
    "$<IF:${gnu_like},-fno-exceptions;-fno-rtti,/EHs-c-;/GR->")
else()
  message(STATUS "Skipping the tests of global_new.hpp: this build cannot replace the global new everywhere")
endif()
strata_add_test(adapters SOURCES ${sources} LABELS threads)

# One program for all the host libraries that are installed.
find_package(PkgConfig QUIET)
set(hosts bullet imgui lua sdl sqlite zlib)
set(modules bullet imgui lua5.4 sdl2 sqlite3 zlib)
set(sources "")
set(libraries "")
foreach(host module IN ZIP_LISTS hosts modules)
  if(PKG_CONFIG_FOUND AND NOT CMAKE_CROSSCOMPILING)
    pkg_check_modules(host_${host} QUIET IMPORTED_TARGET GLOBAL ${module})
  endif()
  if(host_${host}_FOUND)
    list(APPEND sources ${host}_test.cpp)
    list(APPEND libraries PkgConfig::host_${host})
  else()
    message(STATUS "Skipping the tests with ${host}: pkg-config finds no ${module}")
  endif()
endforeach()
if(sources)
  strata_add_test(hosts SOURCES ${sources} LIBRARIES ${libraries})
endif()

# examples/yojimbo looks for the library.
if(TARGET found_yojimbo)
  get_target_property(mode found_yojimbo MODE)
  strata_add_test(yojimbo SOURCES yojimbo_test.cpp LIBRARIES found_yojimbo)
  strata_add_test(yojimbo_wrong_mode SOURCES yojimbo_test.cpp LIBRARIES found_yojimbo VARIANTS fast)
  foreach(variant fast debug)
    target_compile_definitions(yojimbo_${variant} PRIVATE YOJIMBO_${mode} SERIALIZE_${mode})
  endforeach()
  target_compile_definitions(yojimbo_wrong_mode_fast PRIVATE
    STRATA_TEST_WRONG_MODE YOJIMBO_$<IF:$<STREQUAL:${mode},DEBUG>,RELEASE,DEBUG>)
endif()
