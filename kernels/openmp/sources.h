// Where the layers that move elements take each from. Their gradients go back the same ways.
#pragma once

#include "reference/layers/layer.h"

namespace ulpbench::openmp {

/// The input coordinate of an output coordinate, or -1 for the constant.
Dim pad_source(Pad::Mode mode, Pad::Ends ends, Dim inputs, Dim at);

/// Where output `at` samples the input, clamped to it.
double sample_point(const Resize& resize, const Resize::Axis& axis, Dim at);
Dim nearest(Resize::Rounding rounding, double point);

inline Dim from_front(Dim index, Dim size) { return index < 0 ? index + size : index; }

/// For indices that each replace their own coordinate on an axis: where each points, in the row-major data.
class ElementPlaces {
 public:
  ElementPlaces(const int32_t* indices, const Shape& shape, const Shape& data, Dim axis);

  [[nodiscard]] Dim count() const { return std::ssize(offsets_); }
  Dim operator()(Dim i) const { return offsets_[i] + from_front(indices_[i], size_) * stride_; }

 private:
  const int32_t* indices_;
  Dims offsets_ = {0};  ///< But for the coordinate on the axis.
  Dim size_;
  Dim stride_;
};

/// The slices of the data that a GatherNd's tuples name.
struct SlicePlaces {
  SlicePlaces(const GatherNd& gather, const int32_t* all_indices, const Shape& tuples, const Shape& data);

  /// Counts in slices.
  Dim operator()(Dim tuple) const;

  const int32_t* indices;
  Dims sizes;
  Dim length;  ///< Of a slice.
  Dim in_item;
  Dim count;
};

}  // namespace ulpbench::openmp
