// Data from a file is judged by how regular it is, not by where it came from.
#include <numeric>
#include <random>

#include "harness/suite/npy.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

using Numbers = std::vector<double>;

Numbers normals(size_t count, DType dtype, double deviation = 1) {
  std::mt19937_64 engine(count);
  std::normal_distribution<double> normal(0, deviation);
  Numbers numbers(count);
  for (double& number : numbers) number = round_to(dtype, normal(engine));
  return numbers;
}

struct Supplied : Sandbox {
  void save(std::string_view name, const Shape& shape, const Numbers& numbers) const {
    write(name, npy_bytes(shape, numbers));
  }

  /// Of a sum in f32 with that many accumulators, which leaves out the last `dropped` terms.
  [[nodiscard]] std::string status_of_sum(Numbers terms, size_t lanes, size_t dropped = 0) const {
    std::vector<float> sums(lanes);
    for (double& term : terms) term = static_cast<float>(term);
    for (size_t i = 0; i + dropped < terms.size(); ++i) sums[i % lanes] += static_cast<float>(terms[i]);
    save("x.npy", {std::ssize(terms)}, terms);
    save("y.npy", {1}, {std::accumulate(sums.begin(), sums.end(), 0.0F)});
    write("s.json",
          fmt::format(R"({{"layer": "reduce_sum", "inputs": [{{"shape": [{}], "file": "x.npy"}}]}})",
                      terms.size()));
    BOOST_REQUIRE_LE(shell("ulpbench check s.json y.npy --json r.json").status, 1);
    return result("r.json", 0, "status");
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(supplied_data_test, Supplied)

BOOST_AUTO_TEST_CASE(three_dropped_terms_of_a_long_bf16_product_fail) {
  constexpr Dim kDepth = 14336;
  const Numbers a = normals(4 * kDepth, DType::bf16);
  const Numbers b = normals(kDepth * 16, DType::bf16);
  save("a.npy", {4, kDepth}, a);
  save("b.npy", {kDepth, 16}, b);
  write("s.json", R"({"layer": "matmul", "outputs": [{"dtype": "bf16"}], "inputs": [
    {"shape": [4, 14336], "dtype": "bf16", "file": "a.npy"}, {"shape": [14336, 16], "dtype": "bf16", "file": "b.npy"}]})");
  for (const Dim dropped : {0, 3}) {
    Numbers y(64);
    for (Dim i = 0; i < 64; ++i) {
      float sum = 0;
      for (Dim k = 0; k + dropped < kDepth; ++k)
        sum += static_cast<float>(a[i / 16 * kDepth + k] * b[k * 16 + i % 16]);
      y[i] = round_to(DType::bf16, sum);
    }
    save("y.npy", {4, 16}, y);
    BOOST_TEST(shell("ulpbench check s.json y.npy --json r.json").status == (dropped > 0 ? 1 : 0));
    BOOST_TEST(result("r.json", 0, "status") == (dropped > 0 ? "fail" : "pass"));
  }
}

BOOST_AUTO_TEST_CASE(no_sound_sum_of_regular_data_fails) {
  constexpr size_t kCount = 200'000;
  const Numbers noise = normals(kCount, DType::f32);
  const std::vector<std::function<double(size_t)>> patterns = {
      [](size_t) { return 0.1; },
      [](size_t i) { return i % 2 == 0 ? 0.1 : -0.07; },
      [](size_t i) { return 1e-3 * static_cast<double>(i); },
      [&](size_t i) { return 0.1 + 1e-4 * noise[i]; },
      [&](size_t i) { return i % 2 == 0 ? 0.3 : noise[i]; },
      [&](size_t i) { return std::abs(noise[i]) * (i < kCount / 2 ? 1 : -1); },
      [&](size_t i) { return i == 0 ? 1 : 1e-8 * std::abs(noise[i]); },
      [&](size_t i) { return (1 + noise[i] / 4) * (i % 2 == 0 ? 1 : -1); },
      [](size_t i) { return std::sin(1e-4 * static_cast<double>(i)); }};
  for (size_t pattern = 0; pattern < patterns.size(); ++pattern) {
    Numbers terms(kCount);
    for (size_t i = 0; i < kCount; ++i) terms[i] = patterns[pattern](i);
    for (const size_t lanes : {1, 8})
      BOOST_TEST(status_of_sum(terms, lanes) != "fail", "pattern " << pattern << ", " << lanes);
  }
  BOOST_TEST(status_of_sum(Numbers(4096, 1), 1, 1) == "fail");
  Numbers sorted = noise;
  std::ranges::sort(sorted);
  BOOST_TEST(status_of_sum(sorted, 1) != "fail");
  BOOST_TEST(status_of_sum(noise, 1) == "pass");
  BOOST_TEST(status_of_sum(noise, 1, 1) == "fail");
}

BOOST_AUTO_TEST_CASE(a_deep_graph_with_absurd_outputs_fails) {
  constexpr Dim kWidth = 192;
  save("x.npy", {8, kWidth}, normals(8 * kWidth, DType::f32));
  save("w.npy", {kWidth, kWidth}, normals(kWidth * kWidth, DType::f32, 1 / std::sqrt(kWidth)));
  save("y.npy", {8, kWidth}, Numbers(8 * kWidth, 1e6));
  std::vector<std::string> blocks(12);
  for (size_t i = 0; i < blocks.size(); ++i) {
    blocks[i] = fmt::format(
        R"({{"layer": "matmul", "inputs": ["t{0}", {{"shape": [192, 192], "file": "w.npy"}}], "outputs": ["h{0}"]}},
           {{"layer": "gelu", "inputs": ["h{0}"], "outputs": ["g{0}"]}},
           {{"layer": "add", "inputs": ["t{0}", "g{0}"], "outputs": ["t{1}"]}})",
        i, i + 1);
  }
  write("g.json",
        fmt::format(R"({{"inputs": [{{"name": "t0", "shape": [8, 192], "file": "x.npy"}}], "nodes": [{}],
                                 "outputs": [{{"name": "t12", "file": "y.npy"}}]}})",
                    fmt::join(blocks, ",")));
  BOOST_TEST(shell("ulpbench run g.json --backend recorded --json r.json").status == 1);
  BOOST_TEST(result("r.json", 0, "status") == "fail");
}

BOOST_AUTO_TEST_CASE(expected_values_that_are_nearly_all_nan_verify_nothing) {
  write(
      "s.json",
      R"({"layer": "matmul", "inputs": [{"shape": [33, 47], "fill": "special"}, {"shape": [47, 33], "fill": "special"}]})");
  BOOST_TEST(shell("ulpbench run s.json --backend openmp --no-timing --json r.json").status == 1);
  BOOST_TEST(result("r.json", 0, "status") == "inconclusive");
  BOOST_TEST(json("r.json").root().at("results").item(0).at("accuracy").at("verified_bits").number() == 0);
}

BOOST_AUTO_TEST_CASE(a_recorded_output_is_judged_without_the_others_or_said_to_be_unjudged) {
  const Sandbox sandbox;
  sandbox.write(
      "s.json",
      R"({"layer": "top_k", "params": {"k": 1}, "inputs": [{"shape": [2], "values": [1, 4]}], "outputs": [{"values": [9]}, {}]})");
  const Outcome judged = sandbox.shell("ulpbench run s.json --backend recorded --no-save");
  BOOST_TEST((judged.status == 1 && contains(judged.out, "expected 4, actual 9")));
  BOOST_TEST(contains(sandbox.shell("ulpbench run s.json --backend openmp --no-timing --no-save").out,
                      "only --backend recorded judges"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
