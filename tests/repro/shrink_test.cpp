#include "harness/suite/npy.h"
#include "harness/suite/suite.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

struct Shrinking : Sandbox {
  /// With a fault of tests/judge. The result must fail on replay as the original did.
  Case shrunk(std::string_view fault, std::string_view json) {
    write("big.json", json);
    BOOST_REQUIRE_EQUAL(
        shell(fmt::format("ulpbench_judge shrink big.json --backend '{}' --out small", fault)).status, 0);
    BOOST_TEST(shell(fmt::format("for f in big small/case; do ulpbench_judge run $f.json --backend "
                                 "'{}',textbook --no-timing --json ${{f#*/}}.out; done",
                                 fault))
                   .status == 1);
    BOOST_TEST(result("case.out", 0, "kind") == result("big.out", 0, "kind"));
    BOOST_TEST(result("case.out", 1, "status") == "pass");
    return load_one_case({.suites = {path("small/case.json")}}).cases.front();
  }

  /// Has `check` save bugs/k, with outputs that are right but for one element of the last.
  void record(std::string_view json, Dim wrong) const {
    write("big.json", json);
    const naive::Arrays expected = reference_of(json);
    std::string files;
    for (size_t i = 0; i < expected.size(); ++i) {
      Values values = expected[i].stored_as(DType::f32);
      if (i + 1 == expected.size()) values.codes.at(wrong) = encode(DType::f32, 1000);
      write(fmt::format("{}.npy", i), npy_bytes(expected[i].shape, values));
      files += fmt::format(" {}.npy", i);
    }
    BOOST_REQUIRE_EQUAL(shell("rm -rf bugs; ulpbench check big.json --save-failures bugs" + files).status, 1);
  }

  /// What `shrink` prints of that. The result must have the same wrong element, and no other.
  [[nodiscard]] std::string cropped(std::string_view json, Dim wrong) const {
    record(json, wrong);
    const Outcome outcome = shell("ulpbench shrink bugs/k/case.json --out small");
    BOOST_REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
    BOOST_TEST(shell("ulpbench run small/case.json --backend recorded --json r.json").status == 1);
    const std::string message = result("r.json", 0, "message");
    const double expected = reference_of(json).back()[wrong].value;
    BOOST_TEST(contains(message, fmt::format("expected {:.10g}, actual 1000,", expected)));
    BOOST_TEST(contains(" " + message, " 1 of "));
    return outcome.out;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(shrink_test, Shrinking)

BOOST_AUTO_TEST_CASE(only_what_the_fault_needs_is_left) {
  const Case small = shrunk("bias skips the last partial 16 channels", R"({
      "layer": "conv", "params": {"strides": [2, 1], "pads": [1, 1, 1, 1], "group": 2},
      "inputs": [{"shape": [2, 8, 9, 9], "layout": "nhwc", "dtype": "bf16"}, {"shape": [70, 4, 3, 3], "layout": "any"}, {"shape": [70]}],
      "outputs": [{"layout": "nChw8c"}], "post_ops": [{"layer": "add", "input": {"shape": [70, 1, 1]}}, {"layer": "tanh"}]})");
  const Problem& problem = small.problem();
  BOOST_TEST(problem.input(0).shape == (Shape{1, 1, 1}));
  BOOST_TEST(problem.input(1).shape == (Shape{17, 1, 1}));
  BOOST_TEST(problem.post_ops.empty());
  BOOST_TEST(
      (problem.input(0).dtype == DType::f32 && problem.output().layout == Layout::row_major({1, 17, 1})));
  for (const auto& [name, values] : small.input_values(0)) {
    for (Dim i = 0; i < values.size(); ++i)
      BOOST_TEST((values[i] == std::floor(values[i]) && std::abs(values[i]) < 10));
  }
}

BOOST_AUTO_TEST_CASE(it_finds_the_one_value_that_matters) {
  const Case small = shrunk(
      "relu loses NaN",
      R"({"layer": "relu", "inputs": [{"shape": [40, 50], "fill": {"kind": "special", "every": 1500}}]})");
  BOOST_TEST(small.problem().input(0).shape == Shape{1});
  BOOST_TEST(std::isnan(small.input_values(0).at("input_0")[0]));
}

BOOST_AUTO_TEST_CASE(tied_sizes_shrink_together) {
  const Case small =
      shrunk("forget and output gates swapped", R"({"layer": "lstm", "params": {"hidden_size": 12},
      "inputs": [{"shape": [5, 3, 7]}, {"shape": [1, 48, 7]}, {"shape": [1, 48, 12]}, {"shape": [1, 96]}]})");
  BOOST_TEST(small.problem().input(Lstm::kR).shape == (Shape{1, 4, 1}));
}

BOOST_AUTO_TEST_CASE(it_shrinks_a_crash) {
  const Case small = shrunk("whole vector loaded past the end",
                            R"({"layer": "add", "inputs": [{"shape": [33, 35]}, {"shape": [35]}]})");
  BOOST_TEST(small.problem().output().shape == Shape{1});
}

BOOST_AUTO_TEST_CASE(it_refuses_a_passing_case_and_other_peoples_files) {
  write("case.json", R"({"layer": "relu", "inputs": [{"shape": [2, 3]}]})");
  write("mine/report.md", "mine");
  for (const auto& [options, message] : {std::pair{"--backend sound --out o", "nothing to shrink"},
                                         {"--backend wrong --out .", "would replace case.json"},
                                         {"--backend wrong --out mine", "would replace report.md"},
                                         {"--backend wrong,sound --out o", "takes one back end"}}) {
    const Outcome outcome = shell(fmt::format("ulpbench_faulty shrink case.json {}", options));
    BOOST_TEST(outcome.status == 2);
    BOOST_TEST(contains(outcome.err, message));
  }
  BOOST_TEST(read("mine/report.md") == "mine");
}

BOOST_AUTO_TEST_CASE(a_recording_is_cropped_through_reshapes_but_keeps_its_summed_axis) {
  const std::string said = cropped(R"({"name": "k", "fused": "linear",
      "inputs": [{"name": "x", "shape": [6, 10, 32]}, {"name": "w", "shape": [32, 24]}, {"name": "b", "shape": [24]}],
      "nodes": [{"layer": "reshape", "params": {"shape": [60, 32]}, "inputs": ["x"], "outputs": ["rows"]},
                {"layer": "matmul", "inputs": ["rows", "w", "b"], "outputs": ["product"]},
                {"layer": "reshape", "params": {"shape": [6, 10, 24]}, "inputs": ["product"], "outputs": ["y"]}],
      "outputs": ["y"]})",
                                   (2 * 10 + 7) * 24 + 13);
  BOOST_TEST(contains(said, "to:   linear f32[1,1,32] f32[32,1] f32[1] -> f32[1,1,1]"));
  BOOST_TEST(contains(read("small/failure.json"), "[2:3, 7:8, 13:14] of the recorded output 0"));
}

BOOST_AUTO_TEST_CASE(a_recording_keeps_every_axis_that_its_expected_values_depend_on) {
  BOOST_TEST(contains(cropped(R"({"name": "k", "layer": "softmax", "inputs": [{"shape": [9, 20]}]})", 85),
                      "-> f32[1,20]"));
  BOOST_TEST(contains(cropped(R"({"name": "k", "layer": "attention",
      "inputs": [{"shape": [2, 8, 5, 6]}, {"shape": [2, 2, 5, 6]}, {"shape": [2, 2, 5, 6]}]})",
                              400),
                      "f32[1,1,1,6] f32[1,1,5,6] f32[1,1,5,1] -> f32[1,1,1,1]"));
  BOOST_TEST(contains(cropped(R"({"name": "k", "layer": "softmax", "inputs": [{"shape": [20]}]})", 0),
                      "nothing can be cut"));
}

BOOST_AUTO_TEST_CASE(a_recording_loses_the_outputs_that_would_keep_it_large) {
  BOOST_TEST(contains(
      cropped(
          R"({"name": "k", "fused": "pair", "inputs": [{"name": "x", "shape": [9, 20]}, {"name": "w", "shape": [20]}],
      "nodes": [{"layer": "mul", "inputs": ["x", "w"], "outputs": [{"name": "h", "round": "may"}]},
                {"layer": "reduce_sum", "inputs": ["h"], "outputs": ["total"]},
                {"layer": "exp", "inputs": ["x"], "outputs": ["y"]}], "outputs": ["total", "y"]})",
          85),
      "to:   pair f32[1,1] -> f32[1,1]"));
  BOOST_TEST(contains(
      cropped(
          R"({"name": "k", "layer": "mul", "inputs": [{"shape": [20]}, {"shape": [9, 20]}], "backward": {}})",
          85),
      "[4:5, 5:6] of the recorded output 1"));
  const std::string original = read("bugs/k/failure.json");
  BOOST_TEST(contains(original, "the worst is output 1 (dB) at [4, 5]"));
}

BOOST_AUTO_TEST_CASE(a_recording_is_not_cropped_if_a_kernel_is_named_or_its_values_show_no_fault) {
  record(R"({"name": "k", "layer": "relu", "inputs": [{"shape": [9, 20]}]})", 85);
  BOOST_TEST(contains(shell("ulpbench_faulty shrink bugs/k/case.json --backend sound --out o").err,
                      "does not fail on sound"));
  BOOST_TEST(shell("ulpbench_faulty shrink bugs/k/case.json --backend segfaults --out o").status == 0);
  const Outcome refused = shell("ulpbench shrink o/case.json --backend recorded --out p");
  BOOST_TEST(refused.status == 2);
  BOOST_TEST(contains(refused.err, "kind crash does not show in recorded outputs"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
