file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(smelt_cache STATIC ${sources})
target_link_libraries(smelt_cache PUBLIC smelt_proto smelt::sqlite
                      PRIVATE smelt::zstd Threads::Threads ${CMAKE_DL_LIBS})

# libcurl is not linked: it takes longer to load than a hit does, so only a shared tier loads it.
find_path(SMELT_curl_INCLUDE_DIR curl/curl.h)
if(NOT SMELT_curl_INCLUDE_DIR)
  message(FATAL_ERROR "libcurl's headers were not found. Install libcurl4-openssl-dev, or run deploy/quickstart.sh.")
endif()
target_include_directories(smelt_cache SYSTEM PRIVATE ${SMELT_curl_INCLUDE_DIR})
