# The malloc replacements and their launcher. Each is linked from the library's own object files.
string(REPLACE . _ release ${PROJECT_VERSION})

# A game may bring any C++ runtime, or none. So what little these libraries use of one is hidden inside them.
set(own_runtime -static-libstdc++ -static-libgcc LINKER:--gc-sections,--exclude-libs,ALL,--as-needed)

function(strata_add_malloc target export_name output_name library variant)
  target_compile_definitions(${library} PRIVATE STRATA_DETAIL_SHARED_SERVICE=strata_malloc_service_${variant}_${release})
  add_library(${target} SHARED tools/malloc/functions.cpp tools/malloc/neighbours.cpp tools/malloc/serving.cpp)
  add_library(strata::${export_name} ALIAS ${target})
  strata_link_objects_of(${target} ${library})
  target_compile_options(${target} PRIVATE -fno-builtin -fno-plt)
  target_link_options(${target} PRIVATE ${own_runtime})
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/tools/malloc/exports.map)
  # It starts before every other library, so that its handlers for `fork` and `exit` run after theirs.
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports},-z,initfirst,-z,nodelete,-z,now)
  # A program may well call malloc only by way of other libraries.
  target_link_options(${target} INTERFACE LINKER:--no-as-needed)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${export_name} OUTPUT_NAME ${output_name} LINK_DEPENDS ${exports})
endfunction()

strata_add_malloc(strata_malloc malloc strata-malloc strata fast)
strata_add_malloc(strata_malloc_debug malloc_debug strata-malloc-debug strata_debug debug)

# `strata-run --profile` preloads this too.
add_library(strata_presents MODULE tools/malloc/presents.cpp tools/malloc/vulkan_layer.cpp)
target_include_directories(strata_presents PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(strata_presents PRIVATE -fno-exceptions)
target_link_options(strata_presents PRIVATE ${own_runtime} LINKER:-z,now)
target_compile_features(strata_presents PRIVATE cxx_std_20)
target_link_libraries(strata_presents PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(strata_presents PROPERTIES OUTPUT_NAME strata-malloc-presents CXX_VISIBILITY_PRESET hidden)

add_executable(strata-run tools/run/findings.cpp tools/run/main.cpp tools/run/options.cpp tools/run/processes.cpp tools/run/program.cpp tools/run/workspace.cpp
  $<TARGET_OBJECTS:strata_capture_file>)
strata_link_objects_of(strata-run strata)
file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(strata-run PRIVATE STRATA_DETAIL_LIBRARIES="${libraries}")
add_dependencies(strata-run strata_malloc strata_malloc_debug strata_presents)
