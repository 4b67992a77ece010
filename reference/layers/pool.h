#pragma once

#include "reference/layers/window.h"

namespace ulpbench {

/// The maximum or the mean of each window, channel by channel. A global pool's window is the whole image.
///   X [N, C, in...]   ->   [N, C, out...]
struct Pool {
  enum class Op : uint8_t { max, average };

  Op op = Op::max;
  bool global = false;
  Window window;
  bool ceil_mode = false;
  bool count_include_pad = false;

  static std::vector<Pool> forms() {
    return {{Op::max}, {Op::average}, {Op::max, true}, {Op::average, true}};
  }
  [[nodiscard]] std::string_view name() const;
  Fields fields();
  [[nodiscard]] Signature signature() const {
    return {.inputs = {{"X"}}, .post_ops = PostOps::fused, .is_linear = op == Op::average};
  }
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  [[nodiscard]] double operations(const InputShapes& inputs, const Shape& output) const;

  [[nodiscard]] AxisRanges interior(const InputShapes& inputs, const Shape& y) const {
    return window_interior(axes(*inputs[0]), y);
  }
  [[nodiscard]] double intermediates(const InputShapes&) const {
    return 4 * padded_count(window.kernel_shape);
  }
  [[nodiscard]] WindowAxes axes(const Shape& x) const;
};

}  // namespace ulpbench
