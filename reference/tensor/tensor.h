#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reference/tensor/dtype.h"
#include "reference/tensor/layout.h"

namespace ulpbench {

/// A tensor as a kernel sees it. Two 4-bit elements share a byte, the first in the low half.
struct Tensor {
  std::string name;  ///< Its role in the case: input_0, input_1_scale, post_op_0_input, output_0.
  Shape shape;
  DType dtype = DType::f32;
  Layout layout;
  std::byte* data = nullptr;  ///< Set only in the worker process.

  [[nodiscard]] Dim bytes() const { return ceil_div(layout.span * traits(dtype).bits, 8); }
  [[nodiscard]] std::span<std::byte> memory() const { return {data, static_cast<size_t>(bytes())}; }
  /// Even in the strides of axes of size 1, which a kernel may rely on.
  [[nodiscard]] bool is_row_major() const {
    return layout.blocks.empty() && layout.strides == Layout::row_major(shape).strides;
  }
};

/// A tensor that stands for the real numbers tensor_scale * scale * (stored - zero_point). The scale and the
/// zero point are row-major and of the tensor's rank, and each of their values is for one block of it.
struct Operand : Tensor {
  std::optional<Tensor> scale;
  std::optional<Tensor> zero_point;
  std::optional<Tensor> tensor_scale;  ///< A scalar, and only beside a scale.
  Dims block;  ///< Only where a last block is short; otherwise they divide the axes evenly.

  [[nodiscard]] bool quantized() const { return scale || zero_point; }
  /// How many coordinates of the axis share a value of the scale or zero point.
  [[nodiscard]] Dim block_extent(const Tensor& parameter, Dim axis) const {
    return block.empty() || parameter.shape[axis] == 1 ? shape[axis] / parameter.shape[axis] : block[axis];
  }
};

/// A tensor's elements in logical row-major order, whatever its layout.
struct Values {
  DType dtype = DType::f32;
  std::vector<Code> codes;

  [[nodiscard]] Dim size() const { return std::ssize(codes); }
  double operator[](Dim i) const { return decode(dtype, codes[i]); }
  bool operator==(const Values&) const = default;
};

using ValuesByName = std::map<std::string, Values, std::less<>>;

}  // namespace ulpbench
