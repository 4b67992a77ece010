cmake_minimum_required(VERSION 3.20)
project(my_kernels LANGUAGES CXX)
find_package(ulpbench 0.1 REQUIRED)

# The test has only a C++ compiler.
add_library(my_plugin MODULE plugin.c)
set_source_files_properties(plugin.c PROPERTIES LANGUAGE CXX)
target_compile_options(my_plugin PRIVATE -x c)
target_link_libraries(my_plugin PRIVATE ulpbench::plugin)

enable_testing()
ulpbench_add_test(NAME mine SUITES "my suite.json" PLUGIN my_plugin EACH_CASE OPTIONS --threads 1)
ulpbench_add_test(NAME shipped SUITES smoke PLUGIN my_plugin OPTIONS --filter matmul)
