#include <cmath>
#include <set>

#include "kernels/isa.h"
#include "kernels/openmp/convert.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

/// One element at a time, so that it is at the start of its own buffer whatever its width.
openmp::Plane plane_at(Code& code, DType dtype) {
  return {reinterpret_cast<std::byte*>(&code), dtype, {{1}}};
}

template <class T>
Code stored_by_kernel(DType dtype, T value) {
  Code code = 0;
  openmp::store(&value, plane_at(code, dtype), {0, 0, 1});
  return code;
}

/// Each is followed by a space.
std::string cores_in(const Document& results) {
  std::string cores;
  for (const Node& row : results.root().at("results").items()) {
    const std::string name = row.at("implementation").text();
    cores += name.substr(0, name.find(':')) + " ";
  }
  return cores;
}

void check_on_each_isa(const Sandbox& sandbox) {
  for (const Isa isa : available_isas()) {
    if (isa == Isa::avx || isa == Isa::amx) continue;
    const Outcome outcome = sandbox.shell(fmt::format(
        "ulpbench run s.json --backend openmp --isa {} --threads 3 --strict --no-timing --no-save --quiet",
        name_of(isa)));
    BOOST_TEST(outcome.status == 0, outcome.out << outcome.err);
  }
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(openmp_test, Sandbox)

BOOST_AUTO_TEST_CASE(its_conversions_agree_with_the_harness_on_every_pattern_and_tie) {
  for (const DTypeTraits& type : kDTypes) {
    if (type.bits >= 32 || type.dtype == DType::boolean) continue;
    for (Code code = 0; code < (Code{1} << type.bits); ++code) {
      const auto value = static_cast<float>(decode(type.dtype, code));
      float loaded = 0;
      openmp::load(plane_at(code, type.dtype), {0, 0, 1}, &loaded);
      bool agrees = std::isnan(value) ? std::isnan(loaded) : loaded == value;
      const bool is_stored = type.dtype != DType::e8m0;
      if (std::isnan(value) && is_stored)
        agrees = agrees && std::isnan(decode(type.dtype, stored_by_kernel(type.dtype, value)));
      const auto tie = static_cast<float>(value + std::copysign(ulp_at(type.dtype, value) / 2, value));
      for (const float x : {value, tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie)}) {
        if (std::isnan(x) || !is_stored) continue;
        const double just_past = x * (1 + 0x1p-40);
        agrees = agrees && stored_by_kernel(type.dtype, x) == encode(type.dtype, x) &&
                 stored_by_kernel(type.dtype, just_past) == encode(type.dtype, just_past);
      }
      if (!agrees) BOOST_FAIL(type.name << " pattern " << code);
    }
  }
  BOOST_TEST(stored_by_kernel(DType::s32, 3e9F) == 0x7fffffffU);
}

// The suites' own tests run the best instruction set with the default threads and seed.
BOOST_AUTO_TEST_CASE(it_passes_on_every_instruction_set_with_other_threads_and_seeds) {
  int seed = 0;
  for (const Isa isa : available_isas()) {
    if (isa == Isa::avx || isa == Isa::amx) continue;
    for (const int threads : {1, 3}) {
      if (threads == 1 && isa > Isa::avx512) continue;
      const Outcome outcome =
          shell(fmt::format("ulpbench run regression --backend openmp --isa {} --threads {} --seed {} "
                            "--strict --no-timing --no-save --quiet",
                            name_of(isa), threads, ++seed));
      BOOST_TEST(outcome.status == 0, outcome.out << outcome.err);
    }
  }
  BOOST_TEST(seed > 0);
}

BOOST_AUTO_TEST_CASE(winograd_runs_only_on_data_that_it_is_accurate_on) {
  write(
      "s.json",
      R"({"layer": "conv", "params": {"algorithm": "$a"}, "matrix": {"a": ["winograd", "direct"], "fill": ["normal", "log_uniform"]},
      "inputs": [{"shape": [1, 32, 8, 8], "layout": "nhwc", "fill": "$fill"}, {"shape": [8, 32, 3, 3], "layout": "any"}], "outputs": [{"layout": "nhwc"}]})");
  BOOST_TEST(shell("ulpbench run s.json --backend openmp --no-timing --json r.json").status == 0);
  BOOST_TEST(cores_in(json("r.json")) == "winograd_2x3 direct_gemm direct_gemm direct_gemm ");
}

// Sizes just past each point at which a product changes its method, which the shipped suites' small cases
// stay below.
BOOST_AUTO_TEST_CASE(it_passes_across_the_edges_of_its_blocks) {
  write("s.json", R"({"defaults": {"layer": "matmul"}, "cases": [
      {"matrix": {"m": [1, 2, 12, 13], "n": [1, 2067], "layout": ["ab", "ba", "any"], "type": ["f32", "bf16", "f16"]}, "post_ops": [{"layer": "relu"}],
       "inputs": [{"shape": ["$m", 131]}, {"shape": [131, "$n"], "layout": "$layout", "dtype": "$type"}, {"shape": ["$n"]}]},
      {"matrix": {"m": [1, 13], "layout": ["ab", "ba"], "type": ["s4", "u4", "s8"]},
       "inputs": [{"shape": ["$m", 2176]}, {"shape": [2176, 70], "layout": "$layout", "dtype": "$type", "quant": {"scale": {"shape": [17, 70]}, "zero_point": 3}}]},
      {"matrix": {"m": [1, 3, 4], "n": [4230, 131], "type": ["s4", "u4", "u8", "f8_e4m3"], "groups": [1, 3, 21]},
       "inputs": [{"shape": ["$m", 63]}, {"shape": [63, "$n"], "dtype": "$type", "quant": {"scale": {"shape": ["$groups", "$n"]}}}]},
      {"matrix": {"type": ["s4", "s8"]}, "post_ops": [{"layer": "tanh"}],
       "inputs": [{"shape": [2, 1, 60]}, {"shape": [60, 262], "dtype": "$type", "quant": {"scale": {"shape": [4, 1]}, "zero_point": {"shape": [6, 2]}}}, {"shape": [262]}]},
      {"matrix": {"k": [1281, 33026], "zero": [0, 40000]}, "outputs": [{"quant": {"scale": 1}}],
       "inputs": [{"shape": [2, "$k"], "dtype": "u8", "fill": {"kind": "integers", "min": 254, "max": 255}, "quant": {"zero_point": "$zero"}},
                  {"shape": ["$k", 17], "dtype": "u8", "fill": {"kind": "integers", "min": 255, "max": 255}}]},
      {"layer": "conv", "params": {"pads": [1, 1, 1, 1], "algorithm": "winograd"}, "matrix": {"side": [7, 37], "layout": ["any", "ohwi"], "then": ["relu", "tanh"]},
       "inputs": [{"shape": [1, 67, "$side", "$side"]}, {"shape": [35, 67, 3, 3], "layout": "$layout", "fill": {"kind": "normal", "std": 0.05}}], "post_ops": [{"layer": "$then"}]},
      {"layer": "conv", "params": {"group": 35, "strides": ["$stride", "$stride"], "pads": "$pads"}, "post_ops": [{"layer": "$then"}],
       "matrix": {"k": [3, 5], "stride": [1, 2], "pads": [[0, 0, 0, 0], [6, 1, 2, 7]], "then": ["relu", "abs"]},
       "inputs": [{"shape": [2, 35, 31, 40], "layout": "nhwc"}, {"shape": [35, 1, "$k", "$k"]}]},
      {"layer": "conv", "params": {"group": 35, "pads": [1, 1, 1, 1]},
       "inputs": [{"shape": [1, 35, 4, 5], "fill": {"kind": "constant", "value": 1}}, {"shape": [35, 1, 3, 3], "fill": {"kind": "constant", "value": "inf"}}]},
      {"layer": "max_pool", "params": {"kernel_shape": [3, 3], "strides": ["$stride", "$stride"], "pads": "$pads", "ceil_mode": 1},
       "matrix": {"stride": [1, 2], "pads": [[0, 0, 0, 0], [2, 1, 0, 2]], "fill": ["normal", "special"]},
       "inputs": [{"shape": [2, 35, 32, 40], "layout": "nhwc", "fill": "$fill"}]},
      {"layer": "conv", "matrix": {"layout": ["abc", "any"]}, "backward": {"input_gradients": [{"layout": "$layout"}, null]},
       "inputs": [{"shape": [1, 1, 4]}, {"shape": [1, 1, 2], "layout": "$layout", "values": ["inf", 1]}]},
      {"layer": "attention", "params": {"is_causal": 1}, "matrix": {"q": [3, 4, 101]},
       "inputs": [{"shape": [2, 8, "$q", 20]}, {"shape": [2, 2, 103, 20]}, {"shape": [2, 2, 103, 21]}, {"shape": [2, 1, 1, 103]}]},
      {"layer": "$op", "matrix": {"op": ["softmax", "log_softmax"]}, "in_place": true, "inputs": [{"shape": [101, 127]}]},
      {"layer": "softmax", "params": {"axis": 0}, "in_place": true, "inputs": [{"shape": [70, 259]}]}]})");
  for (const int threads : {1, 3}) {
    const Outcome outcome = shell(fmt::format(
        "ulpbench run s.json --backend openmp --threads {} --strict --no-timing --no-save --quiet", threads));
    BOOST_TEST(outcome.status == 0, outcome.out << outcome.err);
  }
}

// Each way of reading an image or of filling a vector, on each instruction set that has its own.
BOOST_AUTO_TEST_CASE(it_passes_on_borders_narrow_products_and_narrow_types) {
  write("s.json", R"({"defaults": {"layer": "conv", "outputs": [{"layout": "nhwc"}]}, "cases": [
      {"matrix": {"c": [3, 8, 100], "m": [2, 8, 24, 70], "type": ["f32", "bf16"], "step": [1, 2], "then": ["relu", "tanh"]},
       "params": {"pads": [1, 2, 4, 0], "strides": ["$step", 1], "dilations": [1, "$step"], "algorithm": "direct"}, "post_ops": [{"layer": "$then"}],
       "inputs": [{"shape": [2, "$c", 13, 15], "layout": "nhwc", "dtype": "$type"}, {"shape": ["$m", "$c", 3, 3], "layout": "any", "dtype": "$type"}, {"shape": ["$m"]}],
       "outputs": [{"layout": "nhwc", "dtype": "$type"}]},
      {"matrix": {"c": [3, 8, 300], "m": [3, 70], "type": ["u8", "s8"], "zero": [0, 7], "layout": ["any", "oihw"], "to": ["u8", "f32"]},
       "params": {"pads": [1, 1, 1, 1]}, "post_ops": [{"layer": "relu"}],
       "inputs": [{"shape": [1, "$c", 9, 10], "layout": "nhwc", "dtype": "$type", "quant": {"scale": 0.01, "zero_point": "$zero"}},
                  {"shape": ["$m", "$c", 3, 3], "layout": "$layout", "dtype": "s8", "quant": {"scale": {"shape": ["$m", 1, 1, 1]}}}, {"shape": ["$m"]}],
       "outputs": [{"layout": "nhwc", "dtype": "$to", "quant": {"scale": 4, "zero_point": 9}}]},
      {"matrix": {"c": [9, 35], "k": [3, 5, 7], "step": [[1, 1], [2, 1], [1, 2]], "dilation": [1, 3], "type": ["u8", "s8"], "to": ["s8", "f32"]},
       "params": {"group": "$c", "pads": [3, 2, 1, 4], "strides": "$step", "dilations": ["$dilation", "$dilation"]},
       "inputs": [{"shape": [1, "$c", 19, 20], "layout": "nhwc", "dtype": "$type", "quant": {"scale": 0.01, "zero_point": 5}},
                  {"shape": ["$c", 1, "$k", "$k"], "layout": "any", "dtype": "s8", "quant": {"scale": 0.02}}],
       "outputs": [{"layout": "nhwc", "dtype": "$to", "quant": {"scale": 0.25}}]},
      {"matrix": {"type": ["f32", "bf16"]}, "params": {"pads": [1, 1, 1, 1]},
       "inputs": [{"shape": [1, 8, 14, 14], "layout": "nhwc", "dtype": "$type", "fill": {"kind": "constant", "value": 1}},
                  {"shape": [8, 8, 3, 3], "layout": "any", "dtype": "$type", "fill": {"kind": "constant", "value": "inf"}}]},
      {"layer": "average_pool", "matrix": {"c": [9, 35], "k": [3, 5], "step": [1, 2], "counts": [0, 1]},
       "params": {"kernel_shape": [1, "$k", "$k"], "strides": [1, "$step", "$step"], "pads": [0, 2, 1, 0, 0, 2], "count_include_pad": "$counts", "ceil_mode": 1},
       "inputs": [{"shape": [1, "$c", 2, 12, 13], "layout": "ndhwc"}], "outputs": [{"layout": "ndhwc"}]},
      {"matrix": {"step": [1, 2], "type": ["f32", "u8"]}, "params": {"group": 20, "pads": [1, 0, 2, 2, 1, 0], "strides": ["$step", 2, "$step"], "dilations": [2, 1, 1]},
       "inputs": [{"shape": [2, 20, 5, 8, 9], "layout": "ndhwc", "dtype": "$type"}, {"shape": [20, 1, 3, 3, 3], "dtype": "s8"}], "outputs": [{"layout": "ndhwc"}]},
      {"layer": "$op", "matrix": {"op": ["max_pool", "average_pool"]}, "params": {"kernel_shape": [3, 1, 3], "pads": [2, 0, 1, 1, 0, 1], "strides": [2, 2, 1]},
       "inputs": [{"shape": [2, 20, 5, 8, 9], "layout": "ndhwc"}], "outputs": [{"layout": "ndhwc"}]},
      {"layer": "resize", "matrix": {"fill": ["normal", "log_uniform"], "mode": ["half_pixel", "align_corners"]},
       "params": {"mode": "linear", "sizes": [2, 37, 11, 4], "coordinate_transformation_mode": "$mode"},
       "inputs": [{"shape": [2, 37, 5, 7], "layout": "nhwc", "fill": "$fill"}]},
      {"layer": "batch_norm", "params": {"training_mode": true}, "outputs": [{"dtype": "s32"}, {}, {}],
       "inputs": [{"shape": [3, 2, 5], "layout": "nwc"}, {"shape": [2]}, {"shape": [2]}, {"shape": [2]}, {"shape": [2]}],
       "post_ops": [{"layer": "max", "input": {"shape": [2, 1], "dtype": "s32", "values": [1341844847, -9]}}]},
      {"layer": "group_norm", "params": {"num_groups": 1}, "outputs": [{"layout": "nwc"}],
       "inputs": [{"shape": [1, 2, 2], "layout": "nwc", "values": [1, 1, 1, 1]}, {"shape": [2], "values": [1, 3e38]}, {"shape": [2], "values": [1, 2]}]},
      {"layer": "gemm", "params": {"alpha": 0.3}, "outputs": [{}], "post_ops": [{"layer": "ceil"}, {"layer": "rsqrt"}],
       "inputs": [{"shape": [1, 2], "dtype": "s8", "values": [-3, -22]}, {"shape": [2, 1], "dtype": "s8", "values": [-112, -97]}]},
      {"layer": "gemm", "params": {"alpha": 0.3}, "outputs": [{}], "matrix": {"next": ["log", "sqrt", "reciprocal"]},
       "post_ops": [{"layer": "ceil"}, {"layer": "$next"}],
       "inputs": [{"shape": [1, 2], "dtype": "s8", "values": [-3, -22]}, {"shape": [2, 1], "dtype": "s8", "values": [-112, -97]}]},
      {"params": {"group": 19, "pads": [2, 0, 1, 1, 0, 1]}, "matrix": {"taps": [3, 5], "x": ["f32", "u8"]},
       "inputs": [{"shape": [1, 19, 6, 3, 4], "layout": "ndhwc", "dtype": "$x"}, {"shape": [19, 1, "$taps", 1, 1], "layout": "any", "dtype": "s8"}], "outputs": [{"layout": "ndhwc"}]},
      {"layer": "conv_transpose", "matrix": {"stride": [1, 2, 5], "dilation": [1, 2]},
       "params": {"strides": ["$stride", 2], "dilations": ["$dilation", 1], "pads": [1, 0, 2, 1]},
       "inputs": [{"shape": [2, 9, 11, 10], "layout": "nhwc"}, {"shape": [9, 35, 4, 3], "layout": "any"}, {"shape": [35]}]},
      {"params": {"algorithm": "winograd"}, "matrix": {"side": [26, 30, 34, 38]},
       "inputs": [{"shape": [1, 128, "$side", "$side"], "layout": "nhwc"}, {"shape": [2, 128, 3, 3], "layout": "any"}]},
      {"layer": "matmul", "outputs": [{}],
       "inputs": [{"shape": [4, 1, 64]}, {"shape": [4, 64, 64], "dtype": "s8", "layout": "acb", "quant": {"scale": {"shape": [2, 1, 1]}}}]},
      {"layer": "matmul", "outputs": [{}],
       "inputs": [{"shape": [8, 1024], "dtype": "u8", "fill": {"kind": "integers", "min": 250, "max": 255}},
                  {"shape": [1024, 16], "dtype": "s8", "fill": {"kind": "integers", "min": 120, "max": 127}}, {"shape": [16], "fill": {"kind": "constant", "value": -31930000}}]},
      {"layer": "matmul", "outputs": [{}],
       "inputs": [{"shape": [2, 4], "dtype": "u8", "fill": {"kind": "constant", "value": 0}, "quant": {"scale": 1e20}}, {"shape": [4, 2], "dtype": "s8", "quant": {"scale": 1e20}}, {"shape": [2]}]},
      {"layer": "max_pool", "params": {"kernel_shape": [2, 2]}, "outputs": [{"layout": "nhwc", "dtype": "s8", "quant": {"scale": 0.03}}],
       "inputs": [{"shape": [1, 16, 9, 9], "layout": "nhwc", "fill": {"kind": "normal", "mean": 1e5}}],
       "post_ops": [{"layer": "add", "input": {"shape": [1], "values": [-1e5]}}]},
      {"layer": "matmul", "matrix": {"m": [1, 4], "k": [64, 2100]}, "outputs": [{}],
       "inputs": [{"shape": [2, 3, "$m", "$k"]}, {"shape": [2, 3, "$k", 71], "layout": "abdc"}]},
      {"layer": "matmul", "matrix": {"m": [1, 19], "k": [1, 33, 64], "b": ["abc", "acb", "any"]}, "outputs": [{"dtype": "bf16"}],
       "inputs": [{"shape": [3, "$m", "$k"], "dtype": "bf16"}, {"shape": [3, "$k", 70], "dtype": "bf16", "layout": "$b"}, {"shape": [70]}],
       "post_ops": [{"layer": "clip", "params": {"min": -1, "max": 4}}]},
      {"layer": "matmul", "outputs": [{}],
       "inputs": [{"shape": [2, 3], "dtype": "bf16", "values": [1, 2, 3, "inf", 5, 6]}, {"shape": [3, 2], "dtype": "bf16", "layout": "any"}]},
      {"matrix": {"size": [3, 5], "stride": [1, 2], "dilation": [1, 2], "y": ["bf16", "f32"]},
       "params": {"group": 21, "strides": ["$stride", "$stride"], "dilations": [1, "$dilation"], "pads": [1, 2, 1, 1]},
       "inputs": [{"shape": [2, 21, 9, 12], "dtype": "bf16", "layout": "nhwc"}, {"shape": [21, 1, "$size", "$size"], "dtype": "bf16", "layout": "any"}, {"shape": [21]}],
       "outputs": [{"dtype": "$y", "layout": "nhwc"}], "post_ops": [{"layer": "relu"}]},
      {"layer": "matmul", "matrix": {"std": [1, 1e-39]}, "outputs": [{}],
       "inputs": [{"shape": [20, 32], "dtype": "bf16", "fill": {"kind": "normal", "std": "$std"}},
                  {"shape": [32, 20], "dtype": "bf16", "layout": "any", "fill": {"kind": "normal", "std": 1e20}}]}]})");
  check_on_each_isa(*this);
}

// The last image is too large to be near, and so is prefetched.
BOOST_AUTO_TEST_CASE(it_passes_on_short_sums_of_few_filters) {
  write("s.json", R"({"defaults": {"layer": "conv", "outputs": [{"layout": "nhwc"}]}, "cases": [
      {"matrix": {"filters": [4, 7, 16, 17, 32, 48, 54, 64], "width": [3, 5, 23], "layout": ["any", "oihw"]},
       "params": {"pads": [1, 1, 1, 1]}, "post_ops": [{"layer": "relu"}],
       "inputs": [{"shape": [1, 3, 5, "$width"], "layout": "nhwc"}, {"shape": ["$filters", 3, 3, 3], "layout": "$layout"}, {"shape": ["$filters"]}]},
      {"layer": "matmul", "matrix": {"rows": [3, 4, 29], "columns": [8, 16, 31, 64]}, "outputs": [{}],
       "inputs": [{"shape": ["$rows", 13]}, {"shape": [13, "$columns"]}]},
      {"inputs": [{"shape": [1, 17, 331, 330], "layout": "nhwc"}, {"shape": [16, 17, 1, 1], "layout": "any"}]}]})");
  check_on_each_isa(*this);
}

// Two products of 255 and 64 fit 16 bits, and with 65 they would saturate.
BOOST_AUTO_TEST_CASE(sums_of_bytes_are_exact_on_both_sides_of_the_smallest_weight_that_could_saturate) {
  write(
      "s.json",
      R"({"layer": "matmul", "matrix": {"w": [64, -64, 65, -65], "layout": ["any", "ab"]}, "outputs": [{"dtype": "s32"}], "tolerance": {"ulp": 0},
      "inputs": [{"shape": [13, 70], "dtype": "u8", "fill": {"kind": "constant", "value": 255}},
                 {"shape": [70, 37], "dtype": "s8", "layout": "$layout", "fill": {"kind": "constant", "value": "$w"}}]})");
  check_on_each_isa(*this);
  if (std::ranges::count(available_isas(), Isa::avx2) == 0) return;
  BOOST_TEST(shell("ulpbench run s.json --backend openmp --isa avx2 --no-timing --json r.json").status == 0);
  const std::string quads = "gemm_s7+f64+staged ";
  const std::string pairs = "gemm_s16+f64+staged ";
  BOOST_TEST(cores_in(json("r.json")) == quads + pairs + quads + pairs + pairs + pairs + pairs + pairs);
}

BOOST_AUTO_TEST_CASE(a_few_large_weights_among_small_ones_do_not_saturate) {
  write(
      "s.json",
      R"({"layer": "matmul", "matrix": {"w": [[1, 1, 1, 1, 1, 1, 127, 2], [1, 1, -2, -127, 1, 1, 1, 1]]}, "outputs": [{"dtype": "s32"}], "tolerance": {"ulp": 0},
      "inputs": [{"shape": [2, 8], "dtype": "u8", "fill": {"kind": "constant", "value": 255}}, {"shape": [8, 1], "dtype": "s8", "layout": "any", "values": "$w"}]})");
  check_on_each_isa(*this);
}

BOOST_AUTO_TEST_CASE(it_passes_on_small_weights) {
  write("s.json", R"({"defaults": {"layer": "conv", "params": {"pads": [1, 1, 1, 1]}}, "cases": [
      {"matrix": {"c": [3, 8, 300], "m": [3, 8, 70], "type": ["u8", "s8"], "zero": [0, 7], "to": ["u8", "f32"]},
       "inputs": [{"shape": [1, "$c", 9, 10], "layout": "nhwc", "dtype": "$type", "quant": {"scale": 0.01, "zero_point": "$zero"}},
                  {"shape": ["$m", "$c", 3, 3], "layout": "any", "dtype": "s8", "fill": {"kind": "integers", "min": -64, "max": 64}, "quant": {"scale": 1}}],
       "outputs": [{"layout": "nhwc", "dtype": "$to", "quant": {"scale": 40, "zero_point": 99}}]},
      {"matrix": {"type": ["s4", "u4"], "zero": [0, 5], "layout": ["any", "oihw"]},
       "inputs": [{"shape": [1, 12, 5, 7], "dtype": "u8"}, {"shape": [20, 12, 3, 3], "layout": "$layout", "dtype": "$type", "quant": {"zero_point": "$zero"}}]}]})");
  check_on_each_isa(*this);
}

BOOST_AUTO_TEST_CASE(it_passes_on_crowded_channels_tall_columns_and_short_rows) {
  write("s.json", R"({"cases": [
      {"layer": "conv", "matrix": {"s": [{"c": 128, "side": 7}, {"c": 27, "side": 400}], "step": [1, 2]}, "outputs": [{"layout": "nhwc"}],
       "params": {"group": "$s.c", "pads": [1, 1, 1, 1], "strides": ["$step", "$step"]},
       "inputs": [{"shape": [1, "$s.c", "$s.side", 190], "layout": "nhwc"}, {"shape": ["$s.c", 1, 3, 3], "layout": "any"}, {"shape": ["$s.c"]}]},
      {"layer": "$op", "matrix": {"op": ["reduce_mean", "reduce_l2", "reduce_min"], "columns": [19, 259]}, "params": {"axes": [1]},
       "inputs": [{"shape": [2, 7001, "$columns"]}]},
      {"layer": "average_pool", "params": {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1]}, "inputs": [{"shape": [1, 1024, 3, 7], "layout": "nhwc"}]},
      {"layer": "softmax", "matrix": {"length": [7, 8, 16, 17, 49, 512, 513], "in_place": [false, true]}, "in_place": "$in_place",
       "inputs": [{"shape": [39, "$length"], "fill": {"kind": "normal", "std": 9}}]},
      {"layer": "softmax", "inputs": [{"shape": [64, 17], "fill": {"kind": "special", "every": 290}}]}]})");
  check_on_each_isa(*this);
}

// Nearly every window has other taps on the image, so the padding is copied and rows skip it a few at a time.
BOOST_AUTO_TEST_CASE(it_passes_on_filters_as_long_as_their_image) {
  write("s.json", R"({"defaults": {"layer": "conv"}, "cases": [
      {"matrix": {"pads": [[20, 20], [55, 3], [1, 60]], "step": [1, 2], "type": ["f32", "bf16", "s8"], "filters": [4, 40]},
       "params": {"group": 2, "pads": "$pads", "strides": ["$step"]},
       "inputs": [{"shape": [2, 24, 41], "layout": "nwc", "dtype": "$type"}, {"shape": ["$filters", 12, 40], "layout": "any", "dtype": "$type"}, {"shape": ["$filters"]}]},
      {"matrix": {"top": [1, 9], "width": [1, 4], "dilation": [1, 2]}, "post_ops": [{"layer": "tanh"}],
       "params": {"pads": ["$top", 1, 2, 1], "dilations": ["$dilation", 1], "algorithm": "direct"},
       "inputs": [{"shape": [1, 250, 4, "$width"], "layout": "nhwc"}, {"shape": [35, 250, 3, 3], "layout": "any", "fill": {"kind": "normal", "std": 0.02}}, {"shape": [35]}]}]})");
  check_on_each_isa(*this);
}

// 213 channels take the widest pass, each narrower one, and an overlapping vector.
BOOST_AUTO_TEST_CASE(it_passes_where_rows_or_channels_go_side_by_side) {
  write("s.json", R"({"defaults": {"layer": "conv", "outputs": [{"layout": "nhwc"}]}, "cases": [
      {"matrix": {"width": [1, 7, 13], "step": [1, 2], "layout": ["any", "oihw"], "type": ["f32", "bf16"]},
       "params": {"group": 20, "pads": [1, 2, 0, 1], "strides": [1, "$step"], "dilations": ["$step", 1]}, "post_ops": [{"layer": "relu"}],
       "inputs": [{"shape": [2, 40, 5, "$width"], "layout": "nhwc", "dtype": "$type"}, {"shape": [40, 2, 2, 3], "layout": "$layout", "dtype": "$type"}, {"shape": [40]}]},
      {"matrix": {"width": [1, 7, 13], "step": [1, 2], "layout": ["any", "oihw"], "type": ["f32", "bf16"]},
       "params": {"group": 5, "pads": [1, 2, 0, 1], "strides": [1, "$step"], "dilations": ["$step", 1]}, "post_ops": [{"layer": "relu"}],
       "inputs": [{"shape": [2, 40, 5, "$width"], "layout": "nhwc", "dtype": "$type"}, {"shape": [40, 8, 2, 3], "layout": "$layout", "dtype": "$type"}, {"shape": [40]}]},
      {"params": {"group": 5}, "inputs": [{"shape": [1, 20, 9, 9]}, {"shape": [20, 4, 1, 1]}]},
      {"params": {"group": 3},
       "inputs": [{"shape": [1, 12, 1, 1], "values": [1, 2, "inf", 4, 5, 6, 7, 8, "nan", 10, 11, 12]}, {"shape": [12, 4, 1, 1]}]},
      {"matrix": {"step": [1, 2], "dilation": [1, 3]},
       "params": {"group": 213, "pads": [1, 3, 2, 1], "strides": ["$step", "$step"], "dilations": ["$dilation", "$dilation"]},
       "inputs": [{"shape": [1, 213, 9, 11], "layout": "nhwc"}, {"shape": [213, 1, 3, 3], "layout": "any"}, {"shape": [213]}]},
      {"layer": "$op", "matrix": {"op": ["max_pool", "average_pool"], "k": [2, 3, 5], "step": [1, 2], "dilation": [1, 2]},
       "params": {"kernel_shape": ["$k", "$k"], "pads": [1, 0, 1, 1], "ceil_mode": 1, "strides": ["$step", "$step"], "dilations": [1, "$dilation"]},
       "inputs": [{"shape": [1, 213, 9, 11], "layout": "nhwc"}]},
      {"layer": "max_pool", "params": {"kernel_shape": [3, 3]}, "inputs": [{"shape": [1, 213, 3, 4], "layout": "nhwc", "fill": "special"}]},
      {"layer": "resize", "matrix": {"mode": ["nearest", "linear"]}, "params": {"mode": "$mode", "sizes": [2, 85, 5, 3, 9]},
       "inputs": [{"shape": [2, 85, 3, 4, 4], "layout": "ndhwc"}], "outputs": [{"layout": "ndhwc"}]},
      {"layer": "resize", "params": {"mode": "nearest", "sizes": [1, 85, 5, 9]}, "tolerance": {"ulp": 0},
       "inputs": [{"shape": [1, 85, 3, 4], "layout": "nhwc", "fill": "special"}]},
      {"layer": "$op", "matrix": {"op": ["layer_norm", "rms_norm"], "length": [3, 37, 384, 513]}, "outputs": [{}],
       "inputs": [{"shape": [71, "$length"], "fill": {"kind": "normal", "mean": 30}}, {"shape": ["$length"]}]},
      {"layer": "layer_norm", "outputs": [{}, {}, {}], "matrix": {"rows": [1, 71]},
       "inputs": [{"shape": [71, 37]}, {"shape": [37]}, {"shape": ["$rows", 37]}]},
      {"matrix": {"type": ["f32", "bf16", "s8"], "filters": [13, 16]}, "params": {"pads": [1, 1, 1, 1], "algorithm": "direct"},
       "inputs": [{"shape": [1, 128, 9, 9], "layout": "nhwc", "dtype": "$type"}, {"shape": ["$filters", 128, 3, 3], "layout": "any", "dtype": "$type"}]}]})");
  check_on_each_isa(*this);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
