#include "reference/judge/misses.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace ulpbench {
namespace {

/// Scattered misses may suggest a region this often.
constexpr double kFalseAlarm = 1e-3;

/// The chance that `misses` random elements out of `total` all lie among `inside` given ones.
double chance_of(Dim misses, Dim inside, Dim total) {
  double chance = 1;
  for (Dim i = 0; i < misses && chance > 1e-30; ++i)
    chance *= static_cast<double>(inside - i) / static_cast<double>(total - i);
  return chance;
}

/// `candidates` is how many regions of this sort the misses could have suggested.
bool stands_out(Dim misses, Dim inside, Dim total, Dim candidates) {
  constexpr double kFalseAlarmIfFull = 0.1;
  const double limit = misses == inside && (misses > 1 || candidates == 1) ? kFalseAlarmIfFull : kFalseAlarm;
  return inside < total && static_cast<double>(candidates) * chance_of(misses, inside, total) < limit;
}

std::string_view axis_noun(Axes kind, Dim axis, Dim axes) {
  if (axes == 1) return "element";
  if (kind == Axes::positions) return "position";
  if (kind == Axes::channels && axis < 2) return axis == 0 ? "batch item" : "channel";
  if (axis >= axes - 2) return axis == axes - 1 ? "column" : "row";
  return axis == 0 ? "batch item" : "position";
}

/// The misses lie at `count` coordinates of an axis; `phrase` is empty if those follow no pattern.
struct Band {
  std::string phrase;
  Dim count = 0;
  Dim candidates = 1;
};

Band band_of(const std::set<Dim>& hit, Dim size, std::string_view noun) {
  const Dim first = *hit.begin();
  const Dim last = *hit.rbegin();
  const Dim count = std::ssize(hit);
  if (last - first + 1 != count) {
    // As when one lane of a vector is wrong.
    const Dim period = *std::next(hit.begin()) - first;
    const bool regular = count > 2 && first < period && last + period >= size &&
                         last - first == (count - 1) * period &&
                         std::ranges::all_of(hit, [&](Dim each) { return (each - first) % period == 0; });
    return regular ? Band{fmt::format("one {} in every {}, from number {}", noun, period, first), count, size}
                   : Band{};
  }
  if (count == 1 && noun == "batch item")
    return {fmt::format("one batch item (number {} of {}, from 0)", first, size), 1, size};
  const std::string how_many = count == 1 ? "" : fmt::format(" {}", count);
  if (last == size - 1) return {fmt::format("the last{} of {} {}s", how_many, size, noun), count, count};
  if (first == 0) return {fmt::format("the first{} of {} {}s", how_many, size, noun), count, size};
  if (count == 1) return {fmt::format("{} {} of {}", noun, first, size), 1, size};
  return {fmt::format("{}s {} to {} of {}", noun, first, last, size), count, size * count};
}

/// The size of the padded border, if all the misses lie in it.
std::optional<Dim> border_around(const Misses& misses, const Problem& problem, const Shape& shape) {
  const AxisRanges interior = interior_of(problem.layer, problem.input_shapes(), shape);
  if (interior.empty()) return std::nullopt;
  for (const Miss& miss : misses) {
    const naive::Index index = naive::index_of(miss.position, shape);
    bool inside = true;
    for (Dim axis = 0; axis < rank(shape); ++axis)
      inside = inside && index[axis] >= interior[axis].begin && index[axis] < interior[axis].end;
    if (inside) return std::nullopt;
  }
  Dim inner = 1;
  for (const auto& [begin, end] : interior) inner *= std::max<Dim>(end - begin, 0);
  return element_count(shape) - inner;
}

}  // namespace

Misses find_misses(const naive::Array& expected, const Values& actual, const Tolerance& tolerance) {
  Misses misses;
  for (Dim i = 0; i < expected.size(); ++i) {
    const Expectation expectation(actual.dtype, reference_for(expected, i, actual, tolerance), tolerance);
    if (!expectation.accepts(actual[i]))
      misses.push_back({i, expectation.value(), actual[i], expectation.tolerance()});
  }
  return misses;
}

Region locate(const Misses& misses, const Problem& problem, const Shape& shape) {
  const Dim count = std::ssize(misses);
  const Dim total = element_count(shape);
  std::vector<std::string> phrases;
  Dim elements = total;
  Dim step = total;
  for (Dim axis = 0; axis < rank(shape); ++axis) {
    step /= shape[axis];
    std::set<Dim> hit;
    for (const Miss& miss : misses) hit.insert(miss.position / step % shape[axis]);
    const Band band =
        band_of(hit, shape[axis], axis_noun(signature_of(problem.layer).axes, axis, rank(shape)));
    const Dim inside = elements / shape[axis] * band.count;
    if (band.phrase.empty() || !stands_out(count, inside, elements, band.candidates) ||
        (count == 1 && rank(shape) > 1))
      continue;
    phrases.push_back(rank(shape) == 1 ? band.phrase : fmt::format("{} on axis {}", band.phrase, axis));
    elements = inside;
  }
  if (count > 1 && count < elements && misses.front().position == total - count &&
      stands_out(count, count, total, 1)) {
    return {fmt::format("the last {} of {} elements", count, total), count};
  }
  if (const auto border = border_around(misses, problem, shape);
      border && count > 1 && stands_out(count, *border, total, 1)) {
    if (phrases.empty()) elements = *border;
    phrases.insert(phrases.begin(), "the padded border");
  }
  return {fmt::format("{}", fmt::join(phrases, ", and there only in ")), elements};
}

}  // namespace ulpbench
