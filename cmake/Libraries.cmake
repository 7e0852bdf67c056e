# Finds the system's libraries, each as the target smelt::NAME.
function(smelt_find_library name header package)
  find_path(SMELT_${name}_INCLUDE_DIR ${header})
  find_library(SMELT_${name}_LIBRARY NAMES ${ARGN})
  if(NOT SMELT_${name}_INCLUDE_DIR OR NOT SMELT_${name}_LIBRARY)
    message(FATAL_ERROR "${name} was not found. Install ${package}, or run deploy/quickstart.sh.")
  endif()
  add_library(smelt::${name} UNKNOWN IMPORTED)
  set_target_properties(smelt::${name} PROPERTIES IMPORTED_LOCATION ${SMELT_${name}_LIBRARY}
                        INTERFACE_INCLUDE_DIRECTORIES ${SMELT_${name}_INCLUDE_DIR})
endfunction()

smelt_find_library(msgpack msgpack.h libmsgpack-dev msgpack-c msgpackc)
smelt_find_library(nettle nettle/sha2.h nettle-dev nettle)
smelt_find_library(sqlite sqlite3.h libsqlite3-dev sqlite3)
smelt_find_library(uv uv.h libuv1-dev uv)
smelt_find_library(zstd zstd.h libzstd-dev zstd)
find_package(Threads REQUIRED)
include(${CMAKE_CURRENT_LIST_DIR}/Nng.cmake)
