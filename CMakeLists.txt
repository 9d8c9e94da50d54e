cmake_minimum_required(VERSION 3.22)
project(zl VERSION 0.1.0 DESCRIPTION "CUDA kernels on AMD GPUs, as a C library" LANGUAGES C)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(ZL_BUILD_TESTS "Build the tests and the AMD simulator" ${PROJECT_IS_TOP_LEVEL})
set(ZL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Compiler.cmake)
include(cmake/LLVM.cmake)
include(cmake/Parts.cmake)

add_subdirectory(lib)
foreach(folder cli compat examples bench)
  if(EXISTS "${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt")
    add_subdirectory(${folder})
  endif()
endforeach()

if(ZL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
