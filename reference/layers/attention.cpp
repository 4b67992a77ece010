#include "reference/layers/attention.h"

#include "reference/support/error.h"

namespace ulpbench {
namespace {

/// [N, heads, sequence, size] from either form.
Shape by_head(const Shape& shape, std::string_view parameter, Dim heads) {
  if (rank(shape) == 4) {
    require(heads == 0 || heads == shape[1], "params.{} is {}, but {} has {} heads", parameter, heads, shape,
            shape[1]);
    return shape;
  }
  require_parameter(parameter, heads, 1);
  require(shape[2] % heads == 0, "params.{} is {}, which does not divide the last axis of {}", parameter,
          heads, shape);
  return {shape[0], heads, shape[1], shape[2] / heads};
}

}  // namespace

Fields Attention::fields() {
  return {{"is_causal", &is_causal},       {"scale", &scale},
          {"softcap", &softcap},           {"q_num_heads", &q_num_heads},
          {"kv_num_heads", &kv_num_heads}, {"qk_matmul_output_mode", Fixed{0}}};
}

Attention::Sizes Attention::sizes(const Shape& q, const Shape& k, const Shape& v) const {
  require((rank(q) == 3 || rank(q) == 4) && rank(k) == rank(q) && rank(v) == rank(q),
          "inputs Q {}, K {} and V {} must all have rank 3 or all have rank 4", q, k, v);
  const Shape query = by_head(q, "q_num_heads", q_num_heads);
  const Shape key = by_head(k, "kv_num_heads", kv_num_heads);
  const Shape value = by_head(v, "kv_num_heads", kv_num_heads);
  require(key[0] == query[0] && key[3] == query[3], "inputs Q {} and K {} differ in batch or head size", q,
          k);
  require(sub_shape(key, 0, 3) == sub_shape(value, 0, 3),
          "inputs K {} and V {} differ in batch, heads or length", k, v);
  require(key[1] > 0 && query[1] % key[1] == 0, "the {} heads of input K do not divide the {} of input Q",
          key[1], query[1]);
  require(query[3] > 0, "input Q {} has a head size of 0", q);
  return {query[0], query[1], key[1], query[2], key[2], query[3], value[3]};
}

Shapes Attention::output_shapes(const InputShapes& inputs) const {
  const Sizes size = sizes(*inputs[0], *inputs[1], *inputs[2]);
  require(softcap >= 0, "params.softcap must not be negative");
  within("attention scores", [&] { validate_shape(size.scores()); });
  require_broadcasts_to("attn_mask", inputs[3], size.scores());
  if (rank(*inputs[0]) == 3)
    return {{size.batch, size.queries, checked_product(size.heads, size.value_size)}};
  return {{size.batch, size.heads, size.queries, size.value_size}};
}

double Attention::operations(const InputShapes& inputs, const Shape& /*output*/) const {
  const Sizes size = sizes(*inputs[0], *inputs[1], *inputs[2]);
  return operations_per_element(2 * static_cast<double>(size.head_size + size.value_size), size.scores());
}

}  // namespace ulpbench
