# Read by cpack once for each kind of package.
set(extras_DEB service)
set(extras_TGZ libraries bazel)
foreach(component IN LISTS extras_${CPACK_GENERATOR})
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${CPACK_SMELT_BUILD_DIR} smelt ${component} /)
endforeach()
