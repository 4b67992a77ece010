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
  return {{"is_causal", &is_causal},
          {"scale", &scale},
          {"softcap", &softcap},
          {"q_num_heads", &q_num_heads},
          {"kv_num_heads", &kv_num_heads},
          {"qk_matmul_output_mode", Fixed{0}},
          extension_field("left_window_size", &left_window_size),
          extension_field("right_window_size", &right_window_size)};
}

Signature Attention::signature() const {
  // A kernel may skip a key that its position hides, whatever it holds.
  const bool skips = is_causal || left_window_size >= 0 || right_window_size >= 0;
  const auto cached = [&](std::string_view name) {
    return Port{.name = name, .optional = true, .disputed = skips, .is_extension = true};
  };
  const auto present = [&](std::string_view name) {
    Port port = cached(name);
    port.is_record = true;
    return port;
  };
  return {.inputs = {{"Q"},
                     {.name = "K", .disputed = skips},
                     {.name = "V", .disputed = skips},
                     bias_port("attn_mask"),
                     cached("past_key"),
                     cached("past_value")},
          .outputs = {{"Y"}, present("present_key"), present("present_value")},
          .axes = Axes::rows,
          .layouts = Layouts::row_major,
          .has_dot_products = true};
}

Attention::Sizes Attention::sizes(const InputShapes& inputs) const {
  const Shape& q = *inputs[kQ];
  const Shape& k = *inputs[kK];
  const Shape& v = *inputs[kV];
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
  require(inputs[kPastKey].has_value() == inputs[kPastValue].has_value(),
          "inputs past_key and past_value go together");
  const Dim past = inputs[kPastKey] && rank(*inputs[kPastKey]) == 4 ? (*inputs[kPastKey])[2] : 0;
  require_shape("past_key", inputs[kPastKey], {key[0], key[1], past, key[3]});
  require_shape("past_value", inputs[kPastValue], {key[0], key[1], past, value[3]});
  return {query[0], query[1], key[1], query[2], past + key[2], query[3], value[3], past};
}

Shapes Attention::output_shapes(const InputShapes& inputs) const {
  const Sizes size = sizes(inputs);
  require(softcap >= 0, "params.softcap must not be negative");
  within("attention scores", [&] { validate_shape(size.scores()); });
  require_broadcasts_to("attn_mask", inputs[3], size.scores());
  require_parameter("left_window_size", left_window_size, -1);
  require_parameter("right_window_size", right_window_size, -1);
  return {rank(*inputs[kQ]) == 3
              ? Shape{size.batch, size.queries, checked_product(size.heads, size.value_size)}
              : Shape{size.batch, size.heads, size.queries, size.value_size},
          {size.batch, size.kv_heads, size.keys, size.head_size},
          {size.batch, size.kv_heads, size.keys, size.value_size}};
}

double Attention::operations(const InputShapes& inputs, const Shape& /*output*/) const {
  const Sizes size = sizes(inputs);
  return operations_per_element(2 * static_cast<double>(size.head_size + size.value_size), size.scores());
}

}  // namespace ulpbench
