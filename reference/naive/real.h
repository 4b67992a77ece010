// The reference computes with numbers that carry their own error bar. A kernel is written once, as its
// formula reads, and each element's tolerance falls out. docs/accuracy.md tabulates the steps.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace ulpbench::naive {

constexpr double kUnitRoundoff = 0x1p-24;
/// Each rounding step may flush a subnormal result to zero.
constexpr double kFlush = 0x1p-126;
/// How many errors from the value a sound kernel may land.
constexpr double kErrorFactor = 4;
constexpr double kLargestF32 = std::numeric_limits<float>::max();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The error of a value that f32 may overflow on the way to, depending on the order of work.
constexpr double kUnbounded = kInfinity;
/// The error of a value computed too close to a singularity for any result to be wrong.
constexpr double kNotJudged = std::numeric_limits<double>::quiet_NaN();
/// The error of a zero that may be +0 or -0, which only a pole can tell. It is far below any rounding's.
constexpr double kEitherZero = 0x1p-400;

/// A struct that has one is copied member by member. A copy of the whole would load a vector from where a
/// step has just stored two numbers, and that stalls the CPU for longer than the step took.
struct CopiedByMembers {
  CopiedByMembers() = default;
  // Defaults would be trivial.
  constexpr CopiedByMembers(const CopiedByMembers& /*other*/) noexcept {}
  constexpr CopiedByMembers& operator=(const CopiedByMembers& /*other*/) noexcept { return *this; }
};

struct Real {
  double value = 0;  ///< The f64 result.
  /// How far rounding would move an f32 computation of the same formula. kUnbounded and kNotJudged pass to
  /// everything computed from this number; otherwise a value that is not finite has error 0.
  double error = 0;
  /// The share of that error which comes of roundings to a type narrower than f32. Those add in squares. A
  /// step that drops the share is still sound, but less sharp.
  double narrow_share = 0;
#if defined(__x86_64__)  // Other CPUs pass three numbers in registers, which this would prevent.
  [[no_unique_address]] CopiedByMembers copying{};
#endif

  /// Not to a temporary, such as the copy of an element that an Array gives.
  Real& operator=(const Real&) & = default;

  static Real of_parts(double value, double wide, double narrow) {
    const double error = wide + narrow;
    return {value, error, narrow > 0 && std::isfinite(error) ? narrow / error : 0};
  }
  [[nodiscard]] double narrow_error() const {
    return narrow_share == 0 || !bounded() ? 0 : error * narrow_share;
  }
  [[nodiscard]] double wide_error() const { return error - narrow_error(); }
  [[nodiscard]] Real with_value(double other) const { return {other, error, narrow_share}; }
  [[nodiscard]] Real with_more_error(double wide) const {
    return of_parts(value, wide_error() + wide, narrow_error());
  }
  /// If it is 0 and `in_doubt`, it may have either sign.
  [[nodiscard]] Real with_either_zero(bool in_doubt) const {
    return in_doubt && value == 0 && error == 0 ? Real{value, kEitherZero} : *this;
  }
  /// For a step that treats both zeros alike.
  [[nodiscard]] Real without_either_zero() const { return is_exact() ? Real{value} : *this; }

  [[nodiscard]] bool bounded() const { return std::isfinite(error); }
  /// Whether a kernel's number equals it, if perhaps as the other zero.
  [[nodiscard]] bool is_exact() const { return error < kFlush * kFlush; }
  [[nodiscard]] bool may_be_zero() const { return !is_exact() && may_have_either_sign(); }
  [[nodiscard]] bool may_have_either_sign() const {
    return error > 0 && std::abs(value) <= kErrorFactor * error;
  }
};

/// A product in an error term, where 0 times anything is 0.
inline double times(double a, double b) { return a == 0 || b == 0 ? 0 : std::abs(a * b); }

/// The result of one step on `a` and `b`, which inherits these errors from them and rounds `roundings` times.
inline Real step(double value, Real a, double from_a, Real b, double from_b, double roundings = 1) {
  if (!a.bounded() || !b.bounded()) return {value, a.error + b.error};
  if (!std::isfinite(value)) return {value, 0};
  const double error = from_a + from_b + roundings * kUnitRoundoff * std::abs(value) + kFlush;
  if ((a.narrow_share == 0 && b.narrow_share == 0) || !std::isfinite(error)) return {value, error};
  const double narrow_a = from_a * a.narrow_share;
  const double narrow_b = from_b * b.narrow_share;
  return Real::of_parts(value, std::max(0.0, error - narrow_a - narrow_b), std::hypot(narrow_a, narrow_b));
}
inline Real step(double value, Real a, double from_a, double roundings = 1) {
  return step(value, a, from_a, {}, 0, roundings);
}

/// Over this share of the distance in which a function bends, its slope changes by about as much.
constexpr double kNearlyStraight = 1.0 / 64;

/// What `value`, which is function(a), inherits from a. The slope and its change serve while a's error is
/// small beside `scale`, the distance over which the function bends; beyond that, the function is followed to
/// either end of a's range.
template <class Function>
double inherited_through(const Function& function, Real a, double value, double slope, double scale = 1) {
  const double reach = kErrorFactor * a.error;
  if (!(reach > 0) || !std::isfinite(a.value)) return times(slope, a.error);
  if (!(reach > kNearlyStraight * scale)) return times(slope, a.error) * (scale > 0 ? 1 + reach / scale : 1);
  const double change =
      std::max(std::abs(function(a.value + reach) - value), std::abs(function(a.value - reach) - value));
  return std::isnan(change) ? kUnbounded : change / kErrorFactor;
}

/// A number that a kernel has to round to f32 before using it.
inline Real constant(double value) {
  return {value, static_cast<float>(value) == value ? 0 : kUnitRoundoff * std::abs(value)};
}

/// A result that a kernel holds in f32 before going on, so that it may or may not have overflowed.
inline Real held_in_f32(Real a) {
  const bool overflows = std::isfinite(a.value) && std::abs(a.value) + kErrorFactor * a.error > kLargestF32;
  return overflows ? Real{a.value, kUnbounded} : a;
}

inline Real operator-(Real a) { return a.with_value(-a.value); }
inline Real abs(Real a) { return a.with_value(std::abs(a.value)).without_either_zero(); }
inline Real operator+(Real a, Real b) { return step(a.value + b.value, a, a.error, b, b.error); }
inline Real operator-(Real a, Real b) { return a + -b; }

inline Real operator*(Real a, Real b) {
  const double value = a.value * b.value;
  // Infinity times a number of unknown sign may be either infinity, or NaN.
  if ((std::isinf(a.value) && b.may_be_zero()) || (std::isinf(b.value) && a.may_be_zero())) {
    return {value, kNotJudged};
  }
  return step(value, a, times(b.value, a.error) + kErrorFactor * a.error * b.error, b,
              times(a.value, b.error));
}

inline Real operator/(Real a, Real b) {
  const double value = a.value / b.value;
  // The quotient moves most where the divisor is least. Nearer to 0 than half, the pole is the caller's
  // concern.
  const double least = std::max(std::abs(b.value) - kErrorFactor * b.error, std::abs(b.value) / 2);
  return step(value, a, a.error / least, b, times(value, b.error) / least);
}

/// NaN wins. An operand's error counts as far as it could lift that operand above the result.
Real max(Real a, Real b);
inline Real min(Real a, Real b) { return -max(-a, -b); }

/// `a`, with an error that reaches `b` too.
Real either(Real a, Real b);

/// The error that reaches a value this far away, and the roundings of what is computed from that value.
inline double error_of_jump(double distance) {
  constexpr double kLaterRoundings = 0x1p-12;
  return distance * (1 + kLaterRoundings) / kErrorFactor;
}

/// 1 or 0. Where the answer is in doubt, both are within its tolerance.
inline Real truth(bool holds, bool in_doubt) { return {holds ? 1.0 : 0.0, in_doubt ? error_of_jump(1) : 0}; }
inline Real is_nonzero(Real a) {
  return a.bounded() ? truth(a.value != 0, a.may_be_zero()) : Real{a.value != 0 ? 1.0 : 0.0, a.error};
}
/// Whether a kernel may find them in either order, or equal.
inline bool may_tie(Real a, Real b) { return Real{a.value - b.value, a.error + b.error}.may_be_zero(); }

/// For a function that rises in steps, and does not round.
template <class Function>
Real stepwise(const Function& function, Real a) {
  const double value = function(a.value);
  if (!a.bounded() || a.is_exact()) return {value, a.error};
  const double reach = kErrorFactor * a.error;
  const double jump = std::max(function(a.value + reach) - value, value - function(a.value - reach));
  return Real{value, error_of_jump(jump)}.with_either_zero(a.may_be_zero());
}

Real sqrt(Real a);
Real sin(Real a);
Real cos(Real a);
Real exp(Real a);
Real log(Real a);
Real tanh(Real a);
Real erf(Real a);
Real pow(Real base, Real exponent);

Real sigmoid(Real x);

}  // namespace ulpbench::naive
