# Installs the headers and both variants, with a CMake package and a pkg-config file for each.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/strata)

install(TARGETS strata strata_debug EXPORT strata-targets)
install(TARGETS strata-report)
if(STRATA_BUILD_MALLOC)
  install(TARGETS strata_malloc strata_malloc_debug EXPORT strata-targets)
  install(TARGETS strata-run strata_presents LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
install(DIRECTORY include/strata TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/strata)
install(EXPORT strata-targets NAMESPACE strata:: DESTINATION ${package_dir})

write_basic_package_version_file(strata-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/strata-config.cmake ${PROJECT_BINARY_DIR}/strata-config-version.cmake DESTINATION ${package_dir})

# Paths start from the file's own folder, so that an installed tree can be moved.
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

# What a C program must add to link the static library.
set(pc_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER pc_runtime INCLUDE REGEX "^((std)?c\\+\\+|m)$")
list(APPEND pc_runtime ${CMAKE_DL_LIBS})
if(ANDROID)
  list(APPEND pc_runtime log)
endif()
list(REMOVE_DUPLICATES pc_runtime)
list(TRANSFORM pc_runtime PREPEND " -l")
list(JOIN pc_runtime "" pc_runtime)
if(BUILD_SHARED_LIBS)
  set(pc_runtime "")
endif()
# Under Emscripten, the flag would give the program a memory of another kind than the library was built for.
if(NOT MSVC AND NOT EMSCRIPTEN)
  string(APPEND pc_runtime " -pthread")
endif()

function(strata_install_pkg_config target pc_description)
  get_target_property(pc_name ${target} OUTPUT_NAME)
  get_target_property(definitions ${target} INTERFACE_COMPILE_DEFINITIONS)
  set(pc_definitions "")
  if(definitions)
    list(FILTER definitions EXCLUDE REGEX BUILD_INTERFACE)
    list(TRANSFORM definitions PREPEND " -D")
    list(JOIN definitions "" pc_definitions)
  endif()
  configure_file(cmake/strata.pc.in ${pc_name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${pc_name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

strata_install_pkg_config(strata "${PROJECT_DESCRIPTION}")
strata_install_pkg_config(strata_debug "${PROJECT_DESCRIPTION}, with leak reports and misuse checks")
