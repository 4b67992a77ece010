#pragma once

#include <span>

#include "reference/layers/problem.h"
#include "tests/judge/variants.h"

namespace ulpbench::planted {

using Floats = std::vector<float>;

/// Dequantized, in logical row-major order.
struct Array {
  Shape shape;
  Floats values;
  /// For an integer type: stored - zero point, the scale, and the zero point of each element.
  Floats integers, scales, zero_points;
  DType dtype = DType::f32;

  float operator[](Dim position) const { return values[position]; }
  [[nodiscard]] float broadcast(Dim position, const Shape& target) const;
};
using Inputs = std::vector<std::optional<Array>>;

Dims index_of(Dim position, const Shape& shape);
/// An axis of size 1 takes any coordinate, and missing axes are those in front.
Dim position_of(const Dims& index, const Shape& shape);

template <class Element>
Floats tabulate(const Shape& shape, const Element& element) {
  Floats values(element_count(shape));
  for (Dim i = 0; i < std::ssize(values); ++i) values[i] = element(i);
  return values;
}

/// Rounds to this many significant bits.
float with_bits(float value, int bits);
float sum(std::span<const float> terms);
float mean(std::span<const float> terms, Dim count);
float maximum(float a, float b);
float exponential(float x);
float apply(const Unary& unary, float x);
float apply(const Binary& binary, float a, float b);
void softmax_row(Floats& row, bool log);

/// One dot product. That of two integer arrays is exact until it is scaled.
class Dot {
 public:
  Dot() {
    left_.reserve(kUsualLength);
    right_.reserve(kUsualLength);
  }

  void add(const Array& a, Dim i, const Array& b, Dim j);
  void add(float a, float b);
  void add_integers(float a, float b, float scale);
  [[nodiscard]] float total(std::optional<float> bias = std::nullopt);

 private:
  static constexpr size_t kUsualLength = 200;

  void close_run();

  Floats left_, right_;
  std::vector<double> run_;
  float run_scale_ = 1;
};

/// The layer's first output, whose shape is `y`.
Floats compute(const Unary& unary, const Inputs& inputs, const Shape& y);
Floats compute(const Binary& binary, const Inputs& inputs, const Shape& y);
Floats compute(const Conv& conv, const Inputs& inputs, const Shape& y);
Floats compute(const ConvTranspose& conv, const Inputs& inputs, const Shape& y);
Floats compute(const MatMul& matmul, const Inputs& inputs, const Shape& y);
Floats compute(const Gemm& gemm, const Inputs& inputs, const Shape& y);
Floats compute(const Pool& pool, const Inputs& inputs, const Shape& y);
Floats compute(const Softmax& softmax, const Inputs& inputs, const Shape& y);
Floats compute(const LayerNorm& norm, const Inputs& inputs, const Shape& y);
Floats compute(const GroupNorm& norm, const Inputs& inputs, const Shape& y);
Floats compute(const BatchNorm& norm, const Inputs& inputs, const Shape& y);
Floats compute(const Lrn& lrn, const Inputs& inputs, const Shape& y);
Floats compute(const Reduce& reduce, const Inputs& inputs, const Shape& y);
Floats compute(const Pad& pad, const Inputs& inputs, const Shape& y);
Floats compute(const Transpose& transpose, const Inputs& inputs, const Shape& y);
Floats compute(const Concat& concat, const Inputs& inputs, const Shape& y);
Floats compute(const Slice& slice, const Inputs& inputs, const Shape& y);
Floats compute(const Resize& resize, const Inputs& inputs, const Shape& y);
Floats compute(const Lstm& lstm, const Inputs& inputs, const Shape& y);
Floats compute(const Attention& attention, const Inputs& inputs, const Shape& y);
Floats compute(const Where& where, const Inputs& inputs, const Shape& y);
Floats compute(const Tile& tile, const Inputs& inputs, const Shape& y);
Floats compute(const Trilu& trilu, const Inputs& inputs, const Shape& y);
Floats compute(const Gather& gather, const Inputs& inputs, const Shape& y);
Floats compute(const GatherElements& gather, const Inputs& inputs, const Shape& y);
Floats compute(const GatherNd& gather, const Inputs& inputs, const Shape& y);
Floats compute(const ScatterElements& scatter, const Inputs& inputs, const Shape& y);
Floats compute(const ArgExtreme& extreme, const Inputs& inputs, const Shape& y);
Floats compute(const TopK& top, const Inputs& inputs, const Shape& y);
Floats top_indices(const TopK& top, const Inputs& inputs, const Shape& y);
Floats compute(const CumSum& running, const Inputs& inputs, const Shape& y);
Floats compute(const GroupedMatMul& matmul, const Inputs& inputs, const Shape& y);
Floats compute(const RotaryEmbedding& rotary, const Inputs& inputs, const Shape& y);
Floats compute(const CrossEntropy& loss, const Inputs& inputs, const Shape& y);
/// reorder, cast, reshape and expand.
Floats compute(const Movement& movement, const Inputs& inputs, const Shape& y);

}  // namespace ulpbench::planted
