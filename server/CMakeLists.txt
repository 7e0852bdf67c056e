# The library leaves the compiler to whoever links it, so that tests can put a fake one in its place.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_library(smelt_server STATIC ${sources})
target_link_libraries(smelt_server PUBLIC smelt_cache smelt::uv nng::nng Threads::Threads)

add_executable(smeltd main.c)
target_link_libraries(smeltd PRIVATE smelt_server smelt_compiler)
# The first job then does not stop to look up symbols.
target_link_options(smeltd PRIVATE "LINKER:-z,now")

include(report/Page.cmake)
