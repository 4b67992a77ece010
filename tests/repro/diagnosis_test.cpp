#include <random>

#include "tests/support.h"

namespace ulpbench::testing {
namespace {

using Numbers = std::vector<double>;

/// The diagnosis of the reference's own result, once `spoil` has changed it.
std::string diagnosis_of(std::string_view json, const std::function<void(Numbers&)>& spoil) {
  const Case test = parse_case(json);
  const ValuesByName inputs = test.input_values(0);
  Judge judge = test.judge(inputs);
  Numbers y;
  for (const naive::Real& each : judge.expected()[0].data) y.push_back(each.value);
  spoil(y);
  std::vector<Values> outputs = {{test.problem().output().dtype}};
  for (const double value : y) outputs[0].codes.push_back(encode(outputs[0].dtype, value));
  const Verdict verdict = judge.judge(outputs);
  BOOST_REQUIRE(verdict.status == Status::fail);
  return judge.diagnose(verdict, outputs);
}

std::string diagnosis_of_each(std::string_view json, const std::function<double(double)>& change) {
  return diagnosis_of(json, [&](Numbers& y) { std::ranges::transform(y, y.begin(), change); });
}

/// Puts unrelated numbers at the positions for which `where` holds.
std::string diagnosis_of_garbage(std::string_view json, const std::function<bool(size_t)>& where) {
  return diagnosis_of(json, [&](Numbers& y) {
    for (size_t i = 0; i < y.size(); ++i) y[i] = where(i) ? 1000.0 + static_cast<double>(i * i % 97) : y[i];
  });
}

/// [4, 67, 6, 6], whose outermost pixels read the padding.
constexpr std::string_view kConv =
    R"({"layer": "conv", "params": {"pads": [1, 1, 1, 1]}, "inputs": [{"shape": [4, 3, 6, 6]}, {"shape": [67, 3, 3, 3]}]})";
constexpr std::string_view kMatrices =
    R"({"layer": "matmul", "inputs": [{"shape": [16, 64]}, {"shape": [64, 16]}]})";

}  // namespace

BOOST_AUTO_TEST_SUITE(diagnosis_test)

BOOST_AUTO_TEST_CASE(it_says_where) {
  BOOST_TEST(diagnosis_of_garbage(kConv, [](size_t i) { return i / 36 % 67 >= 64; }) ==
             "wrong only in the last 3 of 67 channels on axis 1");
  BOOST_TEST(diagnosis_of_garbage(kConv, [](size_t i) { return i / 36 / 67 == 2; }) ==
             "wrong only in one batch item (number 2 of 4, from 0) on axis 0");
  BOOST_TEST(diagnosis_of_garbage(kConv, [](size_t i) { return i % 6 % 5 == 0 || i / 6 % 6 % 5 == 0; }) ==
             "wrong only in the padded border");
  BOOST_TEST(diagnosis_of_garbage(kMatrices, [](size_t i) { return i / 16 == 5; }) ==
             "wrong only in row 5 of 16 on axis 0");
  BOOST_TEST(diagnosis_of_garbage(R"({"layer": "tanh", "inputs": [{"shape": [67]}]})", [](size_t i) {
               return i == 66;
             }) == "wrong only in the last of 67 elements");
}

BOOST_AUTO_TEST_CASE(it_says_how) {
  BOOST_TEST(diagnosis_of(kMatrices, [](Numbers& y) { std::ranges::rotate(y, y.begin() + 1); }) ==
             "the right values are in the wrong places");
  BOOST_TEST(diagnosis_of_each(kConv, [](double y) { return y + 0.25; }) ==
             "off by a constant offset of +0.25");
  BOOST_TEST(diagnosis_of_each(kConv, [](double y) { return y * 2; }) == "off by a constant factor of 2");
  BOOST_TEST(diagnosis_of_each(kConv, [](double) { return 0.0; }) == "every wrong element is 0");
  BOOST_TEST(diagnosis_of_each(kConv, [](double y) { return round_to(DType::f16, y); }) ==
             "precision loss (about 11 correct bits, as with tf32 or f16)");
  BOOST_TEST(diagnosis_of_each(kConv, [](double y) { return round_to(DType::bf16, y); }) ==
             "precision loss (about 8 correct bits, as with bf16)");
  BOOST_TEST(diagnosis_of_each(R"({"layer": "relu", "inputs": [{"shape": [99], "fill": "special"}]})",
                               [](double y) { return std::isnan(y) ? 0 : y; }) == "NaN lost");
  BOOST_TEST(
      diagnosis_of_each(
          R"({"layer": "reorder", "inputs": [{"shape": [99], "fill": {"kind": "normal", "std": 20}}], "outputs": [{"dtype": "s8"}]})",
          [](double y) { return std::trunc(y); }) == "rounded toward zero, not to nearest");
}

BOOST_AUTO_TEST_CASE(it_knows_saturation_of_sums_and_of_pairs) {
  constexpr std::string_view kBytes = R"({"layer": "matmul", "outputs": [{"dtype": "s32"}], "inputs": [
      {"shape": [1, 4], "dtype": "u8", "values": [255, 255, 1, 1]}, {"shape": [4, 1], "dtype": "s8", "values": [127, 127, 2, 3]}]})";
  BOOST_TEST(diagnosis_of_each(kBytes, [](double) { return 32767; }) == "saturated at 16 bits");
  BOOST_TEST(diagnosis_of_each(kBytes, [](double) { return 32767 + 5; }) ==
             "each pair of products is saturated at 16 bits");
  BOOST_TEST(diagnosis_of_each(kBytes, [](double) { return 32767 + 6; }) == "");
}

BOOST_AUTO_TEST_CASE(it_sees_lanes_and_flat_tails) {
  BOOST_TEST(diagnosis_of_garbage(kMatrices, [](size_t i) { return i % 4 == 3; }) ==
             "wrong only in one column in every 4, from number 3 on axis 1");
  BOOST_TEST(diagnosis_of_garbage(kConv, [](size_t i) { return i >= 9648 - 7; }) ==
             "wrong only in the last 7 of 9648 elements");
}

BOOST_AUTO_TEST_CASE(it_sees_through_the_rounding_and_saturation_of_integers) {
  constexpr std::string_view kCast =
      R"({"layer": "reorder", "inputs": [{"shape": [999], "fill": {"kind": "normal", "std": 60}}], "outputs": [{"dtype": "s8"}]})";
  BOOST_TEST(diagnosis_of_each(kCast, [](double y) { return std::nearbyint(y) + 1; }) ==
             "off by a constant offset of +1");
  BOOST_TEST(diagnosis_of_each(kCast, [](double y) { return static_cast<int8_t>(std::lrint(y)); }) ==
             "wrapped around at 8 bits");
}

BOOST_AUTO_TEST_CASE(small_results_that_are_all_wrong_have_no_correct_bits) {
  BOOST_TEST(
      diagnosis_of_each(
          R"({"layer": "exp", "inputs": [{"shape": [999], "fill": {"kind": "uniform", "min": -40, "max": 5}}]})",
          [](double y) { return y < 1e-3 ? 0.001 + std::fmod(std::abs(std::log(y)), 0.001) : y; }) ==
      "an absolute error of up to 0.002 swamps the small results");
}

BOOST_AUTO_TEST_CASE(it_says_both) {
  const auto halve_the_tail = [](Numbers& y) {
    for (size_t i = 0; i < y.size(); ++i) y[i] /= i / 36 % 67 >= 64 ? 2 : 1;
  };
  BOOST_TEST(diagnosis_of(kConv, halve_the_tail) ==
             "off by a constant factor of 0.5, only in the last 3 of 67 channels on axis 1");
}

BOOST_AUTO_TEST_CASE(scattered_garbage_shows_nothing) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  for (const int count : {1, 1, 1, 2, 2, 2, 3, 3, 5, 5, 10, 30, 300, 3000}) {
    const auto scatter = [&](Numbers& y) {
      for (int i = 0; i < count; ++i) {
        const size_t position = random() % y.size();
        y[position] += 1 + static_cast<double>(random() % 1000) / 7;
      }
    };
    BOOST_TEST(diagnosis_of(kConv, scatter) == "", count);
  }
}

BOOST_AUTO_TEST_CASE(small_smooth_faults_are_told_apart) {
  const auto norm = [](std::string_view epsilon) {
    return fmt::format(
        R"({{"layer": "rms_norm", "params": {{"epsilon": {}}}, "outputs": [{{"dtype": "bf16"}}],
        "inputs": [{{"shape": [64, 32], "dtype": "bf16", "fill": {{"kind": "normal", "std": 0.1}}}}, {{"shape": [32]}}]}})",
        epsilon);
  };
  const auto result_of = [](const std::string& json) {
    return [other = reference_of(json)[0]](Numbers& y) {
      std::ranges::transform(other.data, y.begin(), &naive::Real::value);
    };
  };
  BOOST_TEST(diagnosis_of_each(norm("1e-6"), [](double y) { return y * 0.999; }) ==
             "off by a constant factor of 0.999");
  BOOST_TEST(diagnosis_of(norm("1e-6"), result_of(norm("3e-5"))) == "as if epsilon were 3e-05, not 1e-06");
  BOOST_TEST(diagnosis_of(norm("1e-3"), result_of(norm("0"))) == "as if epsilon were 0, not 0.001");
  BOOST_TEST(diagnosis_of_each(norm("1e-6"), [](double y) {
               return y - std::fmod(y, ulp_at(DType::bf16, y));
             }) == "rounded toward zero, not to nearest");
  BOOST_TEST(diagnosis_of(norm("1e-6"), [](Numbers& y) {
               for (size_t i = 0; i < y.size(); ++i) y[i] *= i / 32 % 3 == 0 ? 0.8 : 1.1;
             }).starts_with("each row is off by a factor of its own, from 0.79"));

  const auto attention = [](std::string_view params) {
    return fmt::format(
        R"({{"layer": "attention", "params": {{{0}}}, "inputs": [{1}, {1}, {1}], "outputs": [{{"dtype": "bf16"}}]}})",
        params, R"({"shape": [1, 2, 40, 80], "dtype": "bf16"})");
  };
  BOOST_TEST(diagnosis_of(attention(""), result_of(attention(R"("scale": 0.125)")))
                 .starts_with("as if scale were 0.125, not 0.1118"));
  BOOST_TEST(diagnosis_of(attention(R"("is_causal": 1)"), result_of(attention(""))) ==
             "as if is_causal were false, not true");
}

BOOST_AUTO_TEST_CASE(saturated_pairs_show_through_zero_points_scales_and_post_ops) {
  constexpr std::string_view kShifted = R"({"layer": "matmul", "outputs": [{"dtype": "s32"}], "inputs": [
      {"shape": [1, 2], "dtype": "u8", "values": [250, 240], "quant": {"zero_point": 10}}, {"shape": [2, 1], "dtype": "s8", "values": [120, 110]}]})";
  BOOST_TEST(diagnosis_of_each(kShifted, [](double) { return 32767 - 10 * 230; }) ==
             "each pair of products is saturated at 16 bits");
  // The pairs are of two channels at one tap.
  constexpr std::string_view kScaled = R"({"layer": "conv", "post_ops": [{"layer": "relu"}], "inputs": [
      {"shape": [1, 2, 2], "dtype": "u8", "values": [250, 1, 240, 1], "quant": {"scale": 0.5}}, {"shape": [1, 2, 2], "dtype": "s8", "values": [120, 2, 110, 3]}]})";
  BOOST_TEST(diagnosis_of_each(kScaled, [](double) { return (32767 + 5) * 0.5; }) ==
             "each pair of products is saturated at 16 bits");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
