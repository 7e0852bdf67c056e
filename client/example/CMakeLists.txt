# A project of its own, which builds against an installed smelt.
cmake_minimum_required(VERSION 3.16)
project(convert LANGUAGES C)

find_package(smelt REQUIRED)
add_executable(convert convert.c)
target_link_libraries(convert PRIVATE smelt::smelt)
