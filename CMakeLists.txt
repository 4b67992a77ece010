cmake_minimum_required(VERSION 3.25)
project(ulpbench VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(ULPBENCH_TESTS "Add the tests, which need Boost.Test" ON)
option(ULPBENCH_LIBFUZZER "Link the parsers' fuzzer, which needs Clang" OFF)
option(CMAKE_UNITY_BUILD "Compile the files of each folder as one" ON)

find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)
find_package(OneDNN 2.6 REQUIRED)
find_package(hwy REQUIRED)
find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(fmt REQUIRED)
find_package(pugixml REQUIRED)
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
include_directories(${PROJECT_SOURCE_DIR})
# Without contraction a seed gives the same bits on every compiler, and kernels fuse only where they say so.
add_compile_options(-ffp-contract=off -fno-math-errno)
# Designated initializers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # g++ 12 gives this warning falsely for "literal" + std::string.
  add_compile_options(-Wno-restrict)
endif()
# In a unity build g++ takes every source file for a header.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
# With RUNPATH in place of RPATH, LD_LIBRARY_PATH can choose another oneDNN.
add_link_options(LINKER:--enable-new-dtags)

# Most compile time goes on headers, so the files of each folder are compiled as one. Highway's files include
# themselves, and stay apart.
function(compile_by_folder target)
  set_property(TARGET ${target} PROPERTY UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "/simd/")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP "all_${folder}")
  endforeach()
endfunction()

# Code that loops over no tensor is built with less optimization. Takes a target, and those of its sources that do.
function(optimize_only target)
  compile_by_folder(${target})
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
endfunction()

add_subdirectory(reference)
add_subdirectory(kernels)
add_subdirectory(harness)

# The program looks for its suites relative to itself.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/ulpbench)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/suites ${PROJECT_BINARY_DIR}/share/ulpbench/suites SYMBOLIC)

add_subdirectory(packaging)

if(ULPBENCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
