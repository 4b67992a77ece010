#include "reference/naive/sum.h"

#include <algorithm>
#include <functional>

#include "reference/naive/regularity.h"
#include "reference/support/clones.h"

namespace ulpbench::naive {
namespace {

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

/// The moments of the wide errors that the products inherit from `a` and `b`.
Moments moments_of_errors(const Factors& a, const Factors& b) {
  const size_t count = a.values.size();
  if (a.wide_errors.empty() && b.wide_errors.empty()) return {};
  if (a.wide_errors.empty()) return moments_of_products(a.values.data(), b.wide_errors.data(), count);
  if (b.wide_errors.empty()) return moments_of_products(a.wide_errors.data(), b.values.data(), count);
  double sum = 0;
  double squares = 0;
#pragma omp simd reduction(+ : sum, squares)
  for (size_t i = 0; i < count; ++i) {
    const double error = std::abs(a.values[i]) * b.wide_errors[i] +
                         (std::abs(b.values[i]) + kErrorFactor * b.wide_errors[i]) * a.wide_errors[i];
    sum += error;
    squares += error * error;
  }
  return {sum, sum, squares};
}

/// The same for the narrow ones, whose parts add in squares.
Moments moments_of_narrow_errors(const Factors& a, const Factors& b) {
  Moments total;
  const auto add = [&](const std::vector<double>& errors, const std::vector<double>& factors, double weight) {
    if (errors.empty() || factors.empty()) return;
    const Moments part = moments_of_products(errors.data(), factors.data(), errors.size());
    total.magnitudes += weight * part.magnitudes;
    total.squares += weight * weight * part.squares;
  };
  add(a.narrow_errors, b.values, 1);
  add(b.narrow_errors, a.values, 1);
  add(a.narrow_errors, b.narrow_errors, kErrorFactor);
  add(a.narrow_errors, b.wide_errors, kErrorFactor);
  add(b.narrow_errors, a.wide_errors, kErrorFactor);
  return total;
}

}  // namespace

Sum& Sum::add(Real term) {
  ++count_;
  value_ += term.value;
  const double wide = term.wide_error();
  const double narrow = term.narrow_error();
  errors_ += wide;
  squared_errors_ += wide * wide;
  narrow_errors_ += narrow;
  squared_narrow_errors_ += narrow * narrow;
  if (std::isfinite(term.value)) {
    magnitudes_ += std::abs(term.value);
    squares_ += term.value * term.value;
    if (keeps_terms_) terms_.push_back(term.value);
  }
  return *this;
}

Sum& Sum::add_products(const Factors& a, const Factors& b, const std::optional<Moments>& known) {
  const size_t count = a.values.size();
  const Moments terms = known ? *known : moments_of_products(a.values.data(), b.values.data(), count);
  const Moments errors = moments_of_errors(a, b);
  const Moments narrow = moments_of_narrow_errors(a, b);
  if (!std::isfinite(terms.magnitudes + errors.magnitudes + narrow.magnitudes)) {
    for (size_t i = 0; i < count; ++i) add(a[i] * b[i]);
    return *this;
  }
  if (keeps_terms_) {
    terms_.resize(terms_.size() + count);
    std::ranges::transform(a.values, b.values, terms_.end() - static_cast<ptrdiff_t>(count),
                           std::multiplies());
  }
  add_exact(terms, count);
  errors_ += errors.magnitudes;
  squared_errors_ += errors.squares;
  narrow_errors_ += narrow.magnitudes;
  squared_narrow_errors_ += narrow.squares;
  return *this;
}

Sum& Sum::add_exact(const Moments& terms, size_t count) {
  count_ += static_cast<double>(count);
  value_ += terms.sum;
  magnitudes_ += terms.magnitudes;
  squares_ += terms.squares;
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
  narrow_errors_ *= size;
  squared_narrow_errors_ *= size * size;
  return *this;
}

Sum& Sum::may_defer(double most, double least) {
  const double error = reach() * most > kLargestF32 ? kUnbounded : count_ * kFlush * (1 / least - 1);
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
  if (reach() > kLargestF32) return {value_, kUnbounded};
  if (std::isinf(value_)) return {value_, 0};
  const double error =
      between(std::sqrt(squared_errors_) + kUnitRoundoff * std::sqrt(count_ * (value_ * value_ + squares_)),
              errors_ + kUnitRoundoff * count_ * magnitudes_);
  return Real::of_parts(value_, error + count_ * kFlush, narrow_error());
}

Real Sum::total(const std::optional<Accumulator>& accumulator) const {
  const Real sum = total();
  if (!accumulator || !std::isfinite(sum.value) || magnitudes_ == 0) return sum;
  const double terms = accumulator->promote_every > 0
                           ? std::min(count_, static_cast<double>(accumulator->promote_every))
                           : count_;
  const double steps = std::ceil(terms / static_cast<double>(accumulator->block));
  const double size = std::sqrt(value_ * value_ + squares_);
  const double unit = std::exp2(-static_cast<double>(accumulator->fraction_bits));
  if (!accumulator->truncates) {
    // The second part is for a sum of one sign, which stops growing once its terms are below its last bit.
    const double lost = std::min(1.0, steps * unit / 2);
    return sum.with_more_error((size * std::sqrt(steps) * unit + std::abs(value_) * lost * lost) /
                               kErrorFactor);
  }
  // Each product loses its low bits, and so does the running sum at each step. Neither averages out.
  const double of_products = unit * (std::sqrt(terms) + terms * std::abs(value_) / magnitudes_);
  const double of_steps = std::max(unit, 2 * kUnitRoundoff) * steps;
  return sum.with_more_error(size * (of_products + of_steps) / kErrorFactor);
}

double Sum::reach() const {
  const double errors = errors_ + narrow_errors_;
  return magnitudes_ + (std::isfinite(errors) ? kErrorFactor * errors : 0);
}

double Sum::narrow_error() const {
  if (narrow_errors_ == 0) return 0;
  // The second part is for an error that all terms share, such as that of a rounded, broadcast factor.
  const double shared = squares_ > 0 ? value_ * value_ / squares_ : 0;
  return std::min(narrow_errors_, between(std::sqrt(squared_narrow_errors_ * (1 + shared)), narrow_errors_));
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
  for (const Real& factor : factors) {
    const Real next = product * factor;
    product =
        step(next.value, product, times(std::abs(factor.value) + kErrorFactor * factor.error, product.error),
             factor, times(product.value, factor.error), 0);
    if (!next.bounded()) product.error = next.error;
    const double size = std::abs(factor.value);
    if (std::isfinite(size)) largest *= std::max(1.0, size + kErrorFactor * factor.error);
    if (size > 0) smallest *= std::min(1.0, size);
  }
  const auto count = static_cast<double>(factors.size());
  const bool may_flush = smallest < kFlush;
  if (product.bounded() && (largest > kLargestF32 || (may_flush && std::isinf(product.value))))
    return {product.value, kUnbounded};
  return step(product.value, product, product.error, {}, may_flush ? count * kFlush * largest : 0,
              bound == Bound::typical ? std::sqrt(count) : count);
}

}  // namespace ulpbench::naive
