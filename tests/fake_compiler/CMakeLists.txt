# The daemon with a compiler that waits, fails and writes as a test tells it to.
add_executable(smeltd_fake driver.c viewer.c ${PROJECT_SOURCE_DIR}/server/main.c)
target_link_libraries(smeltd_fake PRIVATE smelt_server)
set_target_properties(smeltd_fake PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
