file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.h *.def)

# The build id enters every job key, so a changed source file can never be answered from the cache.
add_custom_command(
  OUTPUT build_id.c
  COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR} -DFOLDERS=compiler -DSYMBOL=driver_build_id
          -DOUTPUT=build_id.c -P ${PROJECT_SOURCE_DIR}/cmake/BuildId.cmake
  DEPENDS ${sources} ${headers} CMakeLists.txt ${PROJECT_SOURCE_DIR}/cmake/BuildId.cmake
  VERBATIM)

add_library(smelt_compiler STATIC ${sources} build_id.c)
target_include_directories(smelt_compiler PUBLIC ${PROJECT_SOURCE_DIR})
# A contracted multiply-add would make folded constants differ between machines.
target_compile_options(smelt_compiler PRIVATE -ffp-contract=off)
target_link_libraries(smelt_compiler PUBLIC m smelt::zlib)
