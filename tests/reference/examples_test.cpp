// Every reference kernel against answers worked out on paper, or taken from tables of the function.
#include <algorithm>
#include <cmath>
#include <set>

#include "tests/support.h"

namespace ulpbench::testing {
namespace {

/// A tensor with literal values.
std::string t(const Shape& shape, const std::vector<double>& values, std::string_view more = "") {
  return fmt::format(R"({{"shape": {}, "values": ["{}"]{}{}}})", shape, fmt::join(values, R"(", ")"),
                     more.empty() ? "" : ", ", more);
}
std::string t(const std::vector<double>& values) { return t({std::ssize(values)}, values); }

/// One channel of one image.
std::string line(const std::vector<double>& values) { return t({1, 1, std::ssize(values)}, values); }

struct Example {
  std::string_view layer;
  std::string_view params;
  std::vector<std::string> inputs;
  std::vector<double> expected;  ///< All the outputs, one after the other.
  std::string more;
};
using Examples = std::vector<Example>;

const double kLn2 = std::log(2.0);
const double kLn3 = std::log(3.0);
constexpr double kInf = naive::kInfinity;

// With weights 1 and 10, the digits of each result name the inputs that it read.
Examples convolutions() {
  const std::vector<std::string> digits = {line({1, 2, 3, 4}), line({1, 10})};
  const std::vector<std::string> spread = {line({1, 2}), line({1, 10, 100})};
  return {
      {"conv", "", digits, {21, 32, 43}},
      {"conv", R"("strides": [2])", digits, {21, 43}},
      {"conv", R"("dilations": [2])", digits, {31, 42}},
      {"conv", R"("pads": [1, 0])", digits, {10, 21, 32, 43}},
      {"conv", R"("pads": [0, 3], "strides": [3])", digits, {21, 4}},
      {"conv", R"("auto_pad": "SAME_UPPER")", digits, {21, 32, 43, 4}},
      {"conv", R"("auto_pad": "SAME_LOWER")", digits, {10, 21, 32, 43}},
      {"conv", "", {t({1, 2, 1}, {1, 2}), t({2, 2, 1}, {1, 10, 100, 1000}), t({0.5, 0.25})}, {21.5, 2100.25}},
      {"conv",
       R"("group": 2)",
       {t({2, 2, 1}, {1, 2, 3, 4}), t({4, 1, 1}, {1, 10, 100, 1000})},
       {1, 10, 200, 2000, 3, 30, 400, 4000}},
      {"conv",
       R"("pads": [1, 0, 0, 0])",
       {t({1, 1, 2, 3}, {1, 2, 3, 4, 5, 6}), t({1, 1, 2, 2}, {1, 10, 100, 1000})},
       {2100, 3200, 5421, 6532}},
      {"conv", "", {t({1, 1, 2, 1, 2}, {1, 2, 3, 4}), t({1, 1, 2, 1, 1}, {1, 10})}, {31, 42}},
      {"conv",
       R"("pads": [1, 0])",
       {t({1, 1, 2}, {11, 12}, R"("dtype": "u8", "quant": {"scale": 2, "zero_point": 10})"),
        t({2, 1, 2}, {1, 10, 1, 10},
          R"("dtype": "s8", "quant": {"scale": {"shape": [2, 1, 1], "values": [1, 3]}})")},
       {20, 42, 60, 126}},
      {"conv",
       R"("group": 2)",
       {t({1, 4, 1}, {1, 1, 1, 1},
          R"("dtype": "s8", "quant": {"block": [1, 3, 1], "scale": {"values": [1, 10]}})"),
        t({2, 2, 1}, {1, 1, 1, 1}, R"("dtype": "s8")")},
       {2, 11}},
      {"conv_transpose", "", spread, {1, 12, 120, 200}},
      {"conv_transpose", R"("strides": [2])", spread, {1, 10, 102, 20, 200}},
      {"conv_transpose", R"("dilations": [2], "pads": [1, 2])", spread, {2, 10, 20}},
      {"conv_transpose", R"("strides": [2], "output_padding": [1])", spread, {1, 10, 102, 20, 200, 0}},
      {"conv_transpose", R"("strides": [2], "auto_pad": "SAME_UPPER")", spread, {1, 10, 102, 20}},
      {"conv_transpose", R"("strides": [2], "output_shape": [4])", spread, {10, 102, 20, 200}},
      {"conv_transpose",
       "",
       {t({1, 2, 1}, {1, 2}), t({2, 2, 1}, {1, 10, 100, 1000}), t({0.5, 0.25})},
       {201.5, 2010.25}},
      {"conv_transpose",
       R"("group": 2)",
       {t({1, 2, 1}, {1, 2}), t({2, 2, 1}, {1, 10, 100, 1000})},
       {1, 10, 200, 2000}},
  };
}

Examples products() {
  const std::string a = t({2, 2}, {1, 2, 3, 4});
  const std::string b = t({2, 2}, {1, 100, 10, 1000});
  return {
      {"matmul", "", {a, b}, {21, 2100, 43, 4300}},
      {"matmul", "", {a, t({1, 10}), t({0.5, 0.25})}, {21.5, 43.25}},
      {"matmul", "", {t({1, 10}), a}, {31, 42}},
      {"matmul", "", {t({2, 1, 1, 1}, {1, 2}), t({2, 1, 1}, {10, 100})}, {10, 100, 20, 200}},
      {"matmul",
       "",
       {t({1, 10, 100, 1000}),
        t({4}, {9, 10, 5, 6}, R"("dtype": "u4", "quant": {"scale": {"shape": [2], "values": [1, 2]},
                                                  "zero_point": {"shape": [2], "values": [8, 3]}})")},
       {6421}},
      {"matmul",
       "",
       {a, b},
       {0, 1025, 0, 8500},
       R"(, "post_ops": [{"layer": "sub", "input": {"shape": [], "values": [50]}}, {"layer": "relu"},
                         {"layer": "mul", "input": {"shape": [2, 1], "values": [0.5, 2]}}])"},
      {"gemm", R"("transA": 1)", {a, b}, {31, 3100, 42, 4200}},
      {"gemm", R"("transB": 1, "alpha": 2, "beta": 0.5)", {a, b, t({1, 3})}, {402.5, 4021.5, 806.5, 8061.5}},
  };
}

Examples pools_and_reductions() {
  const std::vector<std::string> x = {line({1, 5, 3, -2, 8})};
  const std::vector<std::string> matrix = {t({2, 2}, {3, 4, -5, 12})};
  return {
      {"max_pool", R"("kernel_shape": [2], "strides": [2])", x, {5, 3}},
      {"max_pool", R"("kernel_shape": [2], "strides": [2], "ceil_mode": 1)", x, {5, 3, 8}},
      {"max_pool", R"("kernel_shape": [2], "dilations": [3])", x, {1, 8}},
      {"max_pool", R"("kernel_shape": [2], "pads": [1, 1])", {line({-3})}, {-3, -3}},
      {"max_pool", R"("kernel_shape": [1], "strides": [2], "ceil_mode": 1)", {line({1, 2})}, {1}},
      {"average_pool", R"("kernel_shape": [2], "strides": [2], "pads": [1, 0])", x, {1, 4, 3}},
      {"average_pool",
       R"("kernel_shape": [2], "strides": [2], "pads": [1, 0], "count_include_pad": 1)",
       x,
       {0.5, 4, 3}},
      {"average_pool",
       R"("kernel_shape": [2], "strides": [2], "ceil_mode": 1, "count_include_pad": 1)",
       x,
       {3, 0.5, 8}},
      {"global_max_pool", "", {t({1, 2, 2}, {1, 2, -4, -3})}, {2, -3}},
      {"global_average_pool", "", x, {3}},
      {"reduce_sum", "", matrix, {14}},
      {"reduce_sum", R"("axes": [0])", matrix, {-2, 16}},
      {"reduce_sum", R"("noop_with_empty_axes": 1)", matrix, {3, 4, -5, 12}},
      {"reduce_sum", R"("axes": [2, 0])", {t({2, 2, 2}, {1, 2, 4, 8, 16, 32, 64, 128})}, {51, 204}},
      {"reduce_mean", R"("axes": [-1], "keepdims": 0)", matrix, {3.5, 3.5}},
      {"reduce_max", R"("axes": [0])", matrix, {3, 12}},
      {"reduce_min", R"("axes": [1])", matrix, {3, -5}},
      {"reduce_l2", R"("axes": [1])", matrix, {5, 13}},
      {"reduce_prod", R"("axes": [1])", matrix, {12, -60}},
      {"reduce_l1", R"("axes": [1])", matrix, {7, 17}},
      {"reduce_lp", R"("epsilon": 11)", {t({3, -4})}, {6}},
      {"reduce_lp", R"("p": 3, "root": false)", {t({1, -2})}, {9}},
      {"reduce_lp",
       R"("p": 1, "axes": [1], "epsilon": 2, "epsilon_is_floor": true)",
       {t({2, 1}, {1, -3})},
       {2, 3}},
      {"reduce_sum_square", R"("axes": [1])", matrix, {25, 169}},
      {"reduce_log_sum", "", {t({1, 2})}, {kLn3}},
      {"reduce_log_sum_exp",
       R"("axes": [1])",
       {t({3, 2}, {0, kLn2, 1000, 1000, -kInf, -kInf})},
       {kLn3, 1000 + kLn2, -kInf}},
  };
}

Examples normalizations() {
  const std::string channels = t({1, 2, 2}, {1, 7, 10, 16});
  return {
      {"softmax", "", {t({0, kLn3, -kInf})}, {0.25, 0.75, 0}},
      {"softmax", R"("axis": 0)", {t({2, 2}, {1000, 0, 1000, kLn3})}, {0.5, 0.25, 0.5, 0.75}},
      {"log_softmax", "", {t({0, kLn3})}, {-2 * kLn2, kLn3 - 2 * kLn2}},
      // The variance is 9, so the deviation is 5 with this epsilon.
      {"layer_norm",
       R"("epsilon": 16)",
       {channels, t({5, 10}), t({1, 2})},
       {-2, 8, -2, 8, 4, 13, 0.2, 0.2},
       R"(, "outputs": [{}, {}, {}])"},
      {"layer_norm", R"("axis": 0, "epsilon": 0)", {t({2, 2}, {1, 1, 3, 3}), t({1})}, {-1, -1, 1, 1}},
      {"rms_norm", R"("epsilon": 0)", {t({1, 7}), t({5, 10})}, {1, 14}},
      {"instance_norm", R"("epsilon": 16)", {channels, t({5, 10}), t({1, 2})}, {-2, 4, -4, 8}},
      {"group_norm",
       R"("num_groups": 2, "epsilon": 16)",
       {t({1, 4}, {1, 7, 10, 16}), t({5, 10, 15, 20}), t({0, 0, 0, 1})},
       {-3, 6, -9, 13}},
      {"batch_norm",
       R"("epsilon": 1)",
       {channels, t({2, 3}), t({100, 200}), t({1, 10}), t({3, 8})},
       {100, 106, 200, 206}},
      {"lrn",
       R"("size": 3, "alpha": 3, "beta": 0.5, "bias": 0)",
       {t({1, 3}, {3, 4, 12})},
       {0.6, 4.0 / 13, 12 / std::sqrt(160)}},
      {"lrn",
       R"("size": 3, "alpha": 9, "beta": 1, "within_channel": true)",
       {t({1, 1, 1, 3}, {1, 2, 3})},
       {1.0 / 6, 2.0 / 15, 3.0 / 14}},
      {"lrn", R"("size": 2, "alpha": 2, "beta": 1)", {t({1, 2}, {1, 2})}, {1.0 / 6, 2.0 / 5}},
  };
}

Examples elementwise() {
  const std::vector<std::string> x = {t({-1, 2})};
  const std::vector<std::string> pair = {t({2, 1}, {-4, 9}), t({2, 3})};
  const std::vector<std::string> halves = {t({-1.5, 0.5, 2.5})};
  const std::vector<std::string> unusual = {t({-kInf, kInf, std::nan(""), 1})};
  const std::vector<std::string> around_two = {t({1, 2, 3, std::nan("")}), t({2})};
  const std::vector<std::string> truths = {t({0, 0, 1, 1}), t({0, 1, 0, 1})};
  return {
      {"relu", "", x, {0, 2}},
      {"leaky_relu", "", x, {-0.01, 2}},
      {"elu", R"("alpha": 3)", {t({-kLn2, 2})}, {-1.5, 2}},
      {"gelu", "", x, {-0.158655254, 1.954499736}},
      {"gelu", R"("approximate": "tanh")", x, {-0.158808009, 1.954597694}},
      {"tanh", "", {t({kLn2, -kInf})}, {0.6, -1}},
      {"sigmoid", "", {t({kLn3, -kLn3})}, {0.75, 0.25}},
      {"swish", R"("alpha": 2)", {t({kLn3})}, {0.9 * kLn3}},
      {"mish", "", {t({kLn2})}, {0.8 * kLn2}},
      {"softplus", "", {t({kLn2, -20, 1000})}, {kLn3, 2.061153620e-9, 1000}},
      {"hard_sigmoid", "", {t({-3, 1, 3})}, {0, 0.7, 1}},
      {"softplus", R"("alpha": -2)", {t({-kLn2 / 2})}, {-kLn3 / 2}},
      {"hard_swish", R"("alpha": -2, "beta": 3)", {t({0.5, 1.25, 2})}, {0.5, 0.625, 0}},
      {"square", "", {t({-3})}, {9}},
      {"affine", R"("alpha": 2, "beta": -1)", {t({4})}, {7}},
      {"power", R"("alpha": 3, "beta": 1.5)", {t({4})}, {24}},
      {"hard_swish", "", {t({-4, 1.5, 4})}, {0, 1.125, 4}},
      {"clip", R"("min": 0, "max": 1.5)", x, {0, 1.5}},
      {"clip", R"("min": 5, "max": 1)", x, {1, 1}},
      {"abs", "", x, {1, 2}},
      {"neg", "", x, {1, -2}},
      {"sqrt", "", {t({2.25, 0})}, {1.5, 0}},
      {"exp", "", {t({1, -kInf})}, {2.718281828, 0}},
      {"log", "", {t({10, 0})}, {2.302585093, -kInf}},
      {"erf", "", x, {-0.842700793, 0.995322265}},
      {"add", "", pair, {-2, -1, 11, 12}},
      {"sub", "", pair, {-6, -7, 7, 6}},
      {"mul", "", pair, {-8, -12, 18, 27}},
      {"div", "", pair, {-2, -4.0 / 3, 4.5, 3}},
      {"pow", "", pair, {16, -64, 81, 729}},
      {"min", "", pair, {-4, -4, 2, 3}},
      {"max", "", {t({1, 5}), t({2, 2}), t({3, 0})}, {3, 5}},
      {"prelu", "", {t({2, 2}, {-1, -2, 3, -4}), t({10, 100})}, {-10, -200, 3, -400}},
      {"reciprocal", "", x, {-1, 0.5}},
      {"rsqrt", "", {t({4, 0})}, {0.5, kInf}},
      {"sin", "", x, {-0.841470985, 0.909297427}},
      {"cos", "", x, {0.540302306, -0.416146837}},
      {"floor", "", halves, {-2, 0, 2}},
      {"ceil", "", halves, {-1, 1, 3}},
      {"round", "", halves, {-2, 0, 2}},
      {"trunc", "", halves, {-1, 0, 2}},
      {"sign", "", {t({-3, 0, 0.5})}, {-1, 0, 1}},
      {"is_nan", "", unusual, {0, 0, 1, 0}},
      {"is_inf", "", unusual, {1, 1, 0, 0}},
      {"is_inf", R"("detect_negative": 0)", unusual, {0, 1, 0, 0}},
      {"mod", "", {t({7, -7, 7, -7}), t({3, 3, -3, -3})}, {1, 2, -2, -1}},
      {"mod", R"("fmod": 1)", {t({7, -7, 7, -7}), t({3, 3, -3, -3})}, {1, -1, 1, -1}},
      {"equal", "", around_two, {0, 1, 0, 0}},
      {"less", "", around_two, {1, 0, 0, 0}},
      {"less_or_equal", "", around_two, {1, 1, 0, 0}},
      {"greater", "", around_two, {0, 0, 1, 0}},
      {"not_equal", "", {t({1, 2, NAN}), t({2})}, {1, 0, 1}},
      {"greater_or_equal", "", around_two, {0, 1, 1, 0}},
      {"not", "", {truths[0]}, {1, 1, 0, 0}},
      {"and", "", truths, {0, 0, 0, 1}},
      {"or", "", truths, {0, 1, 1, 1}},
      {"xor", "", truths, {0, 1, 1, 0}},
      {"where", "", {t({2, 1}, {1, 0}), t({3, 4}), t({9})}, {3, 4, 9, 9}},
  };
}

Examples movements() {
  const std::vector<std::string> x = {t({1, 2, 3})};
  const std::vector<std::string> matrix = {t({2, 3}, {1, 2, 3, 4, 5, 6})};
  const std::vector<std::string> ramp = {t({0, 8})};
  return {
      {"reorder",
       "",
       {t({2}, {3, 5}, R"("dtype": "u8", "quant": {"scale": 6, "zero_point": 1})")},
       {13, 16},
       R"(, "outputs": [{"quant": {"scale": 4, "zero_point": 10}}])"},
      {"pad", R"("pads": [1, 2], "constant_value": 9)", x, {9, 1, 2, 3, 9, 9}},
      {"pad", R"("pads": [2, 1], "mode": "edge")", x, {1, 1, 1, 2, 3, 3}},
      {"pad", R"("pads": [2, 3], "mode": "reflect")", x, {3, 2, 1, 2, 3, 2, 1, 2}},
      {"pad", R"("pads": [4, 1], "mode": "wrap")", x, {3, 1, 2, 3, 1, 2, 3, 1}},
      {"pad", R"("pads": [-1, 1], "axes": [1])", matrix, {2, 3, 0, 5, 6, 0}},
      {"transpose", "", matrix, {1, 4, 2, 5, 3, 6}},
      {"transpose",
       R"("perm": [1, 2, 0])",
       {t({2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8})},
       {1, 5, 2, 6, 3, 7, 4, 8}},
      {"expand", R"("shape": [2, 1])", x, {1, 2, 3, 1, 2, 3}},
      {"concat", R"("axis": -1)", {matrix[0], t({2, 1}, {7, 8})}, {1, 2, 3, 7, 4, 5, 6, 8}},
      {"slice", R"("starts": [1, 1], "ends": [99, -1])", matrix, {5}},
      {"slice", R"("starts": [-1], "ends": [-99], "axes": [1], "steps": [-2])", matrix, {3, 1, 6, 4}},
      {"reshape", R"("shape": [-1, 0, 1])", matrix, {1, 2, 3, 4, 5, 6}},
      {"resize", R"("scales": [2])", ramp, {0, 0, 8, 8}},
      {"resize", R"("sizes": [2], "nearest_mode": "ceil")", x, {2, 3}},
      {"resize", R"("sizes": [4], "mode": "linear")", ramp, {0, 2, 6, 8}},
      {"resize",
       R"("sizes": [5], "mode": "linear", "coordinate_transformation_mode": "align_corners")",
       ramp,
       {0, 2, 4, 6, 8}},
      {"resize",
       R"("sizes": [4], "mode": "linear", "coordinate_transformation_mode": "asymmetric")",
       ramp,
       {0, 4, 8, 8}},
      {"resize",
       R"("sizes": [1], "mode": "linear", "coordinate_transformation_mode": "pytorch_half_pixel")",
       x,
       {1}},
      {"resize",
       R"("scales": [0.5], "mode": "linear", "coordinate_transformation_mode": "half_pixel_symmetric")",
       x,
       {2}},
      {"resize",
       R"("scales": [0.625], "mode": "linear", "coordinate_transformation_mode": "align_corners")",
       {t({1, 2, 3, 4})},
       {1, 3}},
      {"resize", R"("sizes": [1, 1], "mode": "linear")", {t({2, 2}, {0, 4, 8, 16})}, {7}},
  };
}

Examples with_indices() {
  const std::string matrix = t({2, 3}, {1, 2, 3, 4, 5, 6});
  const std::vector<std::string> tied = {t({3, 7, 1, 7, 1})};
  const std::vector<std::string> updates = {t({1, 2, 3}), t({0, -1, 0}), t({10, 20, 30})};
  const std::vector<std::string> powers = {t({1, 10, 100})};
  const std::string quarter_turn = t({1, 1, 2}, {0, 1});
  const std::string no_turn = t({1, 1, 2}, {1, 0});
  const std::string head = t({1, 1, 1, 4}, {1, 2, 3, 4});
  // The classes' probabilities are 1/4 and 3/4.
  const std::string scores = t({3, 2}, {0, kLn3, 0, kLn3, 0, kLn3});
  const double likely = 2 * kLn2 - kLn3;
  return {
      {"cast", "", {t({-1.9, 2.9})}, {-1, 2}, R"(, "outputs": [{"dtype": "s8"}])"},
      {"cast", "", {t({2}, {-1, 300}, R"("dtype": "s64")")}, {255, 44}, R"(, "outputs": [{"dtype": "u8"}])"},
      {"cast", "", {t({-0.25, 0})}, {1, 0}, R"(, "outputs": [{"dtype": "bool"}])"},
      {"tile", R"("repeats": [2, 2])", {t({1, 2}, {1, 2})}, {1, 2, 1, 2, 1, 2, 1, 2}},
      {"shuffle", R"("axis": 0, "group_size": 3)", {t({1, 2, 3, 4, 5, 6})}, {1, 4, 2, 5, 3, 6}},
      {"trilu", R"("k": 1)", {matrix}, {0, 2, 3, 0, 0, 6}},
      {"trilu", R"("upper": 0)", {matrix}, {1, 0, 0, 4, 5, 0}},
      {"gather", "", {matrix, t({-1, 0})}, {4, 5, 6, 1, 2, 3}},
      {"gather", R"("axis": 1)", {matrix, t({2, 1}, {2, 0})}, {3, 1, 6, 4}},
      {"gather_elements", R"("axis": 1)", {matrix, t({2, 2}, {2, 0, -2, 1})}, {3, 1, 5, 5}},
      {"gather_nd", "", {matrix, t({2, 2}, {1, 0, 0, -1})}, {4, 3}},
      {"gather_nd", R"("batch_dims": 1)", {matrix, t({2, 1}, {2, 0})}, {3, 4}},
      {"scatter_elements", "", updates, {30, 2, 20}},
      {"scatter_elements", R"("reduction": "add")", updates, {41, 2, 23}},
      {"scatter_elements", R"("reduction": "mul")", updates, {300, 2, 60}},
      {"arg_max", "", tied, {1}},
      {"arg_min", R"("select_last_index": 1)", tied, {4}},
      {"top_k", R"("k": 3)", tied, {7, 7, 3, 1, 3, 0}},
      {"top_k", R"("k": 1, "axis": 0, "largest": 0)", {matrix}, {1, 2, 3, 0, 0, 0}},
      {"cum_sum", R"("axis": 0)", powers, {1, 11, 111}},
      {"cum_sum", R"("axis": 0, "exclusive": 1, "reverse": 1)", powers, {110, 100, 0}},
      {"grouped_matmul",
       "",
       {t({2, 2}, {1, 2, 3, 4}), t({2, 2, 1}, {1, 10, 100, 1000}), t({1, 0}), t({2, 1}, {0.5, 0.25})},
       {2100.25, 43.5}},
      // The second pair takes a quarter turn.
      {"rotary_embedding", "", {head, no_turn, quarter_turn}, {1, -4, 3, 2}},
      {"rotary_embedding", R"("interleaved": 1)", {head, no_turn, quarter_turn}, {1, 2, -4, 3}},
      {"rotary_embedding",
       R"("rotary_embedding_dim": 2)",
       {head, t({2, 1}, {1, 0}), t({2, 1}, {0, 1}), t({1, 1}, {1})},
       {-2, 1, 3, 4}},
      {"cross_entropy",
       R"("reduction": "none", "ignore_index": -1)",
       {scores, t({0, 1, -1})},
       {2 * kLn2, likely, 0}},
      {"cross_entropy",
       R"("ignore_index": -1)",
       {scores, t({0, 1, -1}), t({1, 3})},
       {(2 * kLn2 + 3 * likely) / 4}},
      {"reorder",
       "",
       {t({3}, {0.5, 6, -1.5},
          R"("dtype": "f4_e2m1", "quant": {"block": [2], "scale": {"dtype": "e8m0", "values": [4, 0.5]}, "tensor_scale": 10})")},
       {20, 240, -7.5}},
  };
}

Examples sequences() {
  // With x = 1 the gates are i = 3/4, o = 1/4, f = 1/2 and the candidate is 0.6. With x = 0 they are 1/2 and
  // 0.
  const std::string w = t({1, 4, 1}, {kLn3, -kLn3, 0, kLn2});
  const std::string no_r = t({1, 4, 1}, {0, 0, 0, 0});
  const std::string one = t({1, 1, 1}, {1});
  const std::string zero = t({1, 1, 1}, {0});
  const std::string steps = t({2, 1, 1}, {1, 0});
  const std::string all = R"(, "outputs": [{}, {}, {}])";
  const double first = std::tanh(0.45) / 4;
  const double second = std::tanh(0.225) / 2;
  // The scores of the two keys are 0 and ln 3, so the values weigh 1/4 and 3/4.
  const std::string keys = t({1, 1, 2, 1}, {0, kLn3});
  const std::string values = t({1, 1, 2, 1}, {4, 8});
  const std::string queries = t({1, 1, 2, 1}, {1, 1});
  return {
      {"lstm", "", {steps, w, no_r}, {first, second, second, 0.225}, all},
      {"lstm", R"("direction": "reverse")", {steps, w, no_r}, {first, 0, first, 0.45}, all},
      {"lstm",
       R"("direction": "reverse")",
       {t({2, 1, 1}, {1, 5}), w, no_r, "null", t({1})},
       {first, 0, first, 0.45},
       all},
      {"lstm",
       R"("direction": "bidirectional")",
       {steps, t({2, 4, 1}, {kLn3, -kLn3, 0, kLn2, kLn3, -kLn3, 0, kLn2}),
        t({2, 4, 1}, {0, 0, 0, 0, 0, 0, 0, 0})},
       {first, first, second, 0}},
      {"lstm", "", {zero, no_r, w, "null", "null", one, one}, {std::tanh(0.95) / 4}},
      {"lstm", "", {zero, no_r, no_r, t({1, 8}, {kLn3, 0, 0, 1, 0, -kLn3, 0, kLn2 - 1})}, {first}},
      {"lstm",
       "",
       {zero, no_r, no_r, "null", "null", "null", one, t({1, 3}, {9, kLn3 / 0.75, kLn3})},
       {0.75 * std::tanh(0.75)}},
      {"attention", "", {queries, keys, values}, {7, 7}},
      {"attention", R"("is_causal": 1)", {queries, keys, values}, {4, 7}},
      {"attention", R"("scale": 2)", {queries, keys, values}, {7.6, 7.6}},
      {"attention",
       "",
       {t({1, 1, 1, 4}, {2, 0, 0, 0}), t({1, 1, 2, 4}, {0, 0, 0, 0, kLn3, 0, 0, 0}), values},
       {7}},
      {"attention", "", {queries, keys, values, t({2, 2}, {kLn3, 0, -kInf, 0})}, {6, 8}},
      {"attention", "", {queries, keys, values, t({2}, {1, 0}, R"("dtype": "u8")")}, {4, 4}},
      {"attention", R"("left_window_size": 0)", {queries, keys, values}, {7, 8}},
      {"attention",
       R"("is_causal": 1)",
       {t({1, 1, 1, 1}, {1}), t({1, 1, 1, 1}, {kLn3}), t({1, 1, 1, 1}, {8}), "null", t({1, 1, 1, 1}, {0}),
        t({1, 1, 1, 1}, {4})},
       {7, 0, kLn3, 4, 8},
       all},
      {"attention", R"("softcap": 1.09861229, "scale": 100)", {queries, keys, values}, {7, 7}},
      {"attention",
       "",
       {t({1, 4, 1, 1}, {1, 1, 1, 1}), t({1, 2, 1, 1}, {1, 1}), t({1, 2, 1, 1}, {4, 8})},
       {4, 4, 8, 8}},
      {"attention",
       R"("q_num_heads": 2, "kv_num_heads": 1)",
       {t({1, 2, 2}, {1, 0, 0, -1}), t({1, 2, 1}, {0, kLn3}), t({1, 2, 1}, {4, 8})},
       {7, 6, 6, 5}},
  };
}

// The sigmoid of ln 3 is 3/4, the tanh of ln 2 is 3/5, and that of ln 3 is 4/5.
Examples stacked_cells() {
  const auto gates = [](const std::vector<double>& values) {
    return t({1, 1, 1, std::ssize(values), 1}, values);
  };
  const auto biases = [](const std::vector<double>& values) {
    return t({1, 1, std::ssize(values), 1}, values);
  };
  const auto state = [](double value) { return t({1, 1, 1, 1}, {value}); };
  const std::string one = t({1, 1, 1}, {1});
  const std::string digits = t({2, 1, 1}, {1, 2});
  const std::vector both_ways = {digits, t({1, 2, 1, 1, 1}, {1, 1}), t({1, 2, 1, 1, 1}, {10, 10})};
  return {
      {"recurrent", "", {one, gates({kLn2}), gates({0})}, {0.6}},
      {"recurrent", R"("cell": "sigmoid")", {one, gates({kLn3}), gates({0})}, {0.75}},
      {"recurrent", R"("cell": "relu", "alpha": 0.5)", {one, gates({-4}), gates({0})}, {-2}},
      {"recurrent", R"("cell": "relu", "direction": "reverse")", {digits, gates({1}), gates({10})}, {21, 2}},
      {"recurrent", R"("cell": "relu", "direction": "concat")", both_ways, {1, 21, 12, 2}},
      {"recurrent",
       R"("cell": "relu", "direction": "sum")",
       both_ways,
       {22, 14, 12, 21},
       R"(, "outputs": [{}, {}])"},
      {"recurrent",
       R"("cell": "relu")",
       {digits, t({2, 1, 1, 1, 1}, {1, 2}), t({2, 1, 1, 1, 1}, {10, 100})},
       {2, 224}},
      {"recurrent",
       R"("cell": "gru")",
       {one, gates({kLn3, 0, 0}), gates({0, 0, kLn2}), "null", state(2)},
       {1.65}},
      {"recurrent",
       R"("cell": "lbr_gru")",
       {one, gates({kLn3, 0, 0}), gates({0, 0, kLn2 / 2}), biases({0, 0, 0, kLn2}), state(2)},
       {1.65}},
      {"recurrent",
       R"("cell": "lstm")",
       {one, gates({0, kLn3, kLn2, -kLn3}), gates({0, 0, 0, 0}), "null", state(0), state((kLn3 - 0.3) / 0.75),
        "null", state(10)},
       {2, 2, kLn3},
       R"(, "outputs": [{}, {}, {}])"},
  };
}

void check(const Example& example) {
  const std::string json =
      fmt::format(R"({{"layer": "{}", "params": {{{}}}, "inputs": [{}]{}}})", example.layer, example.params,
                  fmt::join(example.inputs, ", "), example.more);
  std::vector<double> actual;
  for (const naive::Array& output : reference_of(json)) {
    for (const naive::Real& element : output.data) actual.push_back(element.value);
  }
  // The inputs are rounded to f32.
  const auto close = [](double a, double b) { return a == b || std::abs(a - b) <= 3e-7 * std::abs(b); };
  BOOST_TEST(std::ranges::equal(actual, example.expected, close),
             fmt::format("{} gave {}, not {}", json, actual, example.expected));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(examples_test)

BOOST_AUTO_TEST_CASE(every_layer_gives_its_known_answers) {
  std::set<std::string_view> covered;
  for (const auto family : {convolutions, products, pools_and_reductions, normalizations, elementwise,
                            movements, with_indices, sequences, stacked_cells}) {
    for (const Example& example : family()) {
      check(example);
      covered.insert(example.layer);
    }
  }
  for (const Layer& layer : all_layers())
    BOOST_TEST(covered.contains(name_of(layer)), name_of(layer) << " has no example");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
