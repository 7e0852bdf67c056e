# smelt_add_model(NAME MODEL path [TARGET c|tflite|stablehlo|tosa|mlir] [OUTPUT file] [WEIGHTS file]
#                 [OPTIONS flag...] [DEPENDS file_or_target...] [EXCLUDE_FROM_ALL])
#
# Compiles a model when it is built. For C, NAME is a static library with the header NAME.h; otherwise it is a custom
# target. Its property SMELT_OUTPUT is the artifact's path. docs/builds.md has the details.
include_guard(GLOBAL)
cmake_policy(VERSION 3.22...3.25)

function(_smelt_make_absolute variable base)
  cmake_path(ABSOLUTE_PATH ${variable} BASE_DIRECTORY "${base}" NORMALIZE)
  set(${variable} "${${variable}}" PARENT_SCOPE)
endfunction()

# What is known to matter before the first build. The depfile adds whatever the compile then reads.
function(_smelt_first_dependencies model result)
  if(IS_DIRECTORY "${model}")
    file(GLOB model LIST_DIRECTORIES false "${model}/saved_model.pb" "${model}/saved_model.pbtxt")
  endif()
  file(REAL_PATH "${SMELT_COMMAND}" command)
  set(files ${model} "${command}")
  if(EXISTS "${command}d")
    list(APPEND files "${command}d")
  endif()
  set(${result} "${files}" PARENT_SCOPE)
endfunction()

function(_smelt_add_library name source header)
  add_library(${name} STATIC "${source}" "${header}")
  cmake_path(GET header PARENT_PATH folder)
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  if(NOT CMAKE_C_COMPILER_LOADED)
    set_source_files_properties("${source}" PROPERTIES LANGUAGE CXX)
  endif()
  if(NOT WIN32)
    target_link_libraries(${name} PRIVATE m)
  endif()
endfunction()

function(smelt_add_model name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "EXCLUDE_FROM_ALL" "MODEL;TARGET;OUTPUT;WEIGHTS" "OPTIONS;DEPENDS")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_MODEL)
    message(FATAL_ERROR "smelt_add_model(${name}) takes MODEL and a path, then TARGET, OUTPUT, WEIGHTS, OPTIONS, "
                        "DEPENDS or EXCLUDE_FROM_ALL, but was given: ${ARGN}")
  endif()
  find_program(SMELT_COMMAND smelt REQUIRED NO_CMAKE_FIND_ROOT_PATH)

  set(extension_c c)
  set(extension_tflite tflite)
  set(extension_stablehlo mlir)
  set(extension_tosa mlir)
  set(extension_mlir mlir)
  if(NOT arg_TARGET AND arg_OUTPUT MATCHES "\\.([A-Za-z]+)$")
    string(TOLOWER "${CMAKE_MATCH_1}" extension)
    string(REGEX REPLACE "^lite$" tflite arg_TARGET "${extension}")
  elseif(NOT arg_TARGET)
    set(arg_TARGET c)
  endif()
  string(TOLOWER "${arg_TARGET}" target)
  if(NOT extension_${target})
    message(FATAL_ERROR "smelt_add_model(${name}): TARGET is c, tflite, stablehlo, tosa or mlir, not '${arg_TARGET}'")
  endif()

  set(private "${CMAKE_CURRENT_BINARY_DIR}/${name}.smelt")
  set(output "${private}/${name}.${extension_${target}}")
  if(arg_OUTPUT)
    set(output "${arg_OUTPUT}")
  endif()
  _smelt_make_absolute(output "${CMAKE_CURRENT_BINARY_DIR}")
  _smelt_make_absolute(arg_MODEL "${CMAKE_CURRENT_SOURCE_DIR}")
  cmake_path(GET output PARENT_PATH folder)
  set(folders "${private}" "${folder}")
  set(outputs "${output}")
  if(target STREQUAL "c")
    cmake_path(REPLACE_EXTENSION output LAST_ONLY h OUTPUT_VARIABLE header)
    list(APPEND outputs "${header}")
  endif()
  if(arg_WEIGHTS)
    _smelt_make_absolute(arg_WEIGHTS "${CMAKE_CURRENT_BINARY_DIR}")
    cmake_path(GET arg_WEIGHTS PARENT_PATH folder)
    list(APPEND folders "${folder}")
    list(APPEND outputs "${arg_WEIGHTS}")
    list(APPEND arg_OPTIONS "--weights=${arg_WEIGHTS}")
  endif()

  _smelt_first_dependencies("${arg_MODEL}" dependencies)
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND "${CMAKE_COMMAND}" -E make_directory ${folders}
    COMMAND "${SMELT_COMMAND}" compile "${arg_MODEL}" --target ${target} -o "${output}" --depfile "${private}/inputs.d"
            ${arg_OPTIONS}
    DEPENDS ${dependencies} ${arg_DEPENDS}
    DEPFILE "${private}/inputs.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling the model ${name}"
    VERBATIM)

  if(target STREQUAL "c")
    _smelt_add_library(${name} "${output}" "${header}")
  else()
    add_custom_target(${name} ALL DEPENDS ${outputs})
  endif()
  set_target_properties(${name} PROPERTIES SMELT_OUTPUT "${output}" EXCLUDE_FROM_ALL ${arg_EXCLUDE_FROM_ALL})
endfunction()
