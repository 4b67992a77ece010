#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reference/layers/arithmetic.h"
#include "reference/naive/real.h"

namespace ulpbench::naive {

/// Whether the roundings in a sum are taken to cancel like a random walk, to all point one way, or to do so
/// only as far as the terms are regular.
enum class Bound : uint8_t { typical, worst_case, by_data };

/// One side of a dot product, contiguous so that the loop over it vectorizes.
struct Factors {
  std::vector<double> values;
  // Each is empty while it would be all 0.
  std::vector<double> wide_errors;
  std::vector<double> narrow_errors;

  void push(Real factor) {
    values.push_back(factor.value);
    if (factor.error != 0 || !is_exact()) set(values.size() - 1, factor);
  }
  void set(size_t i, Real factor) {
    const auto note = [&](std::vector<double>& errors, double error) {
      if (error == 0 && errors.empty()) return;
      errors.resize(values.size());
      errors[i] = error;
    };
    note(wide_errors, factor.wide_error());
    note(narrow_errors, factor.narrow_error());
    values[i] = factor.value;
  }
  void clear_errors() {
    wide_errors.clear();
    narrow_errors.clear();
  }
  [[nodiscard]] bool is_exact() const { return wide_errors.empty() && narrow_errors.empty(); }
  Real operator[](size_t i) const {
    return Real::of_parts(values[i], wide_errors.empty() ? 0 : wide_errors[i],
                          narrow_errors.empty() ? 0 : narrow_errors[i]);
  }
};

/// Of the terms of a sum.
struct Moments {
  double sum = 0;
  double magnitudes = 0;
  double squares = 0;
};

/// A sum whose error holds for any order of adding.
class Sum {
 public:
  explicit Sum(Bound bound) : bound_(bound) {}

  Sum& add(Real term);

  /// Adds a[i] * b[i] for each i. A product's own rounding is part of the sum's.
  Sum& add_products(const Factors& a, const Factors& b, const std::optional<Moments>& known = {});

  /// Adds `count` terms that are finite and exact. It does not keep them, as Bound::by_data would need.
  Sum& add_exact(const Moments& terms, size_t count);

  /// Multiplies the terms so far by `factor`, as a kernel may before or after adding them.
  Sum& scale(Real factor);

  /// Allows for a kernel that adds the terms this many times larger or smaller, and scales the result.
  Sum& may_defer(double most, double least);

  /// An empty sum, whose terms are taken to be as regular as this one's were.
  [[nodiscard]] Sum restarted() const;

  [[nodiscard]] Real total() const;
  /// The same for a sum that is kept in that accumulator, if in any.
  [[nodiscard]] Real total(const std::optional<Accumulator>& accumulator) const;
  /// With only the errors that the terms bring with them.
  [[nodiscard]] Real exact_total() const {
    return Real::of_parts(value_, between(std::sqrt(squared_errors_), errors_), narrow_error());
  }

 private:
  /// The figure that the bound asks for.
  [[nodiscard]] double between(double typical, double worst_case) const;
  [[nodiscard]] double growth() const;
  /// The most that a kernel's partial sum can be. Terms that should be 0 may be as large as their errors.
  [[nodiscard]] double reach() const;
  [[nodiscard]] double narrow_error() const;

  Bound bound_;
  double count_ = 0;
  double value_ = 0;
  double magnitudes_ = 0;  ///< Of the finite terms.
  double squares_ = 0;
  double errors_ = 0;
  double squared_errors_ = 0;
  double narrow_errors_ = 0;
  double squared_narrow_errors_ = 0;
  std::vector<double> terms_;  ///< Only by_data: the finite ones since the last scaling.
  bool keeps_terms_ = bound_ == Bound::by_data;
  double earlier_growth_ = 1;
};

/// A product whose error holds for any order of multiplying.
Real product_of(std::span<const Real> factors, Bound bound);

}  // namespace ulpbench::naive
