# Plugins that misbehave, each in the way that its name says.
foreach(kind faulty newer unbound clashing)
  add_library(${kind}_plugin MODULE faulty.c)
  string(TOUPPER ${kind} macro)
  target_compile_definitions(${kind}_plugin PRIVATE IS_${macro})
  target_include_directories(${kind}_plugin PRIVATE ${PROJECT_SOURCE_DIR}/compiler/api)
  set_target_properties(${kind}_plugin PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
endforeach()
