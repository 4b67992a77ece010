// A graph's recorded outputs, which are judged against errors that are carried through all its nodes.
#include <cmath>

#include "tests/support.h"

namespace ulpbench::testing {
namespace {

/// The first letter of the verdict on each candidate for the graph's one output, y.
std::string verdicts(std::string_view inputs, std::string_view nodes,
                     const std::vector<std::vector<double>>& candidates) {
  const Case test =
      parse_case(fmt::format(R"({{"inputs": [{}], "nodes": [{}], "outputs": ["y"]}})", inputs, nodes));
  const ValuesByName given = test.input_values(0);
  std::string letters;
  for (const std::vector<double>& candidate : candidates) {
    Values y{test.outputs()[0].dtype};
    for (const double value : candidate) y.codes.push_back(encode(y.dtype, value));
    letters += name_of(test.judge(given).judge({y}).status).front();
  }
  return letters;
}

const double kNoNumber = std::nan("");

}  // namespace

BOOST_AUTO_TEST_SUITE(carried_errors_test)

BOOST_AUTO_TEST_CASE(a_mask_that_is_computed_exactly_costs_no_tolerance) {
  BOOST_TEST(verdicts(R"({"name": "m", "shape": [3], "values": [1, 1, 0]})", R"(
      {"layer": "sub", "inputs": [{"shape": [], "values": [1]}, "m"], "outputs": ["hidden"]},
      {"layer": "mul", "inputs": ["hidden", {"shape": [], "values": ["-0x1.fffffep127"]}], "outputs": ["mask"]},
      {"layer": "add", "inputs": ["mask", {"shape": [3], "values": [0.3, 0.3, 5]}], "outputs": ["scores"]},
      {"layer": "softmax", "inputs": ["scores"], "outputs": ["y"]})",
                      {{0.5, 0.5, 0}, {0.5001, 0.4999, 0}}) == "pf");
}

BOOST_AUTO_TEST_CASE(a_zero_of_either_sign_stays_so_in_a_narrow_type) {
  const double infinity = naive::kInfinity;
  // In f32 the first sum is 0, of either sign, or a tiny number.
  BOOST_TEST(
      verdicts(R"({"name": "x", "shape": [12, 2], "values": [0.1, -0.1, 0.1, 0.1, 1, 1, 1, 1, 1, 1, 1, 1,
                                                                     1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]})",
               R"(
      {"layer": "reduce_sum", "params": {"axes": [1]}, "inputs": ["x"], "outputs": ["sum"]},
      {"layer": "trunc", "inputs": ["sum"], "outputs": [{"name": "whole", "dtype": "bf16"}]},
      {"layer": "clip", "params": {"max": 0.5}, "inputs": ["whole"], "outputs": ["small"]},
      {"layer": "reciprocal", "inputs": ["small"], "outputs": ["y"]})",
               {{infinity, infinity, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2},
                {-infinity, infinity, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2},
                {infinity, -infinity, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2},
                {12345, infinity, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2}}) == "ppff");
}

BOOST_AUTO_TEST_CASE(such_a_zero_is_exact_where_its_sign_cannot_show) {
  const std::string_view inputs =
      R"({"name": "x", "shape": [3], "values": [30, 30, 30]}, {"name": "m", "shape": [3], "values": [0, 4, 9]})";
  const std::string masked = R"({"layer": "tanh", "inputs": ["x"], "outputs": ["t"]},
      {"layer": "mul", "inputs": ["t", "m"], "outputs": [{"name": "h", "dtype": "f16"}]},)";
  BOOST_TEST(
      verdicts(inputs,
               masked + R"({"layer": "sqrt", "inputs": ["h"], "outputs": [{"name": "r", "dtype": "f32"}]},
      {"layer": "reduce_sum", "inputs": ["r"], "outputs": ["y"]})",
               {{5}, {1000}}) == "pf");
  BOOST_TEST(
      verdicts(
          inputs,
          masked +
              R"({"layer": "min", "inputs": ["h", {"shape": [3], "dtype": "f16", "values": [1, 0, 1]}], "outputs": ["low"]},
      {"layer": "arg_min", "inputs": ["low"], "outputs": ["y"]})",
          {{0}, {1}}) == "pf");
}

BOOST_AUTO_TEST_CASE(a_row_that_sees_no_key_leaves_the_other_rows_judged) {
  const std::string attend = R"({"layer": "attention", "inputs": ["x", "x", "x", "m"], "outputs": ["a"]},
                                {"layer": "attention", "inputs": ["a", "a", "a", "m"], "outputs": ["y"]})";
  BOOST_TEST(
      verdicts(
          R"({"name": "x", "shape": [1, 1, 2, 1], "values": [2, 3]}, {"name": "m", "shape": [2, 2], "dtype": "bool", "values": [0, 0, 0, 1]})",
          attend, {{0, 3}, {kNoNumber, kNoNumber}, {0, 12345}, {7, 3}}) == "ppff");
}

BOOST_AUTO_TEST_CASE(an_uncertain_element_may_take_any_rank_that_it_reaches) {
  // The sums are 9.9, 9.8, 1, and 9.6 or, in f32, 10.
  const std::string_view x =
      R"({"name": "x", "shape": [4, 3], "values": [9.9, 0, 0, 9.8, 0, 0, -99, 0, 0, 1e7, 9.6, -1e7]})";
  const std::string sum =
      R"({"layer": "reduce_sum", "params": {"axes": [1], "keepdims": 0}, "inputs": ["x"], "outputs": ["s"]},)";
  BOOST_TEST(
      verdicts(x, sum + R"({"layer": "top_k", "params": {"k": 3}, "inputs": ["s"], "outputs": ["v", "y"]})",
               {{0, 1, 3}, {3, 0, 1}, {0, 3, 1}, {0, 1, 2}, {3, 3, 1}}) == "iiiff");
  BOOST_TEST(verdicts(x, sum + R"({"layer": "arg_max", "inputs": ["s"], "outputs": ["y"]})",
                      {{0}, {3}, {1}, {2}}) == "iiff");
}

BOOST_AUTO_TEST_CASE(what_depends_on_a_tie_is_not_called_verified) {
  BOOST_TEST(verdicts(R"({"name": "x", "shape": [2], "values": [0.3, 0.3]})", R"(
      {"layer": "exp", "inputs": ["x"], "outputs": ["e"]}, {"layer": "arg_max", "inputs": ["e"], "outputs": ["i"]},
      {"layer": "gather", "inputs": [{"shape": [2], "values": [5, 6]}, "i"], "outputs": ["g"]},
      {"layer": "concat", "params": {"axis": 0}, "inputs": ["g", "x"], "outputs": ["y"]})",
                      {{12345, 0.3, 0.3}}) == "i");
}

BOOST_AUTO_TEST_CASE(one_large_exact_element_does_not_speak_for_the_rest) {
  BOOST_TEST(verdicts(R"({"name": "x", "shape": [3], "values": [1e8, 1e8, 1e8]})", R"(
      {"layer": "add", "inputs": ["x", {"shape": [], "values": [3]}], "outputs": ["s"]}, {"layer": "sub", "inputs": ["s", "x"], "outputs": ["d"]},
      {"layer": "concat", "params": {"axis": 0}, "inputs": ["d", {"shape": [1], "values": [-1e9]}], "outputs": ["y"]})",
                      {{9, 9, 9, -1e9}}) == "i");
}

BOOST_AUTO_TEST_CASE(no_depth_excuses_what_a_normalization_cannot_give) {
  std::vector<std::string> nodes;
  for (int i = 0; i < 60; ++i) {
    nodes.push_back(fmt::format(
        R"({{"layer": "matmul", "inputs": ["t{0}", {{"shape": [64, 64], "fill": {{"kind": "normal", "std": 0.125}}}}], "outputs": ["a{0}"]}},
        {{"layer": "layer_norm", "inputs": ["a{0}", {{"shape": [64]}}], "outputs": ["t{1}"]}})",
        i, i + 1));
  }
  nodes.emplace_back(R"({"layer": "gelu", "inputs": ["t60"], "outputs": ["y"]})");
  BOOST_TEST(verdicts(R"({"name": "t0", "shape": [1, 64]})", fmt::format("{}", fmt::join(nodes, ",")),
                      {std::vector(64, 1e6), std::vector(64, kNoNumber)}) == "ff");
}

BOOST_AUTO_TEST_CASE(a_choice_that_a_layer_has_is_carried_to_the_next) {
  const std::string then = R"(, {"layer": "abs", "inputs": ["a"], "outputs": ["y"]})";
  // The one sample lies halfway between the third and fourth elements.
  BOOST_TEST(
      verdicts(R"({"name": "x", "shape": [6], "values": [1, 1, 20, 21, 40, 40]})",
               R"({"layer": "resize", "params": {"sizes": [1]}, "inputs": ["x"], "outputs": ["a"]})" + then,
               {{20}, {21}, {40}}) == "ppf");
  BOOST_TEST(
      verdicts(
          R"({"name": "x", "shape": [1], "values": [1000]})",
          R"({"layer": "reorder", "inputs": ["x"], "outputs": [{"name": "a", "dtype": "f8_e4m3"}]})" + then,
          {{448}, {kNoNumber}}) == "ii");
  BOOST_TEST(
      verdicts(R"({"name": "x", "shape": [1], "values": ["nan"]})",
               R"({"layer": "reorder", "inputs": ["x"], "outputs": [{"name": "a", "dtype": "s8"}]})" + then,
               {{0}, {128}}) == "ii");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
