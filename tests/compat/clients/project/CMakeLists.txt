# An ordinary CUDA project, which knows nothing of zl, and asks for machine code alone.
cmake_minimum_required(VERSION 3.22)
set(CMAKE_CUDA_ARCHITECTURES 86-real)
set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
project(separate LANGUAGES CXX CUDA)
add_library(steps STATIC steps.cu)
add_executable(program main.cu)
target_link_libraries(program PRIVATE steps)
