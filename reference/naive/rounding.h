// Roundings that a kernel may make, or leave out.
#pragma once

#include <optional>

#include "reference/layers/arithmetic.h"
#include "reference/naive/real.h"

namespace ulpbench::naive {

/// The numbers that a type holds. An integer type is one whose numbers are all subnormal.
struct Format {
  int mantissa_bits;
  int min_exponent;
  double lowest;
  double highest;
  bool may_truncate = false;

  static Format of(DType dtype);
  /// Nothing for `strict`.
  static std::optional<Format> of(Math math);

  [[nodiscard]] double spacing_at(double value) const;
  /// The most that rounding can move a number of this size.
  [[nodiscard]] double largest_rounding(double value) const;
  [[nodiscard]] bool holds(Real x) const;
};

/// One of the evaluations that really make every allowed rounding, to see how far those move a result. Number
/// 0 rounds as a kernel would. The others shift each place's grid at random, and so stand for kernels that
/// round the same quantity at another scale.
struct Draw {
  uint64_t number = 0;
  uint64_t place = 0;

  [[nodiscard]] Draw at(uint64_t inner_place) const;
  /// From 0 to 1, and 0 in the first draw.
  [[nodiscard]] double fraction() const;
};

/// A rounding that a kernel may make. It adds to the narrow error, and leaves the value; in a draw it moves
/// the value.
class MayRound {
 public:
  /// It changes nothing without a format.
  MayRound(std::optional<Format> format, std::optional<Draw> draw);

  explicit operator bool() const { return format_.has_value(); }
  [[nodiscard]] bool leaves(Real x) const { return !format_ || format_->holds(x); }
  Real operator()(Real x) const { return format_ ? rounded(x, *format_) : x; }

 private:
  /// In units of the type's spacing. Close numbers still round alike on it, and others independently.
  struct Grid {
    double shift;
    double stretch;
  };

  [[nodiscard]] Real rounded(Real x, const Format& format) const;

  std::optional<Format> format_;
  std::optional<Grid> grid_;
};

}  // namespace ulpbench::naive
