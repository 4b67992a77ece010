cmake_minimum_required(VERSION 3.25)
project(ulpbench VERSION 0.1.0 LANGUAGES CXX)

include(cmake/Compiling.cmake)
option(ULPBENCH_PYTHON "Build the Python package's core in place of the program, as pip does" OFF)
if(ULPBENCH_PYTHON)
  add_subdirectory(python)
  return()
endif()

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)

option(ULPBENCH_TESTS "Add the tests, which need Boost.Test" ON)
option(ULPBENCH_LIBFUZZER "Link the parsers' fuzzer, which needs Clang" OFF)

find_package(OpenMP REQUIRED)
find_package(OneDNN 2.6 REQUIRED)
find_package(hwy REQUIRED)
find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(pugixml REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)
# Debian's ONNX leaves it to its users to find Protobuf, and gives its targets no namespace.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()
find_package(ONNX 1.12 REQUIRED)
add_library(ulpbench_onnx INTERFACE)
target_link_libraries(ulpbench_onnx INTERFACE $<IF:$<TARGET_EXISTS:ONNX::onnx>,ONNX::onnx$<SEMICOLON>ONNX::onnx_proto,onnx>
  protobuf::libprotobuf)

set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# With RUNPATH in place of RPATH, LD_LIBRARY_PATH can choose another oneDNN.
add_link_options(LINKER:--enable-new-dtags)

add_subdirectory(reference)
add_subdirectory(kernels)
add_subdirectory(harness)

# The program looks for its suites, and for what scripts/build-backend makes, relative to itself.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/ulpbench ${PROJECT_BINARY_DIR}/lib)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/build/backends ${PROJECT_BINARY_DIR}/lib/ulpbench-backends SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/suites ${PROJECT_BINARY_DIR}/share/ulpbench/suites SYMBOLIC)

add_subdirectory(packaging)

if(ULPBENCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
