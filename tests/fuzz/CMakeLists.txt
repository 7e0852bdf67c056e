add_library(smelt_fuzz_targets OBJECT targets.c compiler.c messages.c bundle.c)
target_link_libraries(smelt_fuzz_targets PUBLIC smelt_compiler smelt_proto)
set_source_files_properties(compiler.c PROPERTIES COMPILE_DEFINITIONS MODELS="${PROJECT_SOURCE_DIR}/tests/models")

# It needs Clang, and the flags that run.sh gives.
add_executable(smelt_fuzzer EXCLUDE_FROM_ALL fuzzer.c mutate_text.c)
target_link_libraries(smelt_fuzzer PRIVATE smelt_fuzz_targets)
target_link_options(smelt_fuzzer PRIVATE -fsanitize=fuzzer)

add_executable(smelt_replay replay.c)
target_link_libraries(smelt_replay PRIVATE smelt_fuzz_targets)
set_target_properties(smelt_fuzzer smelt_replay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)

# Each input that once showed a fault is in findings/TARGET.
file(GLOB folders CONFIGURE_DEPENDS findings/*)
foreach(folder IN LISTS folders)
  get_filename_component(target ${folder} NAME)
  file(GLOB findings CONFIGURE_DEPENDS ${folder}/*)
  add_test(NAME compiler_findings_${target} COMMAND smelt_replay ${target} ${findings})
endforeach()
