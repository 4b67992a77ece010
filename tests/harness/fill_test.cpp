#include <cmath>
#include <set>

#include "tests/support.h"

namespace ulpbench::testing {
namespace {

Values first_input(std::string_view layer, std::string_view tensor, uint64_t seed = 7,
                   std::string_view more = "") {
  return parse_case(fmt::format(R"({{"layer": "{}", "inputs": [{{{}}}]{}}})", layer, tensor, more))
      .input_values(seed)
      .at("input_0");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(fill_test)

// Stored suites depend on these bits. They come from a separate implementation in Python, with its own log
// and pow.
BOOST_AUTO_TEST_CASE(a_seed_gives_the_same_bits_in_every_release) {
  const std::pair<const char*, std::vector<Code>> pinned[] = {
      {"normal", {0xbf13b171, 0xbfed96e1, 0xbf6e9990, 0x3fa29451}},
      {"uniform", {0xbf5513ed, 0xbea769a4, 0xbf467b76, 0x3f19e383}},
      {"log_uniform", {0x3b50ad40, 0x3dd5fdcf, 0x3b9ab2cc, 0x427e5b58}},
      {"integers", {0xc0e00000, 0xc0400000, 0xc0e00000, 0x40a00000}}};
  for (const auto& [kind, codes] : pinned) {
    BOOST_TEST(first_input("relu", fmt::format(R"("shape": [4], "fill": "{}")", kind)).codes == codes,
               boost::test_tools::per_element());
  }
}

// From an earlier release, for the elements that take several draws.
BOOST_AUTO_TEST_CASE(so_does_a_long_tensor) {
  const std::pair<const char*, uint64_t> pinned[] = {
      {R"("fill": "normal")", 0x93783f5debd0167b},
      {R"("fill": {"kind": "normal", "sign": "random"})", 0x93f781abebd0167b},
      {R"("dtype": "s8", "fill": {"kind": "integers", "min": -100, "max": 90, "step": 7})", 0x98b13ccb24}};
  for (const auto& [fill, checksum] : pinned) {
    uint64_t sum = 0;
    uint64_t place = 0;
    for (const Code code : first_input("relu", fmt::format(R"("shape": [100003], {})", fill)).codes)
      sum += ++place * code;
    BOOST_TEST(sum == checksum, fill);
  }
}

BOOST_AUTO_TEST_CASE(a_zero_point_that_is_drawn_past_its_type_saturates) {
  const Case test = parse_case(R"({"layer": "relu", "inputs": [{"shape": [8, 2], "dtype": "s8",
      "quant": {"scale": {"shape": [8, 1]}, "zero_point": {"shape": [8, 1], "dtype": "u8"}}}], "outputs": [{"dtype": "f32"}]})");
  BOOST_TEST(
      (test.input_values(0).at("input_0_zero_point").codes == std::vector<Code>{0, 0, 17, 31, 46, 0, 0, 0}));
}

BOOST_AUTO_TEST_CASE(only_the_seed_and_the_role_matter) {
  const Values plain = first_input("relu", R"("shape": [3, 5])");
  BOOST_TEST((plain == first_input("tanh", R"("shape": [3, 5], "layout": "ba")", 7, R"(, "name": "other")")));
  BOOST_TEST((plain == first_input("relu", R"("shape": [3, 5])", 8, R"(, "seed": 7)")));
  BOOST_TEST((plain != first_input("relu", R"("shape": [3, 5])", 8)));
  const ValuesByName both =
      parse_case(R"({"layer": "add", "inputs": [{"shape": [9]}, {"shape": [9]}]})").input_values(7);
  BOOST_TEST((both.at("input_0") != both.at("input_1")));
}

BOOST_AUTO_TEST_CASE(normal_has_the_moments_of_a_normal) {
  const Values x =
      first_input("relu", R"("shape": [400000], "fill": {"kind": "normal", "mean": 3, "std": 2})");
  std::array<double, 4> moments{};
  for (Dim i = 0; i < x.size(); ++i) {
    for (int n = 0; n < 4; ++n) moments[n] += std::pow((x[i] - 3) / 2, n + 1) / 400000;
  }
  BOOST_CHECK_SMALL(moments[0], 0.01);
  BOOST_CHECK_CLOSE(moments[1], 1, 1);
  BOOST_CHECK_SMALL(moments[2], 0.03);
  BOOST_CHECK_CLOSE(moments[3], 3, 2);
}

BOOST_AUTO_TEST_CASE(defaults_cover_an_integer_type_and_stay_in_the_domain) {
  const Values bytes = first_input("relu", R"("shape": [9000], "dtype": "s8")");
  BOOST_TEST(std::set(bytes.codes.begin(), bytes.codes.end()).size() == 256);
  const Values x = first_input("log", R"("shape": [9000])");
  for (Dim i = 0; i < x.size(); ++i) BOOST_REQUIRE_GT(x[i], 0);
}

BOOST_AUTO_TEST_CASE(special_values_come_to_every_lane) {
  const Values x = first_input("relu", R"("shape": [4099], "fill": "special")");
  std::set<Dim> nan_lanes;
  std::set<Dim> infinite_lanes;
  for (Dim i = 0; i < x.size(); ++i) {
    if (std::isnan(x[i])) nan_lanes.insert(i % 16);
    if (std::isinf(x[i])) infinite_lanes.insert(i % 16);
  }
  BOOST_TEST(nan_lanes.size() == 16);
  BOOST_TEST(infinite_lanes.size() == 16);
}

BOOST_AUTO_TEST_CASE(integers_may_go_in_steps) {
  const Case test = parse_case(
      R"({"layer": "relu", "inputs": [{"shape": [200], "dtype": "s8", "fill": {"kind": "integers", "min": -4, "max": 3, "step": 2}}]})");
  const Values values = test.input_values(0).at("input_0");
  std::set<double> seen;
  for (Dim i = 0; i < values.size(); ++i) seen.insert(values[i]);
  BOOST_TEST((seen == std::set<double>{-4, -2, 0, 2}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
