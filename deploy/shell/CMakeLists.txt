# Completions and manual pages are written by a program that links the same table as the command's parser.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  return()
endif()

add_library(smelt_manual OBJECT manual.c bash.c zsh.c fish.c man.c)
target_include_directories(smelt_manual PUBLIC ${PROJECT_SOURCE_DIR})
add_executable(describe_smelt describe_smelt.c $<FILTER:$<TARGET_OBJECTS:smelt>,EXCLUDE,/main\\.c\\.>)
add_dependencies(describe_smelt smelt)
target_link_libraries(describe_smelt PRIVATE smelt_manual smelt_client)
add_executable(describe_smeltd describe_smeltd.c)
target_link_libraries(describe_smeltd PRIVATE smelt_manual smelt_server smelt_compiler)
set_target_properties(describe_smelt describe_smeltd PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

function(smelt_describe program format template destination)
  set(output ${PROJECT_BINARY_DIR}/share/${destination})
  get_filename_component(folder ${destination} DIRECTORY)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/${folder})
  add_custom_command(
    OUTPUT ${output}
    COMMAND describe_${program} ${format} ${CMAKE_CURRENT_SOURCE_DIR}/${template} ${output}
    DEPENDS describe_${program} ${template}
    VERBATIM)
  install(FILES ${output} DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/${folder})
  set(described ${described} ${output} PARENT_SCOPE)
endfunction()

foreach(program smelt smeltd)
  smelt_describe(${program} bash completion.bash.in bash-completion/completions/${program})
  smelt_describe(${program} zsh completion.zsh.in zsh/site-functions/_${program})
  smelt_describe(${program} fish completion.fish.in fish/vendor_completions.d/${program}.fish)
  smelt_describe(${program} man ${program}.1.in man/man1/${program}.1)
endforeach()
add_custom_target(manuals ALL DEPENDS ${described})
