#include "reference/naive/contraction.h"

#include <algorithm>

namespace ulpbench::naive {
namespace {

bool is_narrow_integer(const Input& input) {
  return is_integer(input.stored.dtype) && traits(input.stored.dtype).bits <= 8;
}

Contraction::Row::Quantized parts_of(const Input& input, double stored, Dim position) {
  return {stored, input.scale ? input.scale[position] : 1, input.zero_point ? input.zero_point[position] : 0};
}

bool same_group(const Contraction::Row::Quantized& a, const Contraction::Row::Quantized& b) {
  return a.scale == b.scale && a.zero_point == b.zero_point;
}

}  // namespace

Real rounded_for_products(Real factor, Math math) {
  if (math == Math::strict || !std::isfinite(factor.value)) return factor;
  // tf32 has the precision of f16 and the range of bf16.
  const DTypeTraits& precision = traits(math == Math::bf16 ? DType::bf16 : DType::f16);
  const DTypeTraits& range = traits(math == Math::f16 ? DType::f16 : DType::bf16);
  const double magnitude = std::abs(factor.value);
  if (magnitude > range.highest) return {factor.value, kUnbounded};
  const bool is_held =
      factor.error == 0 && magnitude >= std::ldexp(1, range.min_exponent) &&
      std::fmod(magnitude, std::ldexp(1, std::ilogb(magnitude) - precision.mantissa_bits)) == 0;
  if (magnitude == 0 || is_held) return factor;
  const double rounding =
      std::ldexp(std::max(magnitude, std::ldexp(1, range.min_exponent)), -precision.mantissa_bits - 1);
  return {factor.value, factor.error + rounding};
}

Contraction::Contraction(const Input& a, const Input& b, bool scales_factor_out, const Context& context)
    : bound_(context.bound),
      math_(context.math),
      exact_(scales_factor_out && is_narrow_integer(a) && is_narrow_integer(b)),
      has_zero_point_(a.zero_point || b.zero_point),
      unscaled_{1 / std::abs(a.scale.second_scale()), 1 / std::abs(b.scale.second_scale())} {}

void Contraction::gather(const Input& input, std::span<const Dim> positions, Row& row) const {
  row.factors.values.resize(positions.size());
  std::ranges::transform(positions, row.factors.values.begin(),
                         [&](Dim position) { return position == kPadding ? 0 : input.stored[position]; });
  interpret(input, positions, row);
}

[[gnu::flatten]] void Contraction::interpret(const Input& input, std::span<const Dim> positions,
                                             Row& row) const {
  std::vector<double>& values = row.factors.values;
  row.factors.errors.clear();
  row.common_scale.reset();
  row.quantized.clear();
  if (!exact_ && has_zero_point_) {
    Row::Quantized parts;
    for (size_t k = 0; k < positions.size(); ++k) {
      parts.stored = parts.zero_point;  // Padding stays in the group that it follows.
      if (positions[k] != kPadding) parts = parts_of(input, values[k], positions[k]);
      row.quantized.push_back(parts);
    }
  }
  if (input.is_plain() && math_ == Math::strict) return;
  for (size_t k = 0; k < positions.size(); ++k) {
    if (positions[k] == kPadding) continue;
    if (exact_) {
      const Row::Quantized parts = parts_of(input, values[k], positions[k]);
      row.factors.set(k, {parts.stored - parts.zero_point, input.error_at(positions[k])});
      if (input.scale) row.common_scale = parts.scale;
    } else {
      row.factors.set(k, rounded_for_products(input.real_of(values[k], positions[k]), math_));
    }
  }
}

/// For each run of terms that share their scales and zero points, s * (sum x q - z * sum x).
Sum Contraction::sum_by_groups(const Row& a, const Row& b) const {
  Sum groups(bound_);
  const size_t count = a.quantized.size();
  for (size_t first = 0, k = 0; first < count; first = k) {
    const Row::Quantized& left = a.quantized[first];
    const Row::Quantized& right = b.quantized[first];
    Sum products(bound_);
    Sum of_left(bound_);
    Sum of_right(bound_);
    do {
      products.add(Real{a.quantized[k].stored * b.quantized[k].stored});
      of_left.add(Real{a.quantized[k].stored});
      of_right.add(Real{b.quantized[k].stored - right.zero_point});
      ++k;
    } while (k < count && same_group(a.quantized[k], left) && same_group(b.quantized[k], right));
    Real group = products.total();
    if (right.zero_point != 0) group = group - Real{right.zero_point} * of_left.total();
    if (left.zero_point != 0) group = group - Real{left.zero_point} * of_right.total();
    groups.add(group * Real{left.scale * right.scale});
  }
  return groups;
}

[[gnu::flatten]] Real Contraction::dot(const Row& a, const Row& b, std::optional<Real> bias,
                                       double alpha) const {
  Sum products(bound_);
  products.add_products(a.factors, b.factors);
  if (exact_) {
    Real y{products.total().value, products.inherited_error()};
    if (a.common_scale) y = y * Real{*a.common_scale};
    if (b.common_scale) y = y * Real{*b.common_scale};
    if (alpha != 1) y = y * Real{alpha};
    return bias ? y + *bias : y;
  }
  const auto finish = [&](Sum& sum) {
    if (const auto [left, right] = unscaled_; left != 1 || right != 1)
      sum.may_defer(std::max(left, 1.0) * std::max(right, 1.0), std::min(left, 1.0) * std::min(right, 1.0));
    if (alpha != 1) sum.scale({alpha});
    if (bias) sum.add(*bias);
    return sum.total();
  };
  Real y = finish(products);
  if (has_zero_point_) {
    // Dequantizing first and factoring the zero point out are both sound, and either can be the less
    // accurate.
    Sum groups = sum_by_groups(a, b);
    y.error = std::max(y.error, finish(groups).error);
  }
  return y;
}

}  // namespace ulpbench::naive
