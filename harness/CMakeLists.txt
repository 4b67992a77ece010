add_library(ulpbench_harness STATIC
  suite/case.cpp
  suite/case_reader.cpp
  suite/case_writer.cpp
  suite/files.cpp
  suite/fill.cpp
  suite/json_node.cpp
  suite/known_issues.cpp
  suite/matrix.cpp
  suite/npy.cpp
  suite/runnable.cpp
  suite/status.cpp
  suite/suite.cpp
  suite/tensor_reader.cpp
  accuracy/comparison.cpp
  accuracy/element.cpp
  accuracy/judge.cpp
  timing/sampler.cpp
  timing/timing.cpp
  run/channel.cpp
  run/check.cpp
  run/child_process.cpp
  run/guarded_buffer.cpp
  run/placed_problem.cpp
  run/runner.cpp
  run/storage.cpp
  run/worker.cpp
  run/worker_main.cpp
  results/environment.cpp
  results/junit.cpp
  results/results.cpp
  cli/arguments.cpp
  cli/cli.cpp
  cli/dump.cpp
  cli/info.cpp
  cli/list.cpp
  cli/run.cpp
  cli/table.cpp
  cli/terminal.cpp)
target_link_libraries(ulpbench_harness
  PUBLIC ulpbench_kernels ulpbench_naive nlohmann_json::nlohmann_json
  PRIVATE benchmark::benchmark CLI11::CLI11 OpenMP::OpenMP_CXX pugixml::pugixml)
set_source_files_properties(results/environment.cpp PROPERTIES COMPILE_DEFINITIONS
  "ULPBENCH_VERSION=\"${PROJECT_VERSION}\";ULPBENCH_COMPILER=\"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\"")
optimize_only(ulpbench_harness
  accuracy/comparison.cpp accuracy/element.cpp run/check.cpp run/guarded_buffer.cpp run/storage.cpp suite/fill.cpp
  timing/sampler.cpp)

add_executable(ulpbench cli/main.cpp)
target_link_libraries(ulpbench PRIVATE ulpbench_harness)
