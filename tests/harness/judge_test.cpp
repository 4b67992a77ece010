#include <cmath>

#include "tests/support.h"

namespace ulpbench::testing {
namespace {

constexpr double kInf = naive::kInfinity;
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

struct Element {
  std::string_view why;
  std::string_view layer;
  std::string_view input;
  std::string_view dtype;
  double actual;
  std::string_view status;
  std::string_view tolerance = "{}";
};

// exp(0) has the error 2u, so 8u above 1 is the limit: 4 ULP.
constexpr Element kElements[] = {
    {"at the limit", "exp", "0", "f32", 1 + 0x4p-23, "pass"},
    {"one ULP past it", "exp", "0", "f32", 1 + 0x5p-23, "fail"},
    {"a stated factor", "exp", "0", "f32", 1 + 0x5p-23, "pass", R"({"factor": 5})"},
    {"a copy must be exact", "relu", "1", "f32", 1 + 0x1p-23, "fail"},
    {"the sign of zero is ignored", "relu", "-1", "f32", -0.0, "pass"},
    {"NaN meets NaN", "log", "-1", "f32", kNan, "pass"},
    {"NaN lost", "relu", R"("nan")", "f32", 0, "fail"},
    {"NaN invented", "relu", "1", "f32", kNan, "fail"},
    {"the same infinity", "log", "0", "f32", -kInf, "pass"},
    {"the other infinity", "log", "0", "f32", kInf, "fail"},
    {"overflow", "exp", "100", "f32", kInf, "pass"},
    {"f32 does not saturate", "exp", "100", "f32", naive::kLargestF32, "fail"},
    {"a subnormal result may be flushed, which alone proves little", "exp", "-100", "f32", 0, "inconclusive"},
    {"a tie goes to even", "reorder", "2.5", "s8", 2, "pass"},
    {"and not away", "reorder", "2.5", "s8", 3, "fail"},
    {"integers saturate", "reorder", "300", "u8", 255, "pass"},
    {"and do not wrap", "reorder", "300", "u8", 44, "fail"},
    {"bf16 rounds", "reorder", "1.007", "bf16", 1 + 0x1p-7, "pass"},
    {"and does not truncate", "reorder", "1.007", "bf16", 1, "fail"},
    {"f8 may saturate", "reorder", "1e6", "f8_e5m2", 57344, "pass"},
    {"or give NaN", "reorder", "1e6", "f8_e4m3", kNan, "pass"},
    {"but keeps the sign", "reorder", "1e6", "f8_e4m3", -448, "fail"},
    {"f16 overflows", "reorder", "1e6", "f16", 65504, "fail"},
    {"stated ULPs", "relu", "1", "f32", 1 + 0x2p-23, "pass", R"({"ulp": 2})"},
    {"past them", "relu", "1", "f32", 1 + 0x3p-23, "fail", R"({"ulp": 2})"},
    {"bits", "relu", "1", "f32", 1 + 0x8p-23, "pass", R"({"bits": 3})"},
    {"a floor", "relu", "0.5", "f32", 0.5 + 0x1p-20, "pass", R"({"ulp": 1, "floor": 8})"},
    {"rtol and atol add", "relu", "100", "f32", 100.15, "pass", R"({"rtol": 0.001, "atol": 0.1})"},
    {"past them", "relu", "100", "f32", 100.25, "fail", R"({"rtol": 0.001, "atol": 0.1})"},
    {"a tolerance that could hardly fail", "relu", "100", "f32", 101, "inconclusive", R"({"rtol": 0.5})"},
    {"unless the result is close anyway", "relu", "100", "f32", 100, "pass", R"({"rtol": 0.5})"},
};

/// A serial f32 dot product for each of 64 rows, on operands rounded to `operands`.
TestKernel serial_dots(DType operands) {
  return [operands](const ValuesByName& inputs) {
    const Values& a = inputs.at("input_0");
    const Values& b = inputs.at("input_1");
    std::vector<double> y;
    for (Dim row = 0; row < 64; ++row) {
      float sum = 0;
      for (Dim k = 0; k < b.size(); ++k) {
        sum += static_cast<float>(round_to(operands, a[row * b.size() + k]) * round_to(operands, b[k]));
      }
      y.push_back(sum);
    }
    return y;
  };
}

std::string dots(std::string_view fill, std::string_view more = "") {
  return fmt::format(
      R"({{"layer": "matmul", "inputs": [{{"shape": [64, 4096], "fill": {0}}}, {{"shape": [4096], "fill": {0}}}]{1}}})",
      fill, more);
}

TestKernel layer_norm(bool one_pass) {
  return [one_pass](const ValuesByName& inputs) {
    const Values& x = inputs.at("input_0");
    const auto count = static_cast<float>(x.size());
    float sum = 0;
    for (Dim i = 0; i < x.size(); ++i) sum += static_cast<float>(x[i]);
    const float mean = sum / count;
    float squares = 0;
    for (Dim i = 0; i < x.size(); ++i) {
      const float term = static_cast<float>(x[i]) - (one_pass ? 0 : mean);
      squares += term * term;
    }
    const float variance = squares / count - (one_pass ? mean * mean : 0);
    std::vector<double> y(x.size());
    for (Dim i = 0; i < x.size(); ++i)
      y[i] = (x[i] - mean) / std::sqrt(variance + 1e-5F) * inputs.at("input_1")[i];
    return y;
  };
}

}  // namespace

BOOST_AUTO_TEST_SUITE(judge_test)

BOOST_AUTO_TEST_CASE(one_element) {
  for (const Element& each : kElements) {
    const std::string json = fmt::format(
        R"({{"layer": "{}", "inputs": [{{"shape": [], "values": [{}]}}], "outputs": [{{"dtype": "{}"}}], "tolerance": {}}})",
        each.layer, each.input, each.dtype, each.tolerance);
    BOOST_TEST(name_of(verdict_on(json, std::vector{each.actual}).status) == each.status, each.why);
  }
}

BOOST_AUTO_TEST_CASE(a_pole_at_either_zero_allows_both_results_and_no_other) {
  const auto verdicts = [](std::string_view post_ops, const std::vector<double>& candidates) {
    const std::string json = fmt::format(R"({{"layer": "matmul", "post_ops": [{{"layer": "trunc"}}, {}],
        "inputs": [{{"shape": [1, 2], "values": [1, -1]}}, {{"shape": [2, 1], "values": [1, 1]}}]}})",
                                         post_ops);
    std::string letters;
    for (const double y : candidates) letters += name_of(verdict_on(json, std::vector{y}).status).front();
    return letters;
  };
  BOOST_TEST(verdicts(R"({"layer": "reciprocal"})", {kInf, -kInf, 12345, kNan, 0}) == "ppfff");
  BOOST_TEST(verdicts(R"({"layer": "reciprocal"}, {"layer": "tanh"})", {1, -1, 0}) == "ppf");
  BOOST_TEST(verdicts(R"({"layer": "abs"}, {"layer": "reciprocal"})", {kInf, -kInf}) == "pf");
  BOOST_TEST(verdicts(R"({"layer": "log"})", {-kInf, kInf, kNan}) == "pff");
}

BOOST_AUTO_TEST_CASE(a_pass_says_if_many_elements_are_not_judged) {
  // A row of [1, 1] sums to 0 within its rounding, and so its logarithm may be anything.
  const auto verdict = [](Dim cancelling) {
    constexpr Dim kRows = 20;
    std::vector<int> rows;
    std::vector<double> y;
    for (Dim row = 0; row < kRows; ++row) {
      rows.insert(rows.end(), {row < cancelling ? 1 : 3, 1});
      y.push_back(row < cancelling ? 12345 : std::log(2));
    }
    return verdict_on(fmt::format(R"({{"layer": "matmul", "post_ops": [{{"layer": "log"}}],
        "inputs": [{{"shape": [20, 2], "values": {}}}, {{"shape": [2, 1], "values": [1, -1]}}]}})",
                                  rows),
                      y);
  };
  BOOST_TEST(verdict(2).message == "");
  BOOST_TEST(name_of(verdict(3).status) == "pass");
  BOOST_TEST(contains(verdict(3).message, "3 of 20 elements are not judged"));
}

BOOST_AUTO_TEST_CASE(the_figures_describe_the_worst_element) {
  const Accuracy accuracy =
      verdict_on(R"({"layer": "exp", "inputs": [{"shape": [2, 2], "values": [0, 0, 0, 0]}]})",
                 std::vector{1.0, 1 + 0x5p-23, 1 + 0x8p-23, 1.0})
          .accuracy.value();
  BOOST_TEST(accuracy.mismatches == 2);
  BOOST_TEST(accuracy.max_ulp == 8);
  BOOST_CHECK_CLOSE(accuracy.tolerance_used, 2, 1e-9);
  BOOST_CHECK_CLOSE(accuracy.verified_bits, 21, 1e-9);
  BOOST_TEST((accuracy.worst.value().index == Dims{1, 0}));
  BOOST_CHECK_CLOSE(accuracy.worst.value().tolerance_ulp, 4, 1e-9);
}

BOOST_AUTO_TEST_CASE(an_error_at_the_end_of_a_bin_counts_in_that_bin) {
  for (size_t bin = 0; bin < kUlpBins.size(); ++bin) {
    BOOST_TEST(ulp_bin_of(std::nextafter(kUlpBins[bin], 0)) == bin);
    BOOST_TEST(ulp_bin_of(kUlpBins[bin]) == bin);
    BOOST_TEST(ulp_bin_of(std::nextafter(kUlpBins[bin], kInf)) == bin + 1);
  }
  BOOST_TEST(ulp_bin_of(0) == 0);
  BOOST_TEST(ulp_bin_of(kInf) == kUlpBins.size());
}

BOOST_AUTO_TEST_CASE(a_sound_sum_passes_and_a_narrow_one_fails_unless_declared) {
  const Verdict sound = verdict_on(dots(R"("normal")"), serial_dots(DType::f32));
  BOOST_TEST(name_of(sound.status) == "pass");
  BOOST_TEST(sound.accuracy.value().max_ulp > 16);
  const Verdict narrow = verdict_on(dots(R"("normal")"), serial_dots(DType::f16));
  BOOST_TEST(name_of(narrow.status) == "fail");
  BOOST_TEST(name_of(narrow.fault.value()) == "precision");
  BOOST_TEST(name_of(verdict_on(dots(R"("normal")", R"(, "math": "f16")"), serial_dots(DType::f16)).status) ==
             "pass");
  BOOST_TEST(
      name_of(verdict_on(dots(R"("normal")", R"(, "math": "f16")"), serial_dots(DType::bf16)).status) ==
      "fail");
}

BOOST_AUTO_TEST_CASE(constant_data_gets_the_second_bound) {
  const std::string_view constant = R"({"kind": "constant", "value": 0.1})";
  BOOST_TEST(name_of(verdict_on(dots(constant), serial_dots(DType::f32)).status) == "inconclusive");
  BOOST_TEST(name_of(verdict_on(dots(constant), serial_dots(DType::bf16)).status) == "fail");
  BOOST_TEST(
      name_of(verdict_on(dots(constant, R"(, "tolerance": {"bound": "typical"})"), serial_dots(DType::f32))
                  .status) == "fail");
  BOOST_TEST(
      name_of(verdict_on(dots(constant, R"(, "tolerance": {"bound": "worst_case"})"), serial_dots(DType::f32))
                  .status) == "pass");
}

BOOST_AUTO_TEST_CASE(a_one_pass_variance_fails_on_a_large_mean) {
  const std::string_view json =
      R"({"layer": "layer_norm", "inputs": [{"shape": [768], "fill": {"kind": "normal", "mean": 1000}}, {"shape": [768]}]})";
  BOOST_TEST(name_of(verdict_on(json, layer_norm(false)).status) == "pass");
  BOOST_TEST(name_of(verdict_on(json, layer_norm(true)).status) == "fail");
}

BOOST_AUTO_TEST_CASE(checks_that_could_hardly_fail_are_inconclusive) {
  const Verdict saturated = verdict_on(R"({"layer": "reorder", "outputs": [{"dtype": "s8"}],
      "inputs": [{"shape": [2], "fill": {"kind": "normal", "mean": 1000}}]})",
                                       std::vector{127.0, 127.0});
  BOOST_TEST(name_of(saturated.status) == "inconclusive");
  const Verdict overflowing =
      verdict_on(R"({"layer": "reduce_sum", "inputs": [{"shape": [3], "values": [3e38, 3e38, -3e38]}]})",
                 std::vector{kInf});
  BOOST_TEST(name_of(overflowing.status) == "inconclusive");
}

BOOST_AUTO_TEST_CASE(an_element_at_a_singularity_is_left_out_and_the_rest_are_judged) {
  const std::string_view json = R"({"layer": "matmul", "post_ops": [{"layer": "log"}],
      "inputs": [{"shape": [2, 2], "values": [1, -1, 0.5, 0.5]}, {"shape": [2], "values": [1, 1]}]})";
  BOOST_TEST(verdict_on(json, std::vector{-16.0, 0.0}).accuracy.value().not_judged == 1);
  BOOST_TEST(name_of(verdict_on(json, std::vector{-16.0, 0.0}).status) == "pass");
  BOOST_TEST(name_of(verdict_on(json, std::vector{-16.0, 0.1}).status) == "fail");
}

BOOST_AUTO_TEST_CASE(nearest_resize_accepts_either_sample_only_on_the_line_between_them) {
  const std::string_view json =
      R"({"layer": "resize", "params": {"sizes": [3]}, "inputs": [{"shape": [4], "values": [1, 2, 3, 4]}]})";
  BOOST_TEST(name_of(verdict_on(json, std::vector{1.0, 2.0, 4.0}).status) == "pass");
  BOOST_TEST(name_of(verdict_on(json, std::vector{1.0, 3.0, 4.0}).status) == "pass");
  BOOST_TEST(name_of(verdict_on(json, std::vector{2.0, 2.0, 4.0}).status) == "fail");
}

BOOST_AUTO_TEST_CASE(nearest_resize_by_a_power_of_two_has_one_right_sample) {
  const std::string_view json = R"({"layer": "resize", "inputs": [{"shape": [2], "values": [1, 2]}],
      "params": {"scales": [2], "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}})";
  BOOST_TEST(name_of(verdict_on(json, std::vector{1.0, 1.0, 2.0, 2.0}).status) == "pass");
  BOOST_TEST(name_of(verdict_on(json, std::vector{1.0, 1.0, 1.0, 2.0}).status) == "fail");
}

BOOST_AUTO_TEST_CASE(an_infinity_that_is_the_answer_is_not_saturation) {
  const std::string_view json = R"({"layer": "reduce_max", "inputs": [{"shape": [0]}]})";
  BOOST_TEST(name_of(verdict_on(json, std::vector{-kInf}).status) == "pass");
}

BOOST_AUTO_TEST_CASE(a_check_that_zeros_would_pass_is_inconclusive) {
  const std::vector<double> zeros(64);
  for (
      const char* json :
      {R"({"layer": "layer_norm", "inputs": [{"shape": [64], "fill": {"kind": "normal", "mean": 1e6}}, {"shape": [64]}], "outputs": [{"dtype": "s8"}]})",
       R"({"layer": "tanh", "inputs": [{"shape": [64]}], "outputs": [{"dtype": "s8", "quant": {"scale": 127}}]})",
       R"({"layer": "matmul", "inputs": [{"shape": [64, 3], "fill": {"kind": "constant", "value": 0}}, {"shape": [3]}]})"})
    BOOST_TEST((verdict_on(json, zeros).status == Status::inconclusive));
}

BOOST_AUTO_TEST_CASE(a_stated_tolerance_loosens_no_index_and_no_truth) {
  BOOST_TEST((
      verdict_on(
          R"({"layer": "arg_max", "tolerance": {"ulp": 1}, "inputs": [{"shape": [3], "values": [1, 9, 2]}]})",
          {2})
          .status == Status::fail));
  BOOST_TEST(
      (verdict_on(
           R"({"layer": "is_nan", "tolerance": {"atol": 1}, "inputs": [{"shape": [1], "values": [1]}]})", {1})
           .fault == Fault::wrong_value));
}

BOOST_AUTO_TEST_CASE(math_charges_no_rounding_that_cannot_change_an_operand) {
  const auto status = [](double a, double y) {
    return verdict_on(
               fmt::format(
                   R"({{"layer": "matmul", "math": "bf16", "inputs": [{{"shape": [1, 1], "values": [{}]}}, {{"shape": [1, 1], "values": [1]}}]}})",
                   a),
               {y})
        .status;
  };
  BOOST_TEST((status(1, 1.001) == Status::fail && status(1.001, 1) == Status::pass));
}

BOOST_AUTO_TEST_CASE(either_side_of_a_doubt_may_be_rounded_further) {
  // The sum is 1, or in f32 0.
  const char* compared =
      R"({"layer": "matmul", "inputs": [{"shape": [3], "values": [1e8, 1, -1e8]}, {"shape": [3], "values": [1, 1, 1]}],
      "post_ops": [{"layer": "equal", "input": {"shape": [], "values": [0]}}, {"layer": "tanh"}]})";
  BOOST_TEST((verdict_on(compared, {std::tanh(1.0F)}).status != Status::fail));
  // The first score is 0, or in f32 anything; the softcap makes that 3.
  const char* capped =
      R"({"layer": "attention", "params": {"softcap": 3}, "tolerance": {"bound": "typical"}, "inputs": [{"shape": [1, 1, 1, 2], "values": [1e30, -1e30]},
      {"shape": [1, 1, 2, 2], "values": [1, 1, 5, 1]}, {"shape": [1, 1, 2, 1], "values": [1, -1]}, {"shape": [2], "values": [3, 4]}]})";
  BOOST_TEST((verdict_on(capped, {std::tanh(-0.5)}).status != Status::fail));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
