# For tests/bench/goals_hits.py.
add_executable(hit_rates hit_rates.c)
target_include_directories(hit_rates PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(hit_rates PRIVATE smelt_shared nng::nng)
set_target_properties(hit_rates PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
