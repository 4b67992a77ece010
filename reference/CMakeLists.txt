# The judge as a library. It also builds alone: cmake -S reference
cmake_minimum_required(VERSION 3.25)
if(NOT COMMAND compile_by_folder)
  project(ulpbench_reference LANGUAGES CXX)
  include(../cmake/Compiling.cmake)
endif()
find_package(fmt REQUIRED GLOBAL)
find_package(Threads REQUIRED GLOBAL)

# What the layers mean. The kernels under test link this, and never ulpbench_naive.
add_library(ulpbench_layers STATIC
  support/error.cpp
  tensor/dtype.cpp
  tensor/layout.cpp
  tensor/shape.cpp
  layers/arithmetic.cpp
  layers/attention.cpp
  layers/backward.cpp
  layers/composition.cpp
  layers/conv.cpp
  layers/definition.cpp
  layers/elementwise.cpp
  layers/gradients.cpp
  layers/indexing.cpp
  layers/language.cpp
  layers/layer.cpp
  layers/lines.cpp
  layers/lstm.cpp
  layers/matmul.cpp
  layers/movement.cpp
  layers/norm.cpp
  layers/pool.cpp
  layers/problem.cpp
  layers/recurrent.cpp
  layers/reduce.cpp
  layers/resize.cpp
  layers/validation.cpp
  layers/window.cpp
  graph/formula.cpp
  graph/graph.cpp)
target_include_directories(ulpbench_layers PUBLIC ${ulpbench_root})
target_compile_features(ulpbench_layers PUBLIC cxx_std_20)
target_link_libraries(ulpbench_layers PUBLIC $<IF:$<BOOL:${ULPBENCH_PYTHON}>,fmt::fmt-header-only,fmt::fmt>)
optimize_only(ulpbench_layers tensor/dtype.cpp tensor/shape.cpp)

add_library(ulpbench_naive STATIC
  support/pages.cpp
  support/parallel.cpp
  naive/array.cpp
  naive/attention.cpp
  naive/contraction.cpp
  naive/conv.cpp
  naive/elementwise.cpp
  naive/functions.cpp
  naive/gradient.cpp
  naive/graph.cpp
  naive/indexing.cpp
  naive/lines.cpp
  naive/lstm.cpp
  naive/matmul.cpp
  naive/movement.cpp
  naive/norm.cpp
  naive/pool.cpp
  naive/real.cpp
  naive/reals.cpp
  naive/reduce.cpp
  naive/reference.cpp
  naive/regularity.cpp
  naive/resize.cpp
  naive/rounding.cpp
  naive/sum.cpp
  naive/tile.cpp
  naive/window.cpp)
# The second keeps the members of a Real apart: see CopiedByMembers.
target_compile_options(ulpbench_naive PRIVATE -fopenmp-simd -fno-tree-slp-vectorize)
target_link_libraries(ulpbench_naive PUBLIC ulpbench_layers Threads::Threads)
compile_by_folder(ulpbench_naive)
# The product of two f32 is exact in f64, so fusing it with the addition changes no sum of them.
set_property(SOURCE naive/tile.cpp PROPERTY COMPILE_OPTIONS -ffp-contract=fast)

add_library(ulpbench_reference STATIC
  judge/advice.cpp
  judge/causes.cpp
  judge/clear_passes.cpp
  judge/comparison.cpp
  judge/diagnosis.cpp
  judge/element.cpp
  judge/end_to_end.cpp
  judge/judge.cpp
  judge/misses.cpp
  judge/status.cpp
  judge/ties.cpp
  judge/whole_tensor.cpp)
target_link_libraries(ulpbench_reference PUBLIC ulpbench_naive)
optimize_only(ulpbench_reference
  judge/causes.cpp judge/clear_passes.cpp judge/comparison.cpp judge/element.cpp judge/whole_tensor.cpp)
# Nothing reads the flags of floating-point exceptions, and g++ would not vectorize a choice for their sake.
set_property(SOURCE judge/clear_passes.cpp APPEND PROPERTY COMPILE_OPTIONS -fopenmp-simd -fno-trapping-math)
