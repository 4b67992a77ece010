// Roundings that a kernel may make, and the whole-tensor test.
#include "harness/results/text.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

/// a * b * c, where the first product is a tensor as `between` says, and `more` is for the graph.
std::string two_products(std::string_view between, std::string_view more = R"("fused": "f",)",
                         Dim count = 4096) {
  return fmt::format(
      R"({{{1} "inputs": [{{"name": "a", "shape": [{2}]}}, {{"name": "b", "shape": [{2}]}}, {{"name": "c", "shape": [{2}]}}], "nodes": [
      {{"layer": "mul", "inputs": ["a", "b"], "outputs": [{{"name": "h", {0}}}]}},
      {{"layer": "mul", "inputs": ["h", "c"], "outputs": ["y"]}}], "outputs": ["y"]}})",
      between, more, count);
}

Verdict verdict_with(const std::string& json, const std::function<double(double)>& rounding) {
  const Case test = parse_case(json);
  const ValuesByName inputs = test.input_values(0);
  const auto input = [&](size_t index, Dim at) { return inputs.at(test.inputs()[index]->name)[at]; };
  Values y;
  for (Dim i = 0; i < element_count(test.outputs()[0].shape); ++i)
    y.codes.push_back(
        encode(DType::f32, rounding(static_cast<float>(input(0, i) * input(1, i))) * input(2, i)));
  return test.judge(inputs).judge({y});
}

/// The first letters of the verdicts on a kernel that does not round, and on one that rounds to the type.
std::string verdicts_on_skipping_and_rounding(const std::string& json, DType dtype) {
  return {name_of(verdict_with(json, std::identity()).status)[0],
          name_of(verdict_with(json, std::bind_front(round_to, dtype)).status)[0]};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(narrow_test)

BOOST_AUTO_TEST_CASE(narrow_errors_add_in_squares_and_leave_the_value) {
  const naive::MayRound bf16(naive::Format::of(DType::bf16), std::nullopt);
  const naive::Real a = bf16({3.001});
  const naive::Real b = bf16({4.001});
  BOOST_TEST((a.value == 3.001 && a.wide_error() == 0));
  BOOST_CHECK_CLOSE((a + b).narrow_error(), 5.0 / 256, 0.1);
  BOOST_CHECK_CLOSE((a + b).wide_error(), 7 * 0x1p-24, 0.1);
  BOOST_CHECK_CLOSE(naive::Sum(naive::Bound::typical).add(a).add(-b).total().narrow_error(),
                    5.0 / 256 * std::sqrt(1 + 1.0 / 25), 0.1);
  BOOST_TEST(bf16({3}).error == 0);
}

BOOST_AUTO_TEST_CASE(math_charges_no_operand_that_the_type_holds) {
  const std::string_view one = R"({"layer": "matmul", "math": "bf16", "outputs": [{"dtype": "bf16"}],
      "inputs": [{"shape": [1, 1], "dtype": "bf16", "values": [1]}, {"shape": [1, 1], "dtype": "bf16", "values": [1]}]})";
  BOOST_TEST(name_of(verdict_on(one, {1.03125}).status) == "fail");
  BOOST_TEST(name_of(verdict_on(one, {1}).status) == "pass");
}

BOOST_AUTO_TEST_CASE(only_tf32_may_be_got_by_truncation) {
  const auto status_under = [](std::string_view math) {
    const auto cut = [](const Values& values, Dim at) {
      return decode(DType::f32, values.codes[at] & ~Code{0x1fff});
    };
    return verdict_on(
               fmt::format(
                   R"({{"layer": "matmul", "math": "{}", "inputs": [{{"shape": [64, 64]}}, {{"shape": [64, 64]}}]}})",
                   math),
               [&](const ValuesByName& inputs) {
                 std::vector<double> y(4096);
                 for (Dim i = 0; i < 4096; ++i) {
                   for (Dim k = 0; k < 64; ++k)
                     y[i] += cut(inputs.at("input_0"), i / 64 * 64 + k) *
                             cut(inputs.at("input_1"), k * 64 + i % 64);
                 }
                 return y;
               })
        .status;
  };
  BOOST_TEST((status_under("tf32") == Status::pass && status_under("f16") == Status::fail));
}

BOOST_AUTO_TEST_CASE(a_fused_kernel_may_skip_a_16_bit_rounding_but_no_narrower_one) {
  BOOST_TEST(verdicts_on_skipping_and_rounding(two_products(R"("dtype": "bf16")"), DType::bf16) == "pp");
  BOOST_TEST(verdicts_on_skipping_and_rounding(two_products(R"("dtype": "f16")"), DType::bf16) == "pf");
  BOOST_TEST(verdicts_on_skipping_and_rounding(two_products(R"("dtype": "f32")"), DType::f16) == "pf");
  BOOST_TEST(verdicts_on_skipping_and_rounding(two_products(R"("dtype": "f8_e4m3")"), DType::f8_e4m3) ==
             "fp");
  BOOST_TEST(verdicts_on_skipping_and_rounding(two_products(R"("dtype": "bf16", "round": "must")"),
                                               DType::bf16) == "fp");
  BOOST_TEST(verdicts_on_skipping_and_rounding(two_products(R"("dtype": "bf16")", ""), DType::bf16) == "fp");
  const std::string loose = two_products(R"("dtype": "f8_e4m3", "round": "may")");
  BOOST_TEST(verdicts_on_skipping_and_rounding(loose, DType::f8_e4m3).find('f') == std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_small_fault_in_every_element_fails_as_a_whole) {
  const std::string json = two_products(R"("dtype": "bf16")");
  const Verdict coarse = verdict_with(json, [](double h) {
    return std::nearbyint(h / ulp_at(DType::bf16, h) / 3) * 3 * ulp_at(DType::bf16, h);
  });
  BOOST_TEST((coarse.status == Status::fail && coarse.fault == Fault::precision));
  BOOST_TEST(
      contains(coarse.message, "each element is within its own tolerance, but as a whole the rms error is "));
  BOOST_CHECK_CLOSE(coarse.accuracy->tolerance_used, 1.5, 10);
  BOOST_TEST(contains(verdict_with(json, [](double h) { return h * 0.998; }).message,
                      "too close to zero on average"));
}

BOOST_AUTO_TEST_CASE(neither_a_tail_that_cancels_nor_a_ranking_blunts_the_whole_tensor_test) {
  for (const std::string_view nodes :
       {R"({"layer": "gelu", "inputs": ["x"], "outputs": [{"name": "h", "dtype": "bf16"}]},
                                          {"layer": "mul", "inputs": ["h", {"shape": [64, 64]}], "outputs": [{"name": "y", "dtype": "bf16"}]})",
        R"({"layer": "softmax", "inputs": ["x"], "outputs": [{"name": "h", "dtype": "bf16"}]},
                                          {"layer": "top_k", "params": {"k": 8}, "inputs": ["h"], "outputs": [{"name": "y", "dtype": "bf16"}, "i"]})"}) {
    const std::string json = fmt::format(
        R"({{"fused": "f", "inputs": [{{"name": "x", "shape": [64, 64], "fill": {{"kind": "normal", "std": 3}}}}],
                                              "nodes": [{}], "outputs": ["y"]}})",
        nodes);
    const naive::Array expected = reference_of(json)[0];
    for (const auto& [factor, status] :
         {std::pair{1.0, "pass"}, {expected.size() > 1000 ? 1.004 : 1.01, "fail"}}) {
      std::vector<double> y;
      for (const naive::Real& each : expected.data) y.push_back(each.value * factor);
      BOOST_TEST(name_of(verdict_on(json, y).status) == status);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_few_elements_never_fail_by_the_luck_of_a_draw) {
  for (int seed = 0; seed < 300; ++seed) {
    const std::string json =
        two_products(R"("dtype": "bf16")", fmt::format(R"("fused": "f", "seed": {},)", seed), seed % 3 + 1);
    const Verdict verdict =
        verdict_with(json, [](double h) { return round_to(DType::bf16, h * 1.37) / 1.37; });
    BOOST_TEST(name_of(verdict.status) == "pass", seed << ": " << verdict.message);
  }
}

BOOST_AUTO_TEST_CASE(the_figures_show_headroom_and_bias) {
  const auto accuracy_of = [](double factor) {
    return verdict_on(R"({"layer": "exp", "inputs": [{"shape": [4096]}], "outputs": [{"dtype": "bf16"}]})",
                      [&](const ValuesByName& inputs) {
                        std::vector<double> y(4096);
                        for (Dim i = 0; i < 4096; ++i) y[i] = std::exp(inputs.at("input_0")[i]) * factor;
                        return y;
                      })
        .accuracy.value();
  };
  const Accuracy ideal = accuracy_of(1);
  BOOST_TEST(
      (ideal.tolerance_used > 0.9 && ideal.error_used == 0 && ideal.errors->rms == ideal.errors->ideal_rms));
  // The mean of exp(x) is e^0.5, and its rms e.
  BOOST_CHECK_CLOSE(accuracy_of(0.9).errors->mean, -0.1 * std::exp(-0.5), 15);
  BOOST_CHECK_CLOSE(accuracy_of(0.9).errors->rms, 0.1, 1);
}

BOOST_AUTO_TEST_CASE(pytorchs_16_bit_attention_and_lstm_pass) {
  const Outcome outcome = Sandbox().shell("ulpbench run --backend recorded --strict --no-save " +
                                          shell_word(sample("recorded/pytorch-cpu.json").string()));
  BOOST_TEST((outcome.status == 0 && contains(outcome.out, ": 4 pass")));
}

BOOST_AUTO_TEST_CASE(the_shipped_cases_show_a_wrong_epsilon_and_a_missing_maximum_in_every_type) {
  const Sandbox sandbox;
  for (const auto& [fault, tag] : {std::pair{"epsilon added after the square root", "epsilon"},
                                   {"softmax without the maximum", "maximum"}}) {
    BOOST_TEST(sandbox
                   .shell(fmt::format(
                       "ulpbench_judge run hard-inputs --tag {} --backend '{}' --no-timing --json r.json",
                       tag, fault))
                   .status == 1);
    const Document results = sandbox.json("r.json");
    const Node summary = results.root().at("summary");
    BOOST_TEST(summary.at("fail").integer() == summary.at("cases").integer(), fault);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
