cmake_minimum_required(VERSION 3.22)
project(smelt VERSION 0.1.0 LANGUAGES C DESCRIPTION "A model compiler daemon")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(SMELT_WERROR "Treat compiler warnings as errors" OFF)
option(SMELT_TESTS "Build the unit tests (needs cmocka)" OFF)
set(SMELT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
include(GNUInstallDirs)

add_compile_definitions(_GNU_SOURCE SMELT_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra $<$<BOOL:${SMELT_WERROR}>:-Werror>)
# Table rows leave their last columns out. GCC takes that for meant where the row has a designator; Clang does not.
add_compile_options($<$<C_COMPILER_ID:Clang>:-Wno-missing-field-initializers>)
if(SMELT_SANITIZE)
  add_compile_options(-fsanitize=${SMELT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g1)
  add_link_options(-fsanitize=${SMELT_SANITIZE})
endif()

include(cmake/Libraries.cmake)

add_subdirectory(proto)
add_subdirectory(cache)
add_subdirectory(compiler)
add_subdirectory(server)
add_subdirectory(client)
add_subdirectory(deploy/shell)

include(cmake/Install.cmake)
include(cmake/Packages.cmake)

if(SMELT_TESTS)
  enable_testing()
  add_subdirectory(tests/fake_compiler)
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/unit)
endif()
