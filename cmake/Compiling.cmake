# How all of the project is compiled.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
option(CMAKE_UNITY_BUILD "Compile the files of each folder as one" ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH ulpbench_root)
include_directories(${ulpbench_root})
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
