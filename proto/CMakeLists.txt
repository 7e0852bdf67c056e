# The daemon's build id tells a client whether the private daemon that it found is its own.
set(build_id_folders proto cache server compiler)
set(daemon_sources "")
foreach(folder IN LISTS build_id_folders)
  set(path ${PROJECT_SOURCE_DIR}/${folder})
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${path}/*.c ${path}/*.h ${path}/*.def)
  list(APPEND daemon_sources ${found})
endforeach()
add_custom_command(
  OUTPUT build_id.c
  COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR} "-DFOLDERS=${build_id_folders}"
          -DSYMBOL=protocol_build_id -DOUTPUT=build_id.c -P ${PROJECT_SOURCE_DIR}/cmake/BuildId.cmake
  DEPENDS ${daemon_sources} ${PROJECT_SOURCE_DIR}/cmake/BuildId.cmake
  VERBATIM)

add_library(smelt_proto STATIC heap_buffer.c digest.c location.c messages.c status.c stored.c text_file.c
            bundle.c checksum.c checksum_avx2.c digest_pair.c digest_sixteen.c extent.c manifest.c wire.c wire_scan.c build_id.c)
# It is linked into libsmelt, which exports none of it.
set_target_properties(smelt_proto PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(smelt_proto PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(smelt_proto PRIVATE smelt::msgpack smelt::nettle)
target_include_directories(smelt_proto SYSTEM PRIVATE ${SMELT_xxhash_INCLUDE_DIR})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set_source_files_properties(checksum_avx2.c PROPERTIES COMPILE_OPTIONS -mavx2)
endif()
