// The sums behind many dot products at once.
#pragma once

#include "reference/naive/sum.h"

namespace ulpbench::naive {

/// The moments of the products of each line of `a` with each of `b`. All lines have `depth` elements.
class ProductTile {
 public:
  using Lines = std::span<const double* const>;

  /// With fewer lines on either side, single dot products are quicker.
  static constexpr size_t kFewestLines = 8;

  /// Without `with_magnitudes`, those are only bounded from above, by the squares.
  ProductTile(Lines a, Lines b, size_t depth, bool with_magnitudes);

  [[nodiscard]] Moments at(size_t i, size_t j) const {
    const size_t place = i * stride_ + j;
    return {sums_[place], magnitudes_.empty() ? std::sqrt(depth_ * squares_[place]) : magnitudes_[place],
            squares_[place]};
  }

 private:
  size_t stride_;
  double depth_;
  std::vector<double> sums_;
  std::vector<double> magnitudes_;
  std::vector<double> squares_;
};

}  // namespace ulpbench::naive
