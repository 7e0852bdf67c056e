# Chooses nng and makes it the target nng::nng. Before 1.10 a client that goes away at the wrong moment
# can stop a server from accepting connections, so a newer one is looked for, and fetched if need be.
set(SMELT_NNG_ROOT "$ENV{SMELT_NNG_ROOT}" CACHE PATH "The prefix of the nng to use")
option(SMELT_FETCH_NNG "Install nng from conda-forge into .deps/nng if the system's is too old" ON)
set(nng_wanted 1.10)
set(nng_fetched ${PROJECT_SOURCE_DIR}/.deps/nng)

# Sets nng_include, nng_library and nng_version if there is an nng under the prefix, or for "" in the system.
function(smelt_look_for_nng prefix)
  if(prefix)
    set(where PATHS ${prefix} NO_DEFAULT_PATH)
  endif()
  find_path(found_include nng/nng.h ${where} PATH_SUFFIXES include NO_CACHE)
  find_library(found_library nng ${where} PATH_SUFFIXES lib lib64 lib/${CMAKE_LIBRARY_ARCHITECTURE} NO_CACHE)
  if(found_include AND found_library)
    file(STRINGS ${found_include}/nng/nng.h lines REGEX "define NNG_(MAJOR|MINOR|PATCH)_VERSION")
    string(REGEX MATCHALL "[0-9]+" numbers "${lines}")
    list(JOIN numbers . version)
    set(nng_include ${found_include} PARENT_SCOPE)
    set(nng_library ${found_library} PARENT_SCOPE)
    set(nng_version ${version} PARENT_SCOPE)
  endif()
endfunction()

function(smelt_fetch_nng)
  find_program(conda NAMES micromamba mamba conda NO_CACHE)
  if(NOT conda)
    return()
  endif()
  message(STATUS "Installing nng from conda-forge into ${nng_fetched}")
  execute_process(
    COMMAND ${conda} create --yes --quiet --prefix ${nng_fetched} --override-channels --channel conda-forge
            "nng>=${nng_wanted},<2"
    RESULT_VARIABLE failed OUTPUT_VARIABLE output ERROR_VARIABLE output TIMEOUT 300)
  if(failed)
    message(WARNING "${conda} could not install nng (-DSMELT_FETCH_NNG=OFF skips this):\n${output}")
  endif()
endfunction()

set(nng_version 0)
if(SMELT_NNG_ROOT)
  smelt_look_for_nng(${SMELT_NNG_ROOT})
  if(NOT nng_library)
    message(FATAL_ERROR "There is no nng under SMELT_NNG_ROOT (${SMELT_NNG_ROOT}).")
  endif()
else()
  smelt_look_for_nng("")
  if(nng_version VERSION_LESS nng_wanted)
    smelt_look_for_nng(${nng_fetched})
  endif()
  if(nng_version VERSION_LESS nng_wanted AND SMELT_FETCH_NNG)
    smelt_fetch_nng()
    smelt_look_for_nng(${nng_fetched})
  endif()
endif()

if(NOT nng_library)
  message(FATAL_ERROR "nng was not found. Install libnng-dev or micromamba, or run deploy/quickstart.sh.")
elseif(nng_version VERSION_LESS nng_wanted)
  message(WARNING "nng ${nng_version} is older than ${nng_wanted}, so smeltd will refuse network listeners. "
                  "Install micromamba and configure again, or set SMELT_NNG_ROOT to a newer nng.")
endif()
message(STATUS "Using nng ${nng_version}: ${nng_library}")

add_library(nng::nng UNKNOWN IMPORTED)
set_target_properties(nng::nng PROPERTIES IMPORTED_LOCATION ${nng_library}
                      INTERFACE_INCLUDE_DIRECTORIES ${nng_include} INTERFACE_LINK_LIBRARIES Threads::Threads)
if(nng_version VERSION_LESS nng_wanted)
  target_compile_definitions(nng::nng INTERFACE SMELT_NNG_IS_STURDY=0)
else()
  target_compile_definitions(nng::nng INTERFACE SMELT_NNG_IS_STURDY=1)
endif()
# An installed program finds a library from outside the system where the build found it.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
