add_library(ulpbench_harness STATIC
  support/cgroup.cpp
  support/files.cpp
  support/json_node.cpp
  suite/arithmetic_json.cpp
  suite/case.cpp
  suite/case_reader.cpp
  suite/case_writer.cpp
  suite/default_fills.cpp
  suite/features.cpp
  suite/fill.cpp
  suite/fused_case.cpp
  suite/graph_reader.cpp
  suite/known_issues.cpp
  suite/matrix.cpp
  suite/npy.cpp
  suite/origin.cpp
  suite/runnable.cpp
  suite/shard.cpp
  suite/suite.cpp
  suite/tensor_reader.cpp
  timing/caches.cpp
  timing/device_sampler.cpp
  timing/probes.cpp
  timing/roofline.cpp
  timing/sampler.cpp
  timing/timing.cpp
  run/after_timing.cpp
  run/baseline.cpp
  run/bulk.cpp
  run/chain.cpp
  run/channel.cpp
  run/check.cpp
  run/checked.cpp
  run/child_process.cpp
  run/device_memory.cpp
  run/excuses.cpp
  run/float_state.cpp
  run/graph_check.cpp
  run/graph_plan.cpp
  run/graph_row.cpp
  run/guarded_buffer.cpp
  run/later_calls.cpp
  run/node_layouts.cpp
  run/other_data.cpp
  run/placed_problem.cpp
  run/preload.cpp
  run/row_timing.cpp
  run/runner.cpp
  run/server.cpp
  run/storage.cpp
  run/trial.cpp
  run/worker.cpp
  run/worker_main.cpp
  results/benchmark_json.cpp
  results/differences.cpp
  results/environment.cpp
  results/joining.cpp
  results/junit.cpp
  results/markdown.cpp
  results/results.cpp
  results/results_reader.cpp
  results/results_writer.cpp
  results/text.cpp
  compare/alternation.cpp
  compare/contrast.cpp
  compare/formats.cpp
  compare/statistics.cpp
  compare/stored_runs.cpp
  report/changes.cpp
  report/page.cpp
  repro/bundle.cpp
  repro/edits.cpp
  repro/fused_edits.cpp
  repro/recording.cpp
  repro/replay.cpp
  repro/report.cpp
  repro/reruns.cpp
  repro/reshape.cpp
  repro/shrink.cpp
  repro/standalone.cpp
  fuzz/fuzzer.cpp
  fuzz/geometry.cpp
  fuzz/prospects.cpp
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
  import/pasted.cpp
  import/primitive.cpp
  import/result_span.cpp
  import/sequences.cpp
  import/translate.cpp
  import/verbose_log.cpp
  import/onnx/builder.cpp
  import/onnx/folding.cpp
  import/onnx/fusion.cpp
  import/onnx/model.cpp
  import/onnx/nodes.cpp
  import/onnx/onnx_import.cpp
  import/onnx/operators.cpp
  import/onnx/quantized.cpp
  import/onnx/tensor.cpp
  sweep/figures.cpp
  sweep/sweeper.cpp
  sweep/tally.cpp
  cli/arguments.cpp
  cli/backends.cpp
  cli/cli.cpp
  cli/compare.cpp
  cli/digests.cpp
  cli/dump.cpp
  cli/fuzz.cpp
  cli/gate.cpp
  cli/import.cpp
  cli/info.cpp
  cli/list.cpp
  cli/manual.cpp
  cli/merge.cpp
  cli/option_values.cpp
  cli/passes.cpp
  cli/repeat_command.cpp
  cli/report.cpp
  cli/reports.cpp
  cli/run.cpp
  cli/session.cpp
  cli/shrink.cpp
  cli/summary.cpp
  cli/sweep.cpp
  cli/table.cpp
  cli/terminal.cpp)
target_link_libraries(ulpbench_harness
  PUBLIC ulpbench_kernels ulpbench_reference nlohmann_json::nlohmann_json
  PRIVATE benchmark::benchmark Boost::headers CLI11::CLI11 OpenMP::OpenMP_CXX pugixml::pugixml ulpbench_onnx)
target_include_directories(ulpbench_harness SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

# The report's style and scripts become strings in the program. The scripts run as one, in this order.
set(report_assets
  text.js data.js view.js elements.js controls.js axis.js plot.js bars.js terms.js command.js columns.js
  row_details.js filters.js table.js failures.js changes.js speed.js scaling.js trend.js roofline.js graphs.js
  histograms.js sweeps.js machines.js opening.js main.js style.css)
foreach(asset IN LISTS report_assets)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/assets/${asset})
  file(READ report/assets/${asset} text)
  if(asset MATCHES css)
    set(report_style "${text}")
  else()
    string(APPEND report_scripts "R\"asset(${text})asset\",\n")
  endif()
endforeach()
configure_file(report/assets.h.in generated/report_assets.h @ONLY)
target_include_directories(ulpbench_harness PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

set_source_files_properties(results/environment.cpp PROPERTIES COMPILE_DEFINITIONS
  "ULPBENCH_VERSION=\"${PROJECT_VERSION}\";ULPBENCH_COMPILER=\"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\"")
optimize_only(ulpbench_harness
  run/bulk.cpp run/check.cpp run/device_memory.cpp run/guarded_buffer.cpp run/other_data.cpp
  run/storage.cpp suite/fill.cpp
  sweep/tally.cpp timing/probes.cpp timing/sampler.cpp)

add_executable(ulpbench cli/main.cpp)
target_link_libraries(ulpbench PRIVATE ulpbench_harness)
