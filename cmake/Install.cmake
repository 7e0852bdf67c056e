# An installed copy refers to its own files by relative paths, so it can be moved.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/smelt)

install(TARGETS smelt smeltd)
install(TARGETS smelt_shared EXPORT smelt INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${PROJECT_SOURCE_DIR}/client/lib/smelt.h TYPE INCLUDE)
install(EXPORT smelt NAMESPACE smelt:: FILE smelt-targets.cmake DESTINATION ${package_folder})
configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/smelt-config.cmake.in smelt-config.cmake
                              INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_BINDIR)
# A build for any processor can compile its models with this copy.
write_basic_package_version_file(smelt-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/smelt-config.cmake ${PROJECT_BINARY_DIR}/smelt-config-version.cmake
              ${CMAKE_CURRENT_LIST_DIR}/SmeltAddModel.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pc_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/smelt.pc.in smelt.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/smelt.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# An nng from outside the system may be in a folder that goes away with the checkout, so it is installed too,
# with the TLS libraries beside it.
get_target_property(nng_link_file nng::nng IMPORTED_LOCATION)
get_filename_component(nng_folder ${nng_link_file} DIRECTORY)
if(NOT nng_folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
  file(GLOB nng_files ${nng_folder}/libnng.so.* ${nng_folder}/libmbed*.so.*)
  install(FILES ${nng_files} DESTINATION ${CMAKE_INSTALL_LIBDIR}/smelt)
endif()
file(RELATIVE_PATH bindir_to_libdir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(smelt smeltd PROPERTIES INSTALL_RPATH "$ORIGIN/${bindir_to_libdir}/smelt"
                      INSTALL_RPATH_USE_LINK_PATH OFF)
set_target_properties(smelt_shared smelt_ir PROPERTIES INSTALL_RPATH "$ORIGIN/smelt" INSTALL_RPATH_USE_LINK_PATH OFF)

# Only on request: every other library but the C library's own, for a copy that needs nothing installed.
install(CODE "set(programs \"$<TARGET_FILE:smelt>;$<TARGET_FILE:smeltd>\")
              set(folder \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_LIBDIR}/smelt\")
              include(\"${CMAKE_CURRENT_LIST_DIR}/BundleLibraries.cmake\")"
        COMPONENT libraries EXCLUDE_FROM_ALL)
