#include "harness/accuracy/misses.h"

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

std::string_view axis_noun(const Layer& layer, Dim axis, Dim axes) {
  if (axes == 1) return "element";
  const bool has_rows = std::visit(
      []<class Kind>(const Kind&) {
        return std::is_same_v<Kind, MatMul> || std::is_same_v<Kind, Gemm> || std::is_same_v<Kind, Softmax> ||
               std::is_same_v<Kind, LayerNorm> || std::is_same_v<Kind, Attention>;
      },
      layer);
  if (std::holds_alternative<Lstm>(layer)) return "position";
  if (!has_rows && axis < 2) return axis == 0 ? "batch item" : "channel";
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

/// For each axis, the coordinates whose result involves no padding; empty if the layer has none.
std::vector<std::pair<Dim, Dim>> interior_of(const Problem& problem, const Shape& y) {
  const Shape& x = problem.input(0).shape;
  std::vector<std::pair<Dim, Dim>> interior;
  if (const auto* pad = std::get_if<Pad>(&problem.layer)) {
    for (const Pad::Ends& ends : pad->ends(x)) {
      const Dim size = y[interior.size()];
      interior.emplace_back(std::max<Dim>(ends.begin, 0), size - std::max<Dim>(ends.end, 0));
    }
  }
  WindowAxes axes;
  if (const auto* conv = std::get_if<Conv>(&problem.layer)) axes = conv->axes(x, problem.input(1).shape);
  if (const auto* pool = std::get_if<Pool>(&problem.layer)) axes = pool->axes(x);
  if (!axes.empty()) interior = {{0, y[0]}, {0, y[1]}};
  for (const WindowAxis& axis : axes) {
    const Dim room = axis.pad_begin + axis.input - axis.extent();
    interior.emplace_back(ceil_div(axis.pad_begin, axis.stride),
                          room < 0 ? 0 : std::min(room / axis.stride + 1, axis.output));
  }
  return interior;
}

/// The size of the padded border, if all the misses lie in it.
std::optional<Dim> border_around(const Misses& misses, const Problem& problem, const Shape& shape) {
  const auto interior = interior_of(problem, shape);
  if (interior.empty()) return std::nullopt;
  for (const Miss& miss : misses) {
    const naive::Index index = naive::index_of(miss.position, shape);
    bool inside = true;
    for (Dim axis = 0; axis < rank(shape); ++axis)
      inside = inside && index[axis] >= interior[axis].first && index[axis] < interior[axis].second;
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
    const Band band = band_of(hit, shape[axis], axis_noun(problem.layer, axis, rank(shape)));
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
