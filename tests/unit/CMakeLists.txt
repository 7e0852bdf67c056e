# Each folder is named after the part it tests, and each test_*.c in it is one cmocka program.
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source IN LISTS tests)
  get_filename_component(part ${source} DIRECTORY)
  get_filename_component(stem ${source} NAME_WE)
  add_executable(${part}_${stem} ${source})
  target_link_libraries(${part}_${stem} PRIVATE smelt_${part} ${CMOCKA_LIBRARY})
  set_target_properties(${part}_${stem} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
  add_test(NAME ${part}_${stem} COMMAND ${part}_${stem})
endforeach()

target_link_options(compiler_test_allocation PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=free,--wrap=arena_allocate,--wrap=arena_copy
                    LINKER:--wrap=arena_allocate_in)
target_link_libraries(compiler_test_allocation PRIVATE smelt::jansson)
target_compile_definitions(compiler_test_allocation PRIVATE MODELS="${PROJECT_SOURCE_DIR}/tests/models")
