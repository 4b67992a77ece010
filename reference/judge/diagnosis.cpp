// Each rule tests one explanation against every wrong element, and gives a phrase only if it fits them all.
#include "reference/judge/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>

#include "reference/judge/misses.h"

namespace ulpbench {
namespace {

using std::ranges::all_of;

struct Evidence {
  const Problem& problem;
  const ValuesByName& inputs;
  const naive::Array& expected;
  const Values& actual;
  Fault fault;
  Misses misses;
  Region region;

  [[nodiscard]] Dim count() const { return std::ssize(misses); }
  [[nodiscard]] bool all_finite() const {
    return all_of(
        misses, [](const Miss& miss) { return std::isfinite(miss.expected) && std::isfinite(miss.actual); });
  }
  /// Whether nearly every element of the region is wrong, of those that are not 0.
  [[nodiscard]] bool widespread() const {
    const auto zeros = static_cast<double>(std::ranges::count(expected.data, 0.0, &naive::Real::value));
    return static_cast<double>(count()) >=
           0.75 * static_cast<double>(region.elements) * (1 - zeros / static_cast<double>(expected.size()));
  }
  [[nodiscard]] bool expected_values_differ() const {
    return !all_of(misses, [&](const Miss& miss) {
      return std::abs(miss.expected - misses[0].expected) <= miss.tolerance;
    });
  }
};

template <class Figure>
double median_of(const Misses& misses, const Figure& figure) {
  std::vector<double> figures;
  for (const Miss& miss : misses) figures.push_back(figure(miss));
  const auto middle = figures.begin() + std::ssize(figures) / 2;
  std::ranges::nth_element(figures, middle);
  return *middle;
}

std::string special_values(const Evidence& evidence) {
  const Misses& misses = evidence.misses;
  if (all_of(misses, [](const Miss& miss) { return std::isnan(miss.expected); })) return "NaN lost";
  if (all_of(misses, [](const Miss& miss) { return std::isnan(miss.actual); }))
    return "NaN stands where none is due";
  if (all_of(misses, [&](const Miss& miss) {
        return std::isinf(round_to(evidence.actual.dtype, miss.expected)) && std::isfinite(miss.actual);
      }))
    return "infinity lost";
  if (all_of(misses,
             [](const Miss& miss) { return std::isfinite(miss.expected) && std::isinf(miss.actual); }))
    return "infinity stands where a finite number is due";
  return "";
}

std::string saturation(const Evidence& evidence) {
  constexpr std::tuple<double, double, std::string_view> kLimits[] = {{-32768, 32767, "16 bits"},
                                                                      {0, 65535, "16 bits"},
                                                                      {-65504, 65504, "the largest f16"},
                                                                      {-128, 127, "8 bits"},
                                                                      {0, 255, "8 bits"}};
  for (const auto& [lowest, highest, name] : kLimits) {
    const auto clamped = [low = lowest, high = highest](const Miss& miss) {
      return miss.actual == std::clamp(miss.expected, low, high);
    };
    const auto is_zero = [](const Miss& miss) { return miss.actual == 0; };
    if (all_of(evidence.misses, clamped) && !all_of(evidence.misses, is_zero))
      return fmt::format("saturated at {}", name);
  }
  return "";
}

std::string wrapping(const Evidence& evidence) {
  if (!is_integer(evidence.actual.dtype)) return "";
  for (const int bits : {32, 16, 8}) {
    const auto wraps = [&](const Miss& miss) {
      const double apart = std::nearbyint(evidence.expected[miss.position].value) - miss.actual;
      return apart != 0 && std::fmod(apart, std::ldexp(1, bits)) == 0;
    };
    // One miss in 256 is such a multiple by chance.
    if (evidence.count() * bits >= 16 && all_of(evidence.misses, wraps))
      return fmt::format("wrapped around at {} bits", bits);
  }
  return "";
}

/// As x86's multiply-add of bytes does without VNNI.
std::string pair_saturation(const Evidence& evidence) {
  const Problem& problem = evidence.problem;
  const auto plain_integers = [](const Operand* operand) {
    return is_integer(operand->dtype) && !operand->quantized() && rank(operand->shape) >= 2;
  };
  if (!std::holds_alternative<MatMul>(problem.layer) || problem.operands().size() != 3 ||
      !problem.post_ops.empty())
    return "";
  if (!plain_integers(&problem.input(0)) || !plain_integers(&problem.input(1)) ||
      problem.output().quantized())
    return "";
  const MatMul::Matrices shapes = MatMul::as_matrices(problem.input(0).shape, problem.input(1).shape);
  const Values& a = evidence.inputs.at(problem.input(0).name);
  const Values& b = evidence.inputs.at(problem.input(1).name);
  const Dim depth = shapes.a.back();
  const Dim columns = shapes.y.back();
  Shape rows_of_y = shapes.y;
  Shape rows_of_a = shapes.a;
  Shape columns_of_b = shapes.b;
  rows_of_y.back() = rows_of_a.back() = columns_of_b.end()[-2] = 1;
  const bool fits = all_of(evidence.misses, [&](const Miss& miss) {
    const Dim row = naive::broadcast_position(miss.position / columns, rows_of_y, rows_of_a);
    const Dim matrix = naive::broadcast_position(miss.position, shapes.y, columns_of_b) / columns;
    const auto product = [&](Dim k) {
      return k < depth ? a[row * depth + k] * b[(matrix * depth + k) * columns + miss.position % columns] : 0;
    };
    double sum = 0;
    for (Dim k = 0; k < depth; k += 2) sum += std::clamp(product(k) + product(k + 1), -32768.0, 32767.0);
    return round_to(evidence.actual.dtype, sum) == miss.actual;
  });
  return fits ? "each pair of products is saturated at 16 bits" : "";
}

std::string misplacement(const Evidence& evidence) {
  // A few results that are each one step off may look swapped.
  if (evidence.count() < 2 || !evidence.all_finite() ||
      (evidence.fault == Fault::precision && is_integer(evidence.actual.dtype)))
    return "";
  Misses wanted = evidence.misses;
  Misses found = evidence.misses;
  std::ranges::sort(wanted, {}, &Miss::expected);
  std::ranges::sort(found, {}, &Miss::actual);
  const double widest = std::ranges::max(wanted, {}, &Miss::tolerance).tolerance;
  Dim near_misses = 0;  // Two close values may sort the other way round.
  Dim far_from_home = 0;
  for (Dim i = 0; i < evidence.count(); ++i) {
    const double apart = std::abs(found[i].actual - wanted[i].expected);
    if (apart > 2 * widest) return "";
    near_misses += apart > wanted[i].tolerance ? 1 : 0;
    far_from_home += std::abs(found[i].actual - found[i].expected) > 8 * found[i].tolerance ||
                             is_integer(evidence.actual.dtype)
                         ? 1
                         : 0;
  }
  return near_misses * 20 <= evidence.count() && far_from_home * 2 > evidence.count()
             ? "the right values are in the wrong places"
             : "";
}

std::string one_value(const Evidence& evidence) {
  const double value = evidence.misses[0].actual;
  const bool alike = all_of(evidence.misses, [&](const Miss& miss) { return miss.actual == value; });
  return alike && evidence.count() >= 2 && evidence.expected_values_differ()
             ? fmt::format("every wrong element is {:.9g}", value)
             : "";
}

std::string offset_or_factor(const Evidence& evidence) {
  const Misses& misses = evidence.misses;
  if (evidence.count() < 3 || !evidence.all_finite() || !evidence.widespread()) return "";
  const DType dtype = evidence.actual.dtype;
  // An integer result is the rounded value and then the offset, as far as its type reaches.
  const auto due = [&](const Miss& miss) {
    return is_integer(dtype) ? std::nearbyint(evidence.expected[miss.position].value) : miss.expected;
  };
  const double offset_error =
      is_integer(dtype) ? 0 : median_of(misses, [&](const Miss& miss) { return ulp_at(dtype, miss.actual); });
  const auto fits = [&](double factor, double offset) {
    Dim clear = 0;  // Noise just outside the tolerance would fit any small offset.
    for (const Miss& miss : misses) {
      const double room = std::max(1.0, std::abs(factor)) * miss.tolerance + ulp_at(dtype, miss.actual) / 2 +
                          (offset != 0 ? offset_error : 0);
      const double predicted = due(miss) * factor + offset;
      const double left =
          std::abs(miss.actual - (is_integer(dtype) ? round_to(dtype, predicted) : predicted));
      if (left > 2 * room) return false;
      clear += 4 * left < std::abs(miss.actual - miss.expected) ? 1 : 0;
    }
    return clear * 4 >= evidence.count() * 3;
  };
  const double offset = median_of(misses, [&](const Miss& miss) { return miss.actual - due(miss); });
  const double factor =
      median_of(misses, [&](const Miss& miss) { return due(miss) == 0 ? 0 : miss.actual / due(miss); });
  // Where next to nothing is due, any result is some factor too large.
  const bool lost = std::abs(factor) > 0x1p32;
  const std::string as_offset = fits(1, offset) ? fmt::format("a constant offset of {:+.5g}", offset) : "";
  const std::string as_factor =
      factor != 0 && !lost && fits(factor, 0) ? fmt::format("a constant factor of {:.7g}", factor) : "";
  if (as_offset.empty() && as_factor.empty()) return "";
  return "off by " + as_offset + (as_offset.empty() || as_factor.empty() ? "" : " or ") + as_factor;
}

std::string rounding(const Evidence& evidence) {
  constexpr Dim kFewest = 8;
  const DType dtype = evidence.actual.dtype;
  const Misses& misses = evidence.misses;
  const auto adjacent = [&](const Miss& miss) {
    return std::abs(miss.actual - miss.expected) < ulp_at(dtype, miss.expected);
  };
  if (evidence.count() < kFewest || !all_of(misses, adjacent)) return "";
  if (all_of(misses, [&](const Miss& miss) {
        return std::abs(miss.actual - miss.expected) == ulp_at(dtype, miss.expected) / 2;
      }))
    return "ties are not rounded to even";
  if (all_of(misses, [](const Miss& miss) { return std::abs(miss.actual) < std::abs(miss.expected); }))
    return "rounded toward zero, not to nearest";
  if (all_of(misses, [](const Miss& miss) { return miss.actual < miss.expected; }))
    return "rounded down, not to nearest";
  if (all_of(misses, [](const Miss& miss) { return miss.actual > miss.expected; }))
    return "rounded up, not to nearest";
  return "";
}

std::string precision_loss(const Evidence& evidence) {
  constexpr Dim kFewest = 4;
  if (evidence.fault != Fault::precision || !evidence.all_finite() || is_integer(evidence.actual.dtype))
    return "";
  if (evidence.count() < std::min(kFewest, evidence.expected.size()) ||
      evidence.count() * 20 < evidence.region.elements)
    return "";
  const auto error_of = [](const Miss& miss) { return std::abs(miss.actual - miss.expected); };
  if (median_of(evidence.misses, [&](const Miss& miss) { return error_of(miss) / std::abs(miss.expected); }) >
      kSmallMiss) {
    return fmt::format("an absolute error of up to {:.2g} swamps the small results",
                       error_of(std::ranges::max(evidence.misses, {}, error_of)));
  }
  // Over the misses alone when they are few; otherwise leaving out the rest would overstate the error.
  const bool throughout = evidence.region.phrase.empty() && evidence.count() * 4 >= evidence.expected.size();
  double values = 0;
  double errors = 0;
  const auto add = [&](double expected, double actual) {
    if (!std::isfinite(actual - expected)) return;
    values += expected * expected;
    errors += (actual - expected) * (actual - expected);
  };
  if (throughout) {
    for (Dim i = 0; i < evidence.expected.size(); ++i) add(evidence.expected[i].value, evidence.actual[i]);
  } else {
    for (const Miss& miss : evidence.misses) add(miss.expected, miss.actual);
  }
  // Rounding to p bits leaves an rms error of about 2^-(p + 1) of the value.
  const double bits = std::max(0.0, std::round(std::log2(values / errors) / 2 - 1));
  const char* like = "";
  if (throughout && evidence.count() >= 2 * kFewest && evidence.actual.dtype == DType::f32) {
    if (bits >= 10 && bits <= 12) like = ", as with tf32 or f16";
    if (bits >= 7 && bits <= 9) like = ", as with bf16";
  }
  return fmt::format("precision loss (about {} correct bits{})", bits,
                     throughout ? like : " in the wrong elements");
}

}  // namespace

std::string diagnose(const Verdict& failure, const std::vector<Values>& outputs, const Problem& problem,
                     const Tolerance& tolerance, const ValuesByName& inputs, const naive::Arrays& expected) {
  std::string how = failure.left_unwritten ? "never written" : "";
  if (!failure.accuracy || failure.accuracy->mismatches == 0) return how;
  const size_t output = failure.accuracy->worst.value().output;
  Evidence evidence{problem,
                    inputs,
                    expected[output],
                    outputs[output],
                    failure.fault.value(),
                    find_misses(expected[output], outputs[output], tolerance)};
  if (evidence.misses.empty()) return how;
  evidence.region = locate(evidence.misses, problem, expected[output].shape);

  // What an unstable kernel gives is the harness's poison, which explains nothing.
  for (const auto rule : {special_values, saturation, wrapping, pair_saturation, rounding, misplacement,
                          one_value, offset_or_factor, precision_loss}) {
    if (how.empty() && evidence.fault != Fault::unstable) how = rule(evidence);
  }
  const std::string& where = evidence.region.phrase;
  if (!where.empty())
    how = how.empty() ? "wrong only in " + where : fmt::format("{}, only in {}", how, where);
  return how.empty() || outputs.size() == 1 ? how : fmt::format("in output {}, {}", output, how);
}

}  // namespace ulpbench
