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

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
