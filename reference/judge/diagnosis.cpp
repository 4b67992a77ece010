// Each rule tests one explanation against every wrong element, and gives a phrase only if it fits them all.
// Those that are too alike for that compete in causes.h.
#include "reference/judge/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "reference/judge/misses.h"
#include "reference/judge/whole_tensor.h"

namespace ulpbench {
namespace {

using std::ranges::all_of;

struct Evidence {
  const Standard& standard;
  size_t output;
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

std::string pair_saturation(const Evidence& evidence) {
  const Standard& standard = evidence.standard;
  Graph graph = Graph::of(standard.problem);
  for (const Problem* layer : layers_in(graph)) {
    if (!is_contraction(layer->layer) || layer->input(1).dtype != DType::s8 ||
        !is_integer(layer->input(0).dtype))
      continue;
    const auto pairs =
        layer->input(0).dtype == DType::s8 ? naive::Pairs::saturate_unsigned : naive::Pairs::saturate;
    const naive::Arrays saturated = naive::unless_invalid(
        [&] { return naive::compute_reference(standard.problem, standard.inputs, {.pairs = pairs}); });
    return !saturated.empty() &&
                   find_misses(saturated[evidence.output], evidence.actual, standard.tolerance).empty()
               ? "each pair of products is saturated at 16 bits"
               : "";
  }
  return "";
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

std::string ties(const Evidence& evidence) {
  constexpr Dim kFewest = 8;
  const auto is_tie = [&](const Miss& miss) {
    return std::abs(miss.actual - miss.expected) == ulp_at(evidence.actual.dtype, miss.expected) / 2;
  };
  return evidence.count() >= kFewest && all_of(evidence.misses, is_tie) ? "ties are not rounded to even" : "";
}

Explanation fitted(const Evidence& evidence) {
  if (!evidence.all_finite()) return {};
  const bool is_local = !evidence.region.phrase.empty() && evidence.widespread();
  return fitted_cause(evidence.standard, evidence.output, evidence.actual,
                      is_local ? evidence.misses : Misses{});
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

/// Of a finite number, without the zeros at its end.
int significant_bits(double value) {
  if (value == 0) return 0;
  constexpr int kDigits = std::numeric_limits<double>::digits;
  int exponent = 0;
  const double digits = std::ldexp(std::abs(std::frexp(value, &exponent)), kDigits);
  return kDigits - std::countr_zero(static_cast<uint64_t>(digits));
}

/// The output has been through a narrower type, if its last bits are always 0 and that explains the misses.
std::string coarse_results(const Evidence& evidence) {
  constexpr Dim kFewest = 16;
  const DType dtype = evidence.actual.dtype;
  if (is_integer(dtype) || evidence.misses.empty() || !evidence.all_finite()) return "";
  int bits = 0;
  for (Dim i = 0; i < evidence.expected.size(); ++i)
    if (std::isfinite(evidence.actual[i])) bits = std::max(bits, significant_bits(evidence.actual[i]));
  const auto needs_more = [&](const naive::Real& expected) {
    const double due = round_to(dtype, expected.value);
    return std::isfinite(due) && significant_bits(due) > bits;
  };
  const auto is_explained = [&](const Miss& miss) {
    return std::abs(miss.actual - miss.expected) <=
           miss.tolerance + std::ldexp(std::abs(miss.expected), 1 - bits);
  };
  return bits > 1 && std::ranges::count_if(evidence.expected.data, needs_more) >= kFewest &&
                 all_of(evidence.misses, is_explained)
             ? fmt::format("the results have only {} significant bits", bits)
             : "";
}

/// Where no element is out of its own tolerance: those that stand out.
Misses outliers(const naive::Array& expected, const Values& actual, double rms_limit) {
  Misses misses;
  for (Dim i = 0; i < expected.size(); ++i) {
    const double room = 2 * rms_limit * spread_of(expected, i, naive::Format::of(actual.dtype));
    if (room > 0 && std::abs(beyond_f32(actual[i] - expected[i].value, expected[i])) > room)
      misses.push_back({i, expected[i].value, actual[i], room});
  }
  return misses;
}

Explanation explain(const Evidence& evidence) {
  for (const auto rule :
       {special_values, saturation, wrapping, pair_saturation, ties, misplacement, one_value}) {
    if (std::string phrase = rule(evidence); !phrase.empty()) return {std::move(phrase), false, true};
  }
  const Explanation cause = fitted(evidence);
  return cause.phrase.empty() ? Explanation{precision_loss(evidence)} : cause;
}

}  // namespace

std::string output_label(const Layer& layer, size_t output) {
  const auto* backward = std::get_if<Backward>(&layer);
  return backward != nullptr
             ? fmt::format("output {} ({})", output, backward->signature().outputs[output].name)
             : fmt::format("output {}", output);
}

Explanation diagnose(const Verdict& failure, const std::vector<Values>& outputs, const Standard& standard) {
  Explanation found{failure.left_unwritten ? "never written" : ""};
  if (!failure.accuracy || failure.accuracy->mismatches == 0) return found;
  const size_t output = failure.accuracy->worst.value().output;
  const naive::Array& expected = standard.expected[output];
  Evidence evidence{standard,
                    output,
                    expected,
                    outputs[output],
                    failure.fault.value(),
                    find_misses(expected, outputs[output], standard.tolerance),
                    {"", expected.size()}};
  const bool fails_as_whole = evidence.misses.empty();
  if (fails_as_whole) evidence.misses = outliers(expected, outputs[output], standard.rms_limit);
  if (!evidence.misses.empty()) evidence.region = locate(evidence.misses, standard.problem, expected.shape);
  // What an unstable kernel gives is the harness's poison, which explains nothing.
  if (found.phrase.empty() && evidence.fault != Fault::unstable) {
    found = fails_as_whole ? fitted(evidence) : explain(evidence);
    if (found.phrase.empty()) {
      std::string phrase = coarse_results(evidence);
      if (!phrase.empty()) found = {std::move(phrase), true, true};
    }
  }

  std::string& how = found.phrase;
  if (const std::string& where = evidence.region.phrase; !where.empty() && !found.is_of_all) {
    how = how.empty() ? "wrong only in " + where : fmt::format("{}, only in {}", how, where);
    found.rules_out_arithmetic = true;
  }
  if (!how.empty() && outputs.size() > 1)
    how = fmt::format("in {}, {}", output_label(standard.problem.layer, output), how);
  return found;
}

}  // namespace ulpbench
