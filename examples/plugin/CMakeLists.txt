# Outside smelt's own build: cc -shared -fPIC example_plugin.c -o example_plugin.so
add_library(example_plugin MODULE example_plugin.c)
target_include_directories(example_plugin PRIVATE ${PROJECT_SOURCE_DIR}/compiler/api)
set_target_properties(example_plugin PROPERTIES PREFIX "")
