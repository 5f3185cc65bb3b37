# An overlay port that builds the source tree around it. It depends on no other port, so it installs offline.
get_filename_component(SOURCE_PATH "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

vcpkg_check_features(OUT_FEATURE_OPTIONS feature_options FEATURES fiber-safe STRATA_FIBER_SAFE)
vcpkg_configure_cmake(SOURCE_PATH "${SOURCE_PATH}" PREFER_NINJA
  OPTIONS -DSTRATA_BUILD_TESTS=OFF -DSTRATA_BUILD_EXAMPLES=OFF -DSTRATA_BUILD_BENCH=OFF ${feature_options}
    -DSTRATA_BUILD_MALLOC=OFF)  # A static triplet may hold neither shared libraries nor programs in bin.
vcpkg_install_cmake()
vcpkg_fixup_cmake_targets(CONFIG_PATH lib/cmake/strata)
vcpkg_copy_pdbs()

# vcpkg keeps one copy of the headers, and the debug build's pkg-config files must point to it.
file(GLOB debug_modules "${CURRENT_PACKAGES_DIR}/debug/lib/pkgconfig/*.pc")
foreach(module IN LISTS debug_modules)
  vcpkg_replace_string("${module}" "/../include" "/../../include")
endforeach()
file(REMOVE_RECURSE "${CURRENT_PACKAGES_DIR}/debug/include" "${CURRENT_PACKAGES_DIR}/debug/share"
  "${CURRENT_PACKAGES_DIR}/share/doc")
file(INSTALL "${CMAKE_CURRENT_LIST_DIR}/usage" DESTINATION "${CURRENT_PACKAGES_DIR}/share/${PORT}")
file(INSTALL "${SOURCE_PATH}/LICENSE" DESTINATION "${CURRENT_PACKAGES_DIR}/share/${PORT}" RENAME copyright)
