file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.h *.def)

# The build id enters every job key, so a changed source file can never be answered from the cache.
add_custom_command(
  OUTPUT build_id.c
  COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR} -DFOLDERS=compiler -DSYMBOL=driver_build_id
          -DOUTPUT=build_id.c -P ${PROJECT_SOURCE_DIR}/cmake/BuildId.cmake
  DEPENDS ${sources} ${headers} CMakeLists.txt ${PROJECT_SOURCE_DIR}/cmake/BuildId.cmake
  VERBATIM)

# The kernels are text for generated programs. Their own target is there for editors and linters.
file(GLOB kernels CONFIGURE_DEPENDS cgen/kernels/*)
list(REMOVE_ITEM sources ${kernels})
add_custom_command(
  OUTPUT kernel_text.c
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/cgen/kernels -DSYMBOL=cgen_kernel_text
          -DOUTPUT=kernel_text.c -P ${PROJECT_SOURCE_DIR}/cmake/EmbedText.cmake
  DEPENDS ${kernels} ${PROJECT_SOURCE_DIR}/cmake/EmbedText.cmake
  VERBATIM)
add_library(smelt_kernels OBJECT EXCLUDE_FROM_ALL ${kernels})
target_include_directories(smelt_kernels PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(smelt_kernels PRIVATE -Wno-unused-function)

file(GLOB api_sources CONFIGURE_DEPENDS api/*.c)
list(REMOVE_ITEM sources ${api_sources})

add_library(smelt_compiler STATIC ${sources} build_id.c kernel_text.c)
# It also goes into libsmelt-ir, which is to export the API alone.
set_target_properties(smelt_compiler PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(smelt_compiler PUBLIC ${PROJECT_SOURCE_DIR})
# A contracted multiply-add would make folded constants differ between machines.
target_compile_options(smelt_compiler PRIVATE -ffp-contract=off)
target_link_libraries(smelt_compiler PUBLIC m smelt::jansson smelt::zlib)

# Only plugins call the API, so it is linked as objects: from an archive the linker would leave it out.
add_library(smelt_api OBJECT ${api_sources})
set_target_properties(smelt_api PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(smelt_api PRIVATE ${PROJECT_SOURCE_DIR})
target_sources(smelt_compiler INTERFACE $<TARGET_OBJECTS:smelt_api>)
target_link_options(smelt_compiler INTERFACE "LINKER:--export-dynamic-symbol=smelt_ir_*")

add_library(smelt_ir SHARED $<TARGET_OBJECTS:smelt_api>)
target_link_libraries(smelt_ir PRIVATE smelt_compiler)
set_target_properties(smelt_ir PROPERTIES OUTPUT_NAME smelt-ir EXPORT_NAME ir VERSION ${PROJECT_VERSION} SOVERSION 0)
set_target_properties(smelt_ir PROPERTIES INSTALL_RPATH "$ORIGIN/smelt" INSTALL_RPATH_USE_LINK_PATH OFF)
install(TARGETS smelt_ir EXPORT smelt INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES api/smelt_ir.h TYPE INCLUDE)

if(SMELT_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/examples/plugin ${PROJECT_BINARY_DIR}/examples/plugin)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/plugins ${PROJECT_BINARY_DIR}/tests/plugins)
endif()
