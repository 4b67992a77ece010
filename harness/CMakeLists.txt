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
  suite/origin.cpp
  suite/runnable.cpp
  suite/status.cpp
  suite/suite.cpp
  suite/tensor_reader.cpp
  accuracy/comparison.cpp
  accuracy/diagnosis.cpp
  accuracy/element.cpp
  accuracy/judge.cpp
  accuracy/misses.cpp
  timing/sampler.cpp
  timing/timing.cpp
  run/channel.cpp
  run/check.cpp
  run/child_process.cpp
  run/guarded_buffer.cpp
  run/placed_problem.cpp
  run/preload.cpp
  run/runner.cpp
  run/storage.cpp
  run/worker.cpp
  run/worker_main.cpp
  results/environment.cpp
  results/junit.cpp
  results/markdown.cpp
  results/results.cpp
  results/text.cpp
  repro/bundle.cpp
  repro/edits.cpp
  repro/replay.cpp
  repro/report.cpp
  repro/reruns.cpp
  repro/reshape.cpp
  repro/shrink.cpp
  repro/standalone.cpp
  fuzz/fuzzer.cpp
  fuzz/geometry.cpp
  fuzz/random_case.cpp
  fuzz/scout.cpp
  fuzz/suspect.cpp
  import/benchdnn_batch.cpp
  import/benchdnn_options.cpp
  import/calibration.cpp
  import/collection.cpp
  import/descriptor.cpp
  import/draft.cpp
  import/lines.cpp
  import/primitive.cpp
  import/translate.cpp
  import/verbose_log.cpp
  sweep/sweep.cpp
  sweep/sweeper.cpp
  sweep/tally.cpp
  cli/arguments.cpp
  cli/cli.cpp
  cli/dump.cpp
  cli/fuzz.cpp
  cli/import.cpp
  cli/info.cpp
  cli/list.cpp
  cli/run.cpp
  cli/session.cpp
  cli/shrink.cpp
  cli/sweep.cpp
  cli/table.cpp
  cli/terminal.cpp)
target_link_libraries(ulpbench_harness
  PUBLIC ulpbench_kernels ulpbench_naive nlohmann_json::nlohmann_json
  PRIVATE benchmark::benchmark CLI11::CLI11 OpenMP::OpenMP_CXX pugixml::pugixml)
set_source_files_properties(results/environment.cpp PROPERTIES COMPILE_DEFINITIONS
  "ULPBENCH_VERSION=\"${PROJECT_VERSION}\";ULPBENCH_COMPILER=\"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\"")
optimize_only(ulpbench_harness
  accuracy/comparison.cpp accuracy/element.cpp run/check.cpp run/guarded_buffer.cpp run/storage.cpp suite/fill.cpp
  run/worker_main.cpp sweep/tally.cpp timing/sampler.cpp)

add_executable(ulpbench cli/main.cpp)
target_link_libraries(ulpbench PRIVATE ulpbench_harness)
