#include "reference/naive/contraction.h"

#include <algorithm>

namespace ulpbench::naive {
namespace {

bool is_narrow_integer(const Input& input) {
  return is_integer(input.stored.dtype) && traits(input.stored.dtype).bits <= 8;
}

/// Calls `visit(begin, end, block)` for runs of positions that lie in one block, and cover all but the
/// padding.
template <class Visit>
void for_each_run(const Input& input, std::span<const Dim> positions, const Visit& visit) {
  const Dim count = std::ssize(positions);
  for (Dim k = 0; k < count;) {
    const Dim begin = k;
    const Dim first = positions[k];
    if (first == Contraction::kPadding) {
      ++k;
      continue;
    }
    const Dim step = k + 1 < count ? positions[k + 1] - first : 0;
    const Dim end = k + std::min({count - k, input.scale.alike_from(first, step),
                                  input.zero_point.alike_from(first, step)});
    for (Dim next = first; k < end && positions[k] == next; next += step) ++k;
    visit(begin, k, input.block_at(first));
  }
}

constexpr Dim kValuesOfFourBits = 16;

/// Replaces each 4-bit integer from `begin` until `end` by `real_of` it, which is called once for each value.
template <class RealOf>
void replace_by_table(Factors& factors, Dim begin, Dim end, double lowest, const RealOf& real_of) {
  using Table = std::array<double, kValuesOfFourBits>;
  Table values;
  Table wide_errors;
  Table narrow_errors;
  for (Dim i = 0; i < kValuesOfFourBits; ++i) {
    const Real real = real_of(Real{lowest + static_cast<double>(i)});
    values[i] = real.value;
    wide_errors[i] = real.wide_error();
    narrow_errors[i] = real.narrow_error();
  }
  const auto look_up = [&](const Table& table, std::vector<double>& results) {
    results.resize(factors.values.size());
    for (Dim k = begin; k < end; ++k) results[k] = table[static_cast<int>(factors.values[k] - lowest)];
  };
  if (wide_errors != Table{}) look_up(wide_errors, factors.wide_errors);
  if (narrow_errors != Table{}) look_up(narrow_errors, factors.narrow_errors);
  look_up(values, factors.values);
}

bool same_group(const Contraction::Row::Quantized& a, const Contraction::Row::Quantized& b) {
  return a.scale == b.scale && a.zero_point == b.zero_point;
}

}  // namespace

Contraction::Contraction(const Input& a, const Input& b, bool scales_factor_out, const Context& context)
    : bound_(context.evaluation.bound),
      pairs_(context.evaluation.pairs),
      may_round_(context.may_round_factors()),
      accumulator_(context.arithmetic.accumulator_for(a.dtype, b.dtype, context.math)),
      exact_(scales_factor_out && is_narrow_integer(a) && is_narrow_integer(b)),
      has_zero_point_(a.zero_point || b.zero_point),
      unscaled_{1 / std::abs(a.scale.second_scale()), 1 / std::abs(b.scale.second_scale())},
      is_plain_(!exact_ && !has_zero_point_ && !needs_magnitudes()) {}

void Contraction::gather(const Input& input, std::span<const Dim> positions, Row& row) const {
  row.factors.values.resize(positions.size());
  std::ranges::transform(positions, row.factors.values.begin(),
                         [&](Dim position) { return position == kPadding ? 0 : input.stored[position]; });
  interpret(input, positions, row);
}

[[gnu::flatten]] void Contraction::interpret(const Input& input, std::span<const Dim> positions,
                                             Row& row) const {
  std::vector<double>& values = row.factors.values;
  row.factors.clear_errors();
  row.common_scale.reset();
  row.quantized.clear();
  if ((!exact_ && has_zero_point_) || pairs_ != Pairs::exact) {
    // Padding stays in the group that it follows.
    const auto pad_until = [&](size_t end) {
      Row::Quantized padding = row.quantized.empty() ? Row::Quantized{} : row.quantized.back();
      padding.stored = padding.zero_point;
      row.quantized.resize(end, padding);
    };
    for_each_run(input, positions, [&](Dim begin, Dim end, const Input::Block& block) {
      pad_until(begin);
      for (Dim k = begin; k < end; ++k)
        row.quantized.push_back({values[k], block.scale.value, block.zero_point});
    });
    pad_until(positions.size());
  }
  if (input.is_plain() && !may_round_) return;
  const DTypeTraits& stored = traits(input.stored.dtype);
  const bool has_few_values = is_integer(stored.dtype) && stored.bits == 4 && input.errors == nullptr;
  for_each_run(input, positions, [&](Dim begin, Dim end, const Input::Block& block) {
    const auto real_of = [&](Real q) {
      return exact_ ? q.with_value(q.value - block.zero_point) : may_round_(input.dequantized(q, block));
    };
    if (exact_ && input.scale) row.common_scale = block.scale.value;
    if (has_few_values && end - begin > kValuesOfFourBits)
      return replace_by_table(row.factors, begin, end, stored.lowest, real_of);
    for (Dim k = begin; k < end; ++k) row.factors.set(k, real_of(input.with_error(values[k], positions[k])));
  });
}

Contraction::Row Contraction::computed_row(const Input& input, Dim first,
                                           std::span<const Dim> offsets) const {
  Row row;
  for (const Dim offset : offsets) row.factors.push(may_round_(input[first + offset]));
  return row;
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

double Contraction::lost_in_pairs(const Row& a, const Row& b) const {
  const double shift = pairs_ == Pairs::saturate_unsigned ? -INT8_MIN : 0;
  const auto product = [&](size_t k) { return (a.quantized[k].stored + shift) * b.quantized[k].stored; };
  double lost = 0;
  for (size_t k = 0; k + a.channel_step < a.quantized.size(); ++k) {
    if (k / a.channel_step % 2 != 0) continue;
    const double pair = product(k) + product(k + a.channel_step);
    lost += pair - std::clamp<double>(pair, INT16_MIN, INT16_MAX);
  }
  return lost;
}

bool Contraction::needs_magnitudes() const {
  return bound_ != Bound::typical || accumulator_ || unscaled_ != std::array<double, 2>{1, 1};
}

std::optional<ProductTile> Contraction::tile_of(std::span<const Row> a, std::span<const Row> b) const {
  if (std::min(a.size(), b.size()) < ProductTile::kFewestLines) return std::nullopt;
  const auto lines = [](std::span<const Row> rows) {
    std::vector<const double*> starts(rows.size());
    std::ranges::transform(rows, starts.begin(), [](const Row& row) { return row.factors.values.data(); });
    return starts;
  };
  return ProductTile(lines(a), lines(b), a.front().factors.values.size(), needs_magnitudes());
}

[[gnu::flatten]] Real Contraction::dot(const Meeting& meeting, const std::optional<Real>& bias,
                                       double alpha) const {
  const auto& [a, b, terms] = meeting;
  // A tile may only bound the magnitudes, and must not make an overflow of that.
  constexpr double kFarFromOverflow = kLargestF32 * 0x1p-30;
  if (!terms || !(terms->magnitudes * std::max(1.0, std::abs(alpha)) < kFarFromOverflow))
    return any_dot({a, b, std::nullopt}, bias, alpha);
  if (!is_plain_ || alpha != 1 || !a.factors.is_exact() || !b.factors.is_exact())
    return any_dot(meeting, bias, alpha);
  Sum sum(Bound::typical);
  sum.add_exact(*terms, a.factors.values.size());
  if (bias) sum.add(*bias);
  return sum.total();
}

[[gnu::flatten, gnu::noinline]] Real Contraction::any_dot(const Meeting& meeting,
                                                          const std::optional<Real>& bias,
                                                          double alpha) const {
  const Row& a = meeting.a;
  const Row& b = meeting.b;
  Sum products(bound_);
  products.add_products(a.factors, b.factors, meeting.terms);
  if (exact_) {
    Real y = products.exact_total();
    if (pairs_ != Pairs::exact) y.value -= lost_in_pairs(a, b);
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
    return sum.total(accumulator_);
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
