cmake_minimum_required(VERSION 3.22)
project(example C CXX)

find_package(smelt REQUIRED)
smelt_add_model(layer MODEL layer.mlir)
smelt_add_model(layer_lite MODEL layer.mlir OUTPUT layer.tflite)

add_executable(predict predict.cpp)
target_link_libraries(predict PRIVATE layer)
