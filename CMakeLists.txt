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

find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)
find_package(OneDNN 2.6 REQUIRED)
find_package(hwy REQUIRED)
find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(fmt REQUIRED)
find_package(pugixml REQUIRED)

include_directories(${PROJECT_SOURCE_DIR})
# Without contraction a seed gives the same bits on every compiler, and kernels fuse only where they say so.
add_compile_options(-ffp-contract=off -fno-math-errno)
# Designated initializers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # g++ 12 gives this warning falsely for "literal" + std::string.
  add_compile_options(-Wno-restrict)
endif()
# With RUNPATH in place of RPATH, LD_LIBRARY_PATH can choose another oneDNN.
add_link_options(LINKER:--enable-new-dtags)

# Code that loops over no tensor is built with less optimization, which shortens the first build.
# Takes a target, and those of its sources that do.
function(optimize_only target)
  get_target_property(sources ${target} SOURCES)
  list(REMOVE_ITEM sources ${ARGN} "")
  set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
endfunction()

add_subdirectory(reference)
add_subdirectory(kernels)
add_subdirectory(harness)

# The program looks for its suites relative to itself.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/ulpbench)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/suites ${PROJECT_BINARY_DIR}/share/ulpbench/suites SYMBOLIC)

if(ULPBENCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
