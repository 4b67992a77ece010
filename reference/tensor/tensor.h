#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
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
  /// Even in the strides of axes of size 1, which a kernel may rely on.
  [[nodiscard]] bool is_row_major() const {
    return layout.blocks.empty() && layout.strides == Layout::row_major(shape).strides;
  }
};

/// A tensor that stands for the real numbers scale * (stored - zero_point). The scale and the zero point
/// are row-major, of the tensor's rank, and each of their dimensions divides the tensor's.
struct Operand : Tensor {
  std::optional<Tensor> scale;
  std::optional<Tensor> zero_point;

  [[nodiscard]] bool quantized() const { return scale || zero_point; }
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
