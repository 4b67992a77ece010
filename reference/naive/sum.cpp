#include "reference/naive/sum.h"

#include <algorithm>
#include <functional>

#include "reference/naive/regularity.h"
#include "reference/support/clones.h"

namespace ulpbench::naive {
namespace {

struct Moments {
  double sum = 0;
  double magnitudes = 0;
  double squares = 0;
};

/// The one tight loop of the reference.
ULPBENCH_ALSO_FOR_WIDE_VECTORS Moments moments_of_products(const double* a, const double* b, size_t count) {
  // Both halves at once, so that no addition waits for the one before it.
  const size_t half = count / 2;
  const double last = count % 2 == 1 ? a[count - 1] * b[count - 1] : 0;
  double sum = last;
  double magnitudes = std::abs(last);
  double squares = last * last;
#pragma omp simd reduction(+ : sum, magnitudes, squares)
  for (size_t i = 0; i < half; ++i) {
    const double first = a[i] * b[i];
    const double second = a[half + i] * b[half + i];
    sum += first + second;
    magnitudes += std::abs(first) + std::abs(second);
    squares += first * first + second * second;
  }
  return {sum, magnitudes, squares};
}

/// The moments of the errors that the products inherit from `a` and `b`.
Moments moments_of_errors(const Factors& a, const Factors& b) {
  const size_t count = a.values.size();
  if (a.errors.empty() && b.errors.empty()) return {};
  if (a.errors.empty()) return moments_of_products(a.values.data(), b.errors.data(), count);
  if (b.errors.empty()) return moments_of_products(a.errors.data(), b.values.data(), count);
  double sum = 0;
  double squares = 0;
#pragma omp simd reduction(+ : sum, squares)
  for (size_t i = 0; i < count; ++i) {
    const double error = std::abs(a.values[i]) * b.errors[i] +
                         (std::abs(b.values[i]) + kErrorFactor * b.errors[i]) * a.errors[i];
    sum += error;
    squares += error * error;
  }
  return {sum, sum, squares};
}

}  // namespace

Sum& Sum::add(Real term) {
  ++count_;
  value_ += term.value;
  errors_ += term.error;
  squared_errors_ += term.error * term.error;
  if (std::isfinite(term.value)) {
    magnitudes_ += std::abs(term.value);
    squares_ += term.value * term.value;
    if (keeps_terms_) terms_.push_back(term.value);
  }
  return *this;
}

Sum& Sum::add_products(const Factors& a, const Factors& b) {
  const size_t count = a.values.size();
  const Moments terms = moments_of_products(a.values.data(), b.values.data(), count);
  const Moments errors = moments_of_errors(a, b);
  if (!std::isfinite(terms.magnitudes + errors.magnitudes)) {
    for (size_t i = 0; i < count; ++i) add(a[i] * b[i]);
    return *this;
  }
  if (keeps_terms_) {
    terms_.resize(terms_.size() + count);
    std::ranges::transform(a.values, b.values, terms_.end() - static_cast<ptrdiff_t>(count),
                           std::multiplies());
  }
  count_ += static_cast<double>(count);
  value_ += terms.sum;
  magnitudes_ += terms.magnitudes;
  squares_ += terms.squares;
  errors_ += errors.magnitudes;
  squared_errors_ += errors.squares;
  return *this;
}

Sum& Sum::scale(Real factor) {
  const Real before = total();
  if (!before.bounded() || !std::isfinite(before.value * factor.value)) {
    return *this = Sum(bound_).add(before * factor);
  }
  const double size = std::abs(factor.value);
  const double own_error = (Real{value_} * factor).error + count_ * kFlush * size;
  earlier_growth_ = growth();
  terms_.clear();
  value_ *= factor.value;
  magnitudes_ *= size;
  squares_ *= size * size;
  errors_ = errors_ * size + own_error;
  squared_errors_ = squared_errors_ * size * size + own_error * own_error;
  return *this;
}

Sum& Sum::may_defer(double most, double least) {
  const double error = magnitudes_ * most > kLargestF32 ? kUnbounded : count_ * kFlush * (1 / least - 1);
  errors_ += error;
  squared_errors_ += error * error;
  return *this;
}

Sum Sum::restarted() const {
  Sum sum(bound_);
  sum.keeps_terms_ = false;
  sum.earlier_growth_ = growth();
  return sum;
}

Real Sum::total() const {
  if (!std::isfinite(errors_)) return {value_, errors_};
  if (std::isnan(value_)) return {value_, 0};
  if (magnitudes_ > kLargestF32) return {value_, kUnbounded};
  if (std::isinf(value_)) return {value_, 0};
  const double error =
      between(std::sqrt(squared_errors_) + kUnitRoundoff * std::sqrt(count_ * (value_ * value_ + squares_)),
              errors_ + kUnitRoundoff * count_ * magnitudes_);
  return {value_, error + count_ * kFlush};
}

double Sum::growth() const {
  return terms_.empty() ? earlier_growth_ : std::max(earlier_growth_, error_growth(terms_));
}

double Sum::between(double typical, double worst_case) const {
  if (bound_ == Bound::by_data) return std::max(typical, std::min(typical * growth(), worst_case));
  return bound_ == Bound::typical ? typical : worst_case;
}

Real product_of(std::span<const Real> factors, Bound bound) {
  Real product{1};
  double largest = 1;  // Of any partial product, and likewise the smallest.
  double smallest = 1;
  for (const Real factor : factors) {
    const Real next = product * factor;
    product = step(next.value, product, factor,
                   times(product.value, factor.error) +
                       times(std::abs(factor.value) + kErrorFactor * factor.error, product.error),
                   0);
    if (!next.bounded()) product.error = next.error;
    const double size = std::abs(factor.value);
    if (std::isfinite(size)) largest *= std::max(1.0, size + kErrorFactor * factor.error);
    if (size > 0) smallest *= std::min(1.0, size);
  }
  const auto count = static_cast<double>(factors.size());
  const bool may_flush = smallest < kFlush;
  if (product.bounded() && (largest > kLargestF32 || (may_flush && std::isinf(product.value))))
    return {product.value, kUnbounded};
  return step(product.value, product, {}, product.error + (may_flush ? count * kFlush * largest : 0),
              bound == Bound::typical ? std::sqrt(count) : count);
}

}  // namespace ulpbench::naive
