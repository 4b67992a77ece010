// Plain f32 kernels, each run with one change: a planted fault, or another sound way to compute the same.
// The kernels ask on("name") at the place where they differ.
#pragma once

#include <cstdint>
#include <string_view>

namespace ulpbench::planted {

enum class Kind : uint8_t {
  sound,
  precision,
  indexing,
  tails,
  padding,
  rounding,
  quantization,
  special_values,
  memory
};
inline constexpr std::string_view kKindNames[] = {"sound",        "precision",      "indexing",
                                                  "tails",        "padding",        "rounding mode",
                                                  "quantization", "special values", "memory"};

struct Variant {
  Kind kind;
  std::string_view name;
  std::string_view layers;  ///< Globs, with spaces between them.
};

constexpr std::string_view kProducts = "conv conv_transpose matmul gemm";
constexpr std::string_view kNorms = "layer_norm group_norm instance_norm";

inline constexpr Variant kVariants[] = {
    {Kind::sound, "textbook", "*"},
    {Kind::sound, "one serial accumulator", kProducts},
    {Kind::sound, "serial, last term first", kProducts},
    {Kind::sound, "serial, with FMA", kProducts},
    {Kind::sound, "serial, starting from the bias", "conv matmul"},
    {Kind::sound, "eight lanes", "conv matmul reduce_* *average_pool *_norm"},
    {Kind::sound, "blocks of 64 terms", "matmul reduce_* *softmax attention lstm"},
    {Kind::sound, "Kahan summation", "matmul reduce_* *softmax"},
    {Kind::sound, "f64 accumulator", "matmul reduce_* layer_norm lstm"},
    {Kind::sound, "Welford variance", kNorms},
    {Kind::sound, "norm divides by the deviation", kNorms},
    {Kind::sound, "batch_norm folded into scale and shift", "batch_norm"},
    {Kind::sound, "online softmax", "softmax attention"},
    {Kind::sound, "softmax multiplies by the reciprocal", "softmax attention"},
    {Kind::sound, "log_softmax subtracts the maximum first", "log_softmax"},
    {Kind::sound, "attention scales the queries", "attention"},
    {Kind::sound, "mean multiplies by the reciprocal", "reduce_mean *average_pool *_norm"},
    {Kind::sound, "exp through f64", "exp sigmoid swish *softmax"},
    {Kind::sound, "tanh from expm1", "tanh lstm"},
    {Kind::sound, "gelu from erfc", "gelu"},
    {Kind::sound, "lrn takes two square roots", "lrn"},
    {Kind::sound, "resize blends by the difference", "resize"},
    {Kind::sound, "subnormal results flushed", "exp sigmoid tanh softmax matmul"},
    {Kind::sound, "quantizing multiplies by the reciprocal", "reorder matmul conv"},
    {Kind::sound, "dequantizing as q * s - z * s", "reorder matmul"},
    {Kind::sound, "top_k takes the last of equals", "top_k"},
    {Kind::sound, "the first update of a place stays", "scatter_elements"},
    {Kind::sound, "cum_sum adds each prefix as a tree", "cum_sum"},
    {Kind::sound, "rotary with FMA", "rotary_embedding"},
    {Kind::sound, "a row that sees no key gives 0", "attention"},
    {Kind::sound, "rsqrt as the root of the reciprocal", "rsqrt"},

    {Kind::precision, "products of tf32 operands", "matmul"},
    {Kind::precision, "products of bf16 operands", "conv"},
    {Kind::precision, "18-bit accumulator", "matmul"},
    {Kind::precision, "one-pass variance", kNorms},
    {Kind::precision, "12-bit reciprocal square root", "layer_norm rms_norm"},
    {Kind::precision, "epsilon added after the square root", "layer_norm batch_norm"},
    {Kind::precision, "variance over n - 1", "group_norm"},
    {Kind::precision, "exp with a degree-4 polynomial", "exp"},
    {Kind::precision, "exp with a one-part ln 2", "exp"},
    {Kind::precision, "tanh as 1 - 2 / (exp(2x) + 1)", "tanh"},
    {Kind::precision, "gelu's tanh form in place of erf", "gelu"},
    {Kind::precision, "log with an absolute error of 2^-22", "log"},
    {Kind::precision, "pow as exp(y log x)", "pow"},
    {Kind::precision, "12-bit reciprocal", "div"},
    {Kind::precision, "softmax weights held in f16", "attention"},
    {Kind::precision, "cell state held in bf16", "lstm"},
    {Kind::precision, "long softmax in one accumulator", "softmax"},
    {Kind::precision, "angle reduced by a one-part 2 pi", "sin cos"},
    {Kind::precision, "rsqrt without a Newton step", "rsqrt"},
    {Kind::precision, "running sum held in 18 bits", "cum_sum"},
    {Kind::precision, "cosines held in f16", "rotary_embedding"},
    {Kind::precision, "loss as the log of an f16 probability", "cross_entropy"},
    {Kind::precision, "scores ranked in bf16", "top_k arg_max"},

    {Kind::indexing, "filter flipped", "conv"},
    {Kind::indexing, "dilation ignored", "conv max_pool"},
    {Kind::indexing, "every group reads the first channels", "conv"},
    {Kind::indexing, "bias of the first group for all", "conv conv_transpose"},
    {Kind::indexing, "batch of B not advanced", "matmul"},
    {Kind::indexing, "transposed A read as it lies", "gemm"},
    {Kind::indexing, "beta ignored", "gemm"},
    {Kind::indexing, "broadcast by remainder", "add mul"},
    {Kind::indexing, "post-op operand broadcast by remainder", "conv matmul"},
    {Kind::indexing, "post-ops in reverse order", "conv matmul"},
    {Kind::indexing, "softmax always on the last axis", "softmax"},
    {Kind::indexing, "lrn window one channel late", "lrn"},
    {Kind::indexing, "inverse permutation", "transpose"},
    {Kind::indexing, "slice step ignored", "slice"},
    {Kind::indexing, "resize without the half pixel", "resize"},
    {Kind::indexing, "forget and output gates swapped", "lstm"},
    {Kind::indexing, "causal mask hides the diagonal", "attention"},
    {Kind::indexing, "key heads shared in turn", "attention"},
    {Kind::indexing, "stride gaps ignored", "reorder relu"},
    {Kind::indexing, "negative index taken for 0", "gather* scatter_elements"},
    {Kind::indexing, "every item gathers from the first", "gather_nd"},
    {Kind::indexing, "updates of one place overwrite each other", "scatter_elements"},
    {Kind::indexing, "the last of equals, whatever is stated", "arg_*"},
    {Kind::indexing, "equal values get one index", "top_k"},
    {Kind::indexing, "top_k left in the input's order", "top_k"},
    {Kind::indexing, "exclusive ignored", "cum_sum"},
    {Kind::indexing, "diagonal left out", "trilu"},
    {Kind::indexing, "tile repeats each element", "tile"},
    {Kind::indexing, "interleaved ignored", "rotary_embedding"},
    {Kind::indexing, "position_ids ignored", "rotary_embedding"},
    {Kind::indexing, "causal mask ignores the past", "attention"},
    {Kind::indexing, "window one key too wide", "attention"},
    {Kind::indexing, "ignored labels count in the mean", "cross_entropy"},
    {Kind::indexing, "mean over the labels, not their weights", "cross_entropy"},
    {Kind::indexing, "rows take their neighbour's expert", "grouped_matmul"},
    {Kind::indexing, "less holds for equals", "less"},
    {Kind::indexing, "xor as or", "xor"},

    {Kind::tails, "last terms past a multiple of 8 dropped", "matmul"},
    {Kind::tails, "last term of a long sum dropped", "reduce_sum"},
    {Kind::tails, "post-ops skip the last partial vector", "conv"},
    {Kind::tails, "bias skips the last partial 16 channels", "conv"},
    {Kind::tails, "last partial vector not stored", "relu"},
    {Kind::tails, "maximum takes in zero lanes", "reduce_max"},
    {Kind::tails, "softmax sum takes in zero lanes", "softmax"},
    {Kind::tails, "mean over the rounded-up count", "layer_norm"},
    {Kind::tails, "last part's final element from the first part", "concat"},

    {Kind::padding, "rows wrap into the padding", "conv"},
    {Kind::padding, "trailing pad used at the start", "conv"},
    {Kind::padding, "max_pool pads with zero", "max_pool"},
    {Kind::padding, "padding always counted", "average_pool"},
    {Kind::padding, "ceil_mode's overhang counted", "average_pool"},
    {Kind::padding, "reflection repeats the edge", "pad"},
    {Kind::padding, "padding holds code 0, not the zero point", "conv"},

    {Kind::rounding, "truncation to bf16", "reorder"},
    {Kind::rounding, "f16 ties away from zero", "reorder"},
    {Kind::rounding, "integer ties away from zero", "reorder"},
    {Kind::rounding, "integer ties upward", "reorder"},
    {Kind::rounding, "truncation to an integer", "matmul"},
    {Kind::rounding, "f8 rounded twice, through f16", "reorder"},
    {Kind::rounding, "sums rounded toward zero", "add"},
    {Kind::rounding, "cast rounds to nearest", "cast"},
    {Kind::rounding, "round takes ties away from zero", "round"},
    {Kind::rounding, "floor truncates", "floor"},
    {Kind::rounding, "mod always has the dividend's sign", "mod"},

    {Kind::quantization, "source zero point dropped", "matmul"},
    {Kind::quantization, "first zero point for every channel", "reorder conv"},
    {Kind::quantization, "first scale for every group", "matmul"},
    {Kind::quantization, "output wraps around", "reorder"},
    {Kind::quantization, "s8 clamped at -127", "reorder"},
    {Kind::quantization, "output zero point added before scaling", "conv"},
    {Kind::quantization, "pairs of products saturate at 16 bits", "matmul"},
    {Kind::quantization, "weights lose their last bit", "conv"},
    {Kind::quantization, "s4 read without its sign", "matmul"},
    {Kind::quantization, "second scale dropped", "matmul reorder"},
    {Kind::quantization, "short last block takes the scale before", "matmul reorder"},
    {Kind::quantization, "fnuz read as plain f8", "matmul"},
    {Kind::quantization, "cast saturates integers", "cast"},

    {Kind::special_values, "relu loses NaN", "relu"},
    {Kind::special_values, "maximum loses NaN", "max_pool reduce_max max"},
    {Kind::special_values, "maximum starts from the lowest finite number", "max_pool"},
    {Kind::special_values, "softmax without the maximum", "softmax"},
    {Kind::special_values, "exp clamped at 88", "exp"},
    {Kind::special_values, "softplus as log(1 + exp(x))", "softplus"},
    {Kind::special_values, "subnormal inputs read as zero", "sqrt log"},
    {Kind::special_values, "f16 saturates in place of infinity", "reorder"},
    {Kind::special_values, "greater_or_equal as not less", "greater_or_equal"},
    {Kind::special_values, "sign of zero is 1", "sign"},
    {Kind::special_values, "where blends by multiplying", "where"},
    {Kind::special_values, "is_inf ignores the sign", "is_inf"},
    {Kind::special_values, "log_sum_exp without the maximum", "reduce_log_sum_exp"},
    {Kind::special_values, "a row that sees no key averages them all", "attention"},

    {Kind::memory, "whole vector stored past the end", "relu"},
    {Kind::memory, "whole vector loaded past the end", "add"},
    {Kind::memory, "stride gaps zeroed", "matmul reorder"},
    {Kind::memory, "blocked padding not left zero", "sigmoid conv"},
    {Kind::memory, "input used as scratch", "softmax"},
    {Kind::memory, "old output times a beta of 0", "matmul"},
    {Kind::memory, "scratch memory taken for zero", "reduce_sum"},
};

/// A variant by name. One that is not in the table does not compile.
struct Named {
  consteval Named(const char* name) {
    while (kVariants[index].name != name) ++index;
  }
  size_t index = 0;
};

/// Each worker process runs one variant.
inline size_t active_variant = 0;
inline bool on(Named variant) { return variant.index == active_variant; }

}  // namespace ulpbench::planted
