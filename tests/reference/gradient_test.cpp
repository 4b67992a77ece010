// Every gradient against finite differences of the f64 forward formula and against PyTorch's, and ties.
#include "harness/fuzz/random_case.h"
#include "harness/suite/suite.h"
#include "reference/layers/gradients.h"
#include "reference/naive/reference.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

/// Inputs lie on a grid of a quarter of this, so f32 holds every step from them.
constexpr double kDifferenceStep = 0x1p-16;

/// In f32, with the default fills, and small enough to be evaluated hundreds of times.
Case draw_small_case(const Layer& layer, Dice& dice) {
  constexpr Dim kMostElements = 300;
  const auto is_small = [](const Operand* operand) { return element_count(operand->shape) <= kMostElements; };
  Problem problem;
  do {
    problem = draw_case({layer}, dice, DType::f32).problem();
  } while (!std::ranges::all_of(problem.operands(), is_small));

  const Backward& backward = *backward_in(problem);
  if (std::holds_alternative<Attention>(forward_of(layer)) && problem.inputs[Attention::kMask] &&
      !backward.wants(Attention::kMask))
    problem.inputs[Attention::kMask]->dtype = DType::boolean;
  Case test = Case::of(problem);
  for (const Operand* input : test.problem().input_operands()) {
    if (const auto range = test.problem().range_of(*input))
      std::get<Fill>(test.sources.at(input->name)).min = static_cast<double>(range->least);
  }
  return test;
}

ValuesByName on_grid(ValuesByName inputs) {
  constexpr double kGrid = kDifferenceStep / 4;
  for (auto& [name, values] : inputs) {
    for (Dim i = 0; values.dtype == DType::f32 && i < values.size(); ++i)
      values.codes[i] = encode(DType::f32, std::round(values[i] / kGrid) * kGrid);
  }
  return inputs;
}

struct Derivative {
  double value = 0;
  double tolerance = 0;
  bool is_near_kink = false;
};

/// The sum of each forward result times its given gradient. A backward pass gives its derivatives.
class WeightedResults {
 public:
  WeightedResults(const Problem& backward, ValuesByName inputs)
      : forward_(forward_problem(backward)), inputs_(std::move(inputs)) {
    const Shapes shapes = infer_shapes(forward_.layer, forward_.input_shapes());
    for (const std::optional<Operand>& given : Gradients::in(backward).of_outputs) {
      if (const size_t output = weights_.size(); given && output > 0) {
        while (forward_.outputs.size() <= output)
          forward_.outputs.push_back({{.shape = shapes[forward_.outputs.size()]}});
      }
      weights_.push_back(given ? inputs_.at(given->name) : Values{});
    }
    results_ = naive::compute_reference(forward_, inputs_);
  }

  [[nodiscard]] bool has_nan() const {
    return std::ranges::any_of(results_[0].data, [](naive::Real y) { return std::isnan(y.value); });
  }

  /// By a central difference of the fourth order.
  Derivative derivative(const std::string& input, Dim position) {
    constexpr double kShareOfTerms = 1e-8;
    constexpr double kForwardError = 1e-14;
    const std::array changes = {change(input, position, -2), change(input, position, -1),
                                change(input, position, 1), change(input, position, 2)};
    const auto& [far_left, left, right, far_right] = changes;
    const double slope = 8 * (right.sum - left.sum) - (far_right.sum - far_left.sum);
    const double tolerance = kShareOfTerms * right.size + kForwardError * right.size_of_results;
    // The fourth difference of a smooth function is far below that.
    const double roughness = far_left.sum + far_right.sum - 4 * (left.sum + right.sum);
    return {slope / (12 * kDifferenceStep), tolerance / kDifferenceStep,
            !(std::abs(roughness) <= 8 * tolerance)};
  }

 private:
  struct Change {
    double sum = 0;
    double size = 0;
    double size_of_results = 1;
  };

  Change change(const std::string& input, Dim position, int steps) {
    Code& code = inputs_.at(input).codes[position];
    const Code original = code;
    code = encode(DType::f32, decode(DType::f32, code) + steps * kDifferenceStep);
    const naive::Arrays moved = naive::compute_reference(forward_, inputs_);
    code = original;

    Change total;
    for (size_t output = 0; output < moved.size(); ++output) {
      for (Dim i = 0, count = weights_[output].size(); i < count; ++i) {
        const double before = results_[output][i].value;
        const double after = moved[output][i].value;
        // As a window that lies in the padding does, a result may stay infinite or NaN.
        if (after == before || (std::isnan(after) && std::isnan(before))) continue;
        const double weight = weights_[output][i];
        total.sum += weight * (after - before);
        total.size += std::abs(weight * (after - before));
        total.size_of_results += std::abs(weight) * (1 + std::abs(before));
      }
    }
    return total;
  }

  Problem forward_;
  ValuesByName inputs_;
  std::vector<Values> weights_;  ///< Empty for an output that is given no gradient.
  naive::Arrays results_;
};

struct GradientTally {
  Dim elements = 0;
  Dim skipped = 0;
  /// By port, the elements at which a gradient that is off by a millionth would have failed.
  std::map<size_t, Dim> sharp;
};

void compare_with_differences(const Case& test, Dice& dice, GradientTally& tally) {
  constexpr Dim kElementsOfEach = 8;
  const Problem& problem = test.problem();
  const ValuesByName inputs = on_grid(test.input_values(dice.below(INT32_MAX)));
  const naive::Arrays gradients = naive::compute_reference(problem, inputs);
  WeightedResults forward(problem, inputs);
  const size_t last_port = signature_of(forward_of(problem.layer)).inputs.size() - 1;
  for (size_t output = 0; output < problem.outputs.size(); ++output) {
    const size_t index = backward_in(problem)->wanted()[output];
    const Operand& input = problem.input(index);
    BOOST_REQUIRE(gradients.at(output).shape == input.shape);
    Dims positions = dice.order(element_count(input.shape));
    positions.resize(std::min(std::ssize(positions), kElementsOfEach));
    for (const Dim position : positions) {
      const Derivative wanted = forward.derivative(input.name, position);
      const double gradient = gradients[output][position].value;
      ++tally.elements;
      if (wanted.is_near_kink || (std::isnan(gradient) && forward.has_nan())) {
        ++tally.skipped;
      } else if (!(std::abs(gradient - wanted.value) <= wanted.tolerance)) {
        BOOST_ERROR(fmt::format("element {} of {} {} has the gradient {}, but differences give {} within {}",
                                position, input.name, input.shape, gradient, wanted.value, wanted.tolerance));
        break;
      } else if (wanted.tolerance < 1e-6 * std::abs(gradient)) {
        ++tally.sharp[std::min(index, last_port)];
      }
    }
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(gradient_test)

BOOST_AUTO_TEST_CASE(every_gradient_agrees_with_finite_differences) {
  BOOST_REQUIRE(!backward_layers().empty());
  for (const Layer& layer : backward_layers()) {
    const Signature forward = signature_of(forward_of(layer));
    const Dim cases = forward.family == Family::elementwise ? 16 : 48;
    GradientTally tally;
    for (Dim draw = 0; draw < cases; ++draw) {
      Dice dice(0, draw);
      BOOST_TEST_CONTEXT(name_of(layer) << ", draw " << draw) {
        compare_with_differences(draw_small_case(layer, dice), dice, tally);
      }
    }
    BOOST_TEST_MESSAGE(name_of(layer) << ": " << tally.skipped << " of " << tally.elements << " skipped");
    BOOST_TEST_CONTEXT(name_of(layer)) {
      BOOST_TEST(tally.skipped * 25 <= tally.elements);
      for (size_t port = 0; port < forward.inputs.size(); ++port) {
        if (forward.inputs[port].has_gradient())
          BOOST_TEST(tally.sharp[port] >= 10, "too few sharp checks of " << forward.inputs[port].name);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(pytorchs_gradients_pass_and_each_fails_when_slightly_too_large) {
  for (const Case& test : load_cases({.suites = {sample("recorded/pytorch-gradients.json").string()}})) {
    const ValuesByName inputs = test.input_values(0);
    Judge judge = test.judge(inputs);
    std::vector<Values> recorded;
    for (const Operand& output : test.outputs()) recorded.push_back(test.values_of(output, 0));
    const Verdict verdict = judge.judge(recorded);
    BOOST_TEST((verdict.status == Status::pass), test.name << ": " << verdict.message);

    for (size_t output = 0; output < recorded.size(); ++output) {
      std::vector<Values> scaled = recorded;
      const DType dtype = scaled[output].dtype;
      for (Code& code : scaled[output].codes)
        code = encode(dtype, decode(dtype, code) * (dtype == DType::f32 ? 1.001 : 1.05));
      const Verdict failure = judge.judge(scaled);
      BOOST_TEST_REQUIRE((failure.status == Status::fail), test.name << ", output " << output);
      BOOST_CHECK_NO_THROW(judge.diagnose(failure, scaled));
    }
  }
}

BOOST_AUTO_TEST_CASE(an_element_that_ties_in_top_k_gets_no_more_than_one_ranks_gradient) {
  const auto passes = [](int last, const std::vector<double>& dx) {
    return verdict_on(fmt::format(R"({{"layer": "top_k", "params": {{"k": 2}},
        "inputs": [{{"shape": [3], "values": [2, 2, {}]}}],
        "backward": {{"output_gradients": [{{"values": [1, 3]}}]}}}})",
                                  last),
                      dx)
               .status == Status::pass;
  };
  BOOST_TEST((passes(0, {1, 3, 0}) && passes(0, {3, 1, 0}) && passes(0, {2, 2, 0})));
  BOOST_TEST((passes(2, {0, 1, 3}) && passes(2, {3, 0, 1})));
  BOOST_TEST((!passes(0, {4, 0, 0}) && !passes(0, {3, 3, 0}) && !passes(2, {4, 0, 0})));
}

BOOST_AUTO_TEST_CASE(a_large_tie_in_a_narrow_type_still_keeps_its_sum) {
  constexpr int kCount = 4096;
  const auto passes = [&](double each) {
    return verdict_on(R"({"layer": "global_max_pool",
        "inputs": [{"shape": [1, 1, 4096], "fill": {"kind": "constant", "value": 0}}],
        "backward": {"output_gradients": [{"values": [3]}], "input_gradients": [{"dtype": "bf16"}]}})",
                      std::vector(kCount, each / kCount))
               .status == Status::pass;
  };
  BOOST_TEST(passes(3));
  BOOST_TEST((!passes(0) && !passes(6) && !passes(3.1)));
}

BOOST_AUTO_TEST_CASE(a_norms_folded_factor_may_be_flushed_and_no_more) {
  const auto passes = [](double scale, double dx) {
    return verdict_on(fmt::format(R"({{"layer": "batch_norm", "params": {{"epsilon": 0}},
        "inputs": [{{"shape": [1, 1], "values": [1]}}, {{"shape": [1], "values": [{}]}}, {{"shape": [1]}},
                   {{"shape": [1]}}, {{"shape": [1], "values": [1e20]}}],
        "backward": {{"output_gradients": [{{"values": [1e30]}}], "input_gradients": [{{}}]}}}})",
                                  scale),
                      {dx})
               .status != Status::fail;
  };
  BOOST_TEST((passes(1e-30, 1e-10) && passes(1e-30, 0)));
  BOOST_TEST((passes(1e-20, 1) && !passes(1e-20, 0)));
}

BOOST_AUTO_TEST_CASE(a_kink_inside_a_composition_may_take_either_slope) {
  const auto passes = [](double dx) {
    return !verdict_on(R"({"layer": "recurrent", "params": {"cell": "relu"},
        "inputs": [{"shape": [1, 1, 1], "values": [0]}, {"shape": [1, 1, 1, 1, 1], "values": [2]}, {"shape": [1, 1, 1, 1, 1]}],
        "backward": {"output_gradients": [{"values": [3]}], "input_gradients": [{}]}})",
                       std::vector{dx})
                .fault;
  };
  BOOST_TEST((passes(0) && passes(6) && !passes(6.1) && !passes(-0.1)));
}

BOOST_AUTO_TEST_CASE(a_16_bit_cell_may_round_its_gate_and_that_gates_gradient) {
  // dW = x dy (1 - tanh(w x)^2), where x w = 0.5.
  const auto passes = [](const char* dtype, double dw) {
    return !verdict_on(
                fmt::format(
                    R"({{"layer": "recurrent", "backward": {{"output_gradients": [{{"values": [3]}}], "input_gradients": [null, {{}}]}},
        "inputs": [{{"shape": [1, 1, 1], "dtype": "{}", "values": [1]}}, {{"shape": [1, 1, 1, 1, 1], "values": [0.5]}}, {{"shape": [1, 1, 1, 1, 1]}}]}})",
                    dtype),
                std::vector{dw})
                .fault;
  };
  const auto stored = [](double value) { return decode(DType::bf16, encode(DType::bf16, value)); };
  const double exact = 3 * (1 - std::pow(std::tanh(0.5), 2));
  const double rounded = stored(3 * (1 - std::pow(stored(std::tanh(0.5)), 2)));
  BOOST_TEST((passes("bf16", exact) && passes("bf16", rounded) && !passes("bf16", 1.03 * exact)));
  BOOST_TEST((passes("f32", exact) && !passes("f32", exact * 1.0001)));
}

BOOST_AUTO_TEST_CASE(a_kink_loosens_only_what_it_reaches) {
  // The first of two items is all 0 or not. With zeros it is at the kink, but adds nothing to the weights.
  const auto gradients = [](double first_item) {
    std::vector<double> x;
    for (int i = 0; i < 8 * 2 * 16; ++i) x.push_back(std::sin(i) * (i / 16 % 2 == 0 ? first_item : 1));
    return reference_of(fmt::format(R"({{"layer": "recurrent", "params": {{"cell": "relu"}}, "backward": {{}},
        "inputs": [{{"shape": [8, 2, 16], "values": [{}]}}, {{"shape": [1, 1, 16, 1, 16]}}, {{"shape": [1, 1, 16, 1, 16]}}]}})",
                                    fmt::join(x, ",")));
  };
  const naive::Arrays plain = gradients(1);
  const naive::Arrays padded = gradients(0);
  for (Dim i = 16; i < 32; ++i) BOOST_TEST(padded[0][i].error == plain[0][i].error);
  BOOST_TEST(padded[0][0].error > 1e-3);
  const auto largest_error = [](const naive::Array& array) {
    return std::ranges::max(array.data, {}, &naive::Real::error).error;
  };
  for (const size_t weights : {1, 2})
    BOOST_TEST(largest_error(padded[weights]) < 2 * largest_error(plain[weights]));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
