# The same units that strata.cpp includes. Compiled apart, they build in parallel, and a static link leaves out
# those that a program does not call.
file(STRINGS strata.cpp units REGEX "^#include \"units/")
list(TRANSFORM units REPLACE "^#include \"(.*)\"" "\\1")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS strata.cpp)

if(STRATA_BUILD_MALLOC)
  list(APPEND units units/malloc.cpp)
  if(BUILD_SHARED_LIBS)
    list(APPEND units tools/malloc/shared_service.cpp)
  endif()
endif()

function(strata_add_variant target export_name output_name variant)
  add_library(${target} ${units})
  add_library(strata::${export_name} ALIAS ${target})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${target} PUBLIC Threads::Threads PRIVATE ${CMAKE_DL_LIBS})
  target_compile_definitions(${target} PRIVATE STRATA_DETAIL_BUILDING)
  if(BUILD_SHARED_LIBS)
    target_compile_definitions(${target} PUBLIC STRATA_SHARED)
  endif()
  # The test presets set this. It needs thread_local, which MinGW builds on malloc.
  if(STRATA_DETAIL_ASSERTIONS AND NOT WIN32)
    target_compile_definitions(${target} PUBLIC $<BUILD_INTERFACE:STRATA_DETAIL_ASSERTIONS>)
  endif()
  foreach(option STRATA_DYNAMIC_TLS STRATA_FIBER_SAFE)
    if(${option})
      target_compile_definitions(${target} PUBLIC ${option})
    endif()
  endforeach()
  if(ANDROID)
    target_link_libraries(${target} PRIVATE log)
  endif()
  # With these, a linker can drop each function and table that a program does not use.
  target_compile_options(${target} PRIVATE "$<$<AND:$<NOT:$<BOOL:${MSVC}>>,$<CXX_COMPILER_ID:GNU,Clang,AppleClang>>:-ffunction-sections;-fdata-sections>")
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${export_name}
    OUTPUT_NAME ${output_name}
    VERSION ${PROJECT_VERSION}
    # Inline code reads the library's structures, so a shared build matches only its own release.
    SOVERSION ${PROJECT_VERSION}
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET default
    WINDOWS_EXPORT_ALL_SYMBOLS ON
    # CMake refuses a target that links both variants.
    INTERFACE_STRATA_VARIANT ${variant}
    COMPATIBLE_INTERFACE_STRING STRATA_VARIANT)
  if(MSVC)
    # With this, Microsoft's containers link with code that is built with ASan, and with code that is not.
    target_compile_definitions(${target} PRIVATE _ANNOTATE_STL _ANNOTATE_STRING _ANNOTATE_VECTOR)
  endif()
  if(MSVC AND BUILD_SHARED_LIBS)
    # CMake lists the exports by reading the object files, which it cannot do if they hold no machine code.
    set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
    foreach(config IN LISTS CMAKE_CONFIGURATION_TYPES CMAKE_BUILD_TYPE)
      string(TOUPPER ${config} config)
      set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION_${config} OFF)
    endforeach()
    target_compile_options(${target} PRIVATE $<IF:$<CXX_COMPILER_ID:MSVC>,/GL-,-fno-lto>)
  endif()
  if(MINGW AND BUILD_SHARED_LIBS)
    target_link_options(${target} PRIVATE LINKER:--export-all-symbols)
  endif()
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    target_compile_options(${target} PRIVATE -fno-semantic-interposition)
    # A symbol that is unique across modules would stop a plugin with a static copy from being unloaded.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
    if(BUILD_SHARED_LIBS)
      # Threads run the library's code as they exit, so it stays loaded after the last plugin has gone.
      target_link_options(${target} PRIVATE LINKER:-z,nodelete)
      # Bound to a plugin's copy of an inline function, it would keep that plugin loaded too.
      target_link_options(${target} PRIVATE LINKER:-Bsymbolic-functions)
    endif()
  endif()
endfunction()

strata_add_variant(strata strata strata fast)
strata_add_variant(strata_debug debug strata-debug debug)
target_compile_definitions(strata_debug PUBLIC STRATA_DEBUG=1)

# The tools use more of the library than a shared one need export, so they link its object files.
function(strata_link_objects_of target library)
  target_sources(${target} PRIVATE $<FILTER:$<TARGET_OBJECTS:${library}>,EXCLUDE,shared_service>)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_compile_definitions(${target} PRIVATE $<TARGET_PROPERTY:${library},COMPILE_DEFINITIONS> STRATA_DETAIL_VERSION="${PROJECT_VERSION}")
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS} $<$<BOOL:${ANDROID}>:log>)
  add_dependencies(${target} ${library})
endfunction()

add_library(strata_capture_file OBJECT tools/report/capture_file.cpp tools/report/symbol_folders.cpp)
target_link_libraries(strata_capture_file PRIVATE strata)
add_executable(strata-report tools/report/main.cpp $<TARGET_OBJECTS:strata_capture_file>)
strata_link_objects_of(strata-report strata)
target_link_options(strata-report PRIVATE $<$<BOOL:${MINGW}>:-municode> "$<$<BOOL:${EMSCRIPTEN}>:-sNODERAWFS;-sALLOW_MEMORY_GROWTH;-sEXIT_RUNTIME>")

if(STRATA_BUILD_MALLOC)
  include(tools/malloc/targets.cmake)
endif()
