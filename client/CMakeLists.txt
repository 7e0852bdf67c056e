file(GLOB library_sources CONFIGURE_DEPENDS lib/*.c)
file(RELATIVE_PATH libdir_to_bindir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
file(RELATIVE_PATH bindir_to_libdir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
get_target_property(nng_link_file nng::nng IMPORTED_LOCATION)
get_target_property(nng_headers nng::nng INTERFACE_INCLUDE_DIRECTORIES)

# The command and the unit tests take the library's code from here, and libsmelt.so is made from it.
add_library(smelt_client OBJECT ${library_sources})
set_target_properties(smelt_client PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(smelt_client PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(smelt_client SYSTEM PRIVATE ${nng_headers})
target_compile_definitions(smelt_client PRIVATE SMELT_LIBDIR_TO_BINDIR="${libdir_to_bindir}"
                           SMELT_BINDIR_TO_LIBDIR="${bindir_to_libdir}" SMELT_NNG_LIBRARY="${nng_link_file}")
target_link_libraries(smelt_client PUBLIC smelt_proto smelt::jansson Threads::Threads ${CMAKE_DL_LIBS})

add_library(smelt_shared SHARED)
target_link_libraries(smelt_shared PRIVATE smelt_client)
set_target_properties(smelt_shared PROPERTIES OUTPUT_NAME smelt EXPORT_NAME smelt VERSION ${PROJECT_VERSION}
                      SOVERSION 0)

file(GLOB command_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(smelt ${command_sources})
target_link_libraries(smelt PRIVATE smelt_client)

# Loading three small libraries is much of a hit's time. Their archives come first, so nothing needs the others.
option(SMELT_STATIC_CLI "Link the command's libraries statically, where their archives are installed" ON)
foreach(name IN ITEMS jansson msgpack nettle)
  string(REGEX REPLACE "\\.so$" ".a" archive ${SMELT_${name}_LIBRARY})
  if(SMELT_STATIC_CLI AND EXISTS ${archive})
    list(APPEND archives ${archive})
  endif()
endforeach()
target_link_libraries(smelt PRIVATE $<TARGET_FILE:smelt_proto> ${archives})
target_link_options(smelt PRIVATE LINKER:--as-needed)
# CMake pads a build's search path with empty entries, each of which means the current folder.
list(LENGTH archives archive_count)
if(archive_count EQUAL 3)
  set_target_properties(smelt PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
endif()
