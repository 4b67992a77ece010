#include "kernels/openmp/row_kinds.h"

#include <map>
#include <utility>

namespace ulpbench::openmp {
namespace {

/// Beyond this, the lists of segments would outgrow the cache.
constexpr Dim kMostSegments = 65536;

/// Fewer rows than this take as long, waiting for B.
constexpr double kFewestWindows = 3.5;

/// The outputs along an axis that have the same taps on the image.
struct Phase {
  Dims taps;
  Dims steps;  ///< For each tap, from the input of the first.
  Dims outputs;
  Dims inputs;  ///< For each output, that of its first tap.
};

std::optional<Dim> input_under(const WindowAxis& axis, bool is_transposed, Dim output, Dim tap) {
  const Dim spread = output + axis.pad_begin - tap * axis.dilation;
  if (is_transposed && spread % axis.stride != 0) return std::nullopt;
  const Dim input =
      is_transposed ? spread / axis.stride : output * axis.stride - axis.pad_begin + tap * axis.dilation;
  return input >= 0 && input < axis.input ? std::optional(input) : std::nullopt;
}

/// Empty if there are more than `most`.
std::vector<Phase> phases_along(const WindowAxis& axis, bool is_transposed, Dim most) {
  std::vector<Phase> phases;
  std::map<Dims, size_t> places;
  Phase own;
  for (Dim output = 0; output < axis.output; ++output) {
    own.taps.clear();
    own.steps.clear();
    Dim first = 0;
    for (Dim tap = 0; tap < axis.kernel; ++tap) {
      const std::optional<Dim> input = input_under(axis, is_transposed, output, tap);
      if (!input) continue;
      if (own.taps.empty()) first = *input;
      own.taps.push_back(tap);
      own.steps.push_back(*input - first);
    }
    const auto [place, is_new] = places.try_emplace(own.taps, phases.size());
    if (is_new && std::ssize(phases) == most) return {};
    Phase& phase = is_new ? phases.emplace_back(own) : phases[place->second];
    phase.outputs.push_back(output);
    phase.inputs.push_back(first);
  }
  return phases;
}

/// The windows of one kind.
struct Region {
  std::array<const Phase*, 3> along;

  [[nodiscard]] Dim count(Dims Phase::* list) const {
    return std::ssize(along[0]->*list) * std::ssize(along[1]->*list) * std::ssize(along[2]->*list);
  }
  [[nodiscard]] Dim windows() const { return count(&Phase::outputs); }
  [[nodiscard]] Dim taps() const { return count(&Phase::taps); }

  /// The row-major places, in a box of the axes' `size`, of all combinations of the phases' `list`.
  [[nodiscard]] Dims places(Dims Phase::* list, const Window3d& axes, Dim WindowAxis::* size) const {
    Dims all;
    for (const Dim d : along[0]->*list) {
      for (const Dim h : along[1]->*list) {
        for (const Dim w : along[2]->*list) all.push_back((d * axes[1].*size + h) * axes[2].*size + w);
      }
    }
    return all;
  }
};

Dim volume(const Window3d& axes, Dim WindowAxis::* size) {
  return axes[0].*size * axes[1].*size * axes[2].*size;
}

class Regions {
 public:
  explicit Regions(const Convolution& conv) : batch_(conv.batch) {
    Dim most = kMostSegments / volume(conv.axes, &WindowAxis::kernel);
    for (size_t i = 0; i < phases_.size(); ++i) {
      phases_[i] = phases_along(conv.axes[i], conv.is_transposed, most);
      if (phases_[i].empty()) return;
      most /= std::ssize(phases_[i]);
    }
    for (const Phase& d : phases_[0]) {
      for (const Phase& h : phases_[1]) {
        for (const Phase& w : phases_[2]) list_.push_back({{&d, &h, &w}});
      }
    }
    std::ranges::stable_sort(list_, {}, [](const Region& each) { return each.windows() * each.taps(); });
  }
  Regions(const Regions&) = delete;
  Regions& operator=(const Regions&) = delete;

  /// The largest comes last, to have the time to prefetch the next weights. Empty if there are too many.
  [[nodiscard]] const std::vector<Region>& list() const { return list_; }

  [[nodiscard]] double cost_of(Dim windows, Dim taps) const {
    return std::max(static_cast<double>(batch_ * windows), kFewestWindows) * static_cast<double>(taps);
  }
  [[nodiscard]] double cost() const {
    double sum = 0;
    for (const Region& region : list_) sum += cost_of(region.windows(), region.taps());
    return sum;
  }

 private:
  Dim batch_;
  std::array<std::vector<Phase>, 3> phases_;
  std::vector<Region> list_;
};

/// From the first tap on the image.
std::vector<simd::Segment> segments_of(const Region& region, const Convolution& conv) {
  const Dims taps = region.places(&Phase::taps, conv.axes, &WindowAxis::kernel);
  const Dims pixels = region.places(&Phase::steps, conv.axes, &WindowAxis::input);
  std::vector<simd::Segment> segments;
  for (size_t i = 0; i < taps.size(); ++i)
    segments.push_back(
        {pixels[i] * conv.channels, conv.lanes, (taps[i] - (i > 0 ? taps[i - 1] + 1 : 0)) * conv.lanes});
  return segments;
}

}  // namespace

bool gains_without_padding(const Convolution& conv) {
  constexpr double kFiltersPerCopy = 32;  // Copying a pixel takes as long as so many.
  const Regions regions(conv);
  const Dim taps = volume(conv.axes, &WindowAxis::kernel);
  const double copy = static_cast<double>(conv.batch * volume(conv.axes, &WindowAxis::input)) *
                      std::min(kFiltersPerCopy / static_cast<double>(conv.filters), 2.0);
  return std::ranges::any_of(regions.list(), [&](const Region& each) { return each.taps() < taps; }) &&
         regions.cost() < regions.cost_of(volume(conv.axes, &WindowAxis::output), taps) + copy;
}

bool gains_by_gathering(const Convolution& conv) {
  constexpr double kLanesPerSum = 48;  // Storing a product and adding it later takes as long as so many.
  constexpr Dim kNarrowest = 32;       // Fewer filters take as long, as their sums wait for each other.
  const Regions regions(conv);
  const auto lanes = static_cast<double>(conv.lanes);
  const double scattering =
      regions.cost_of(volume(conv.axes, &WindowAxis::input), volume(conv.axes, &WindowAxis::kernel)) *
      (lanes + kLanesPerSum) * static_cast<double>(conv.filters);
  return !regions.list().empty() &&
         regions.cost() * lanes * static_cast<double>(std::max(conv.filters, kNarrowest)) < scattering;
}

ProductShape shape_without_zeros(const Convolution& conv) {
  const Dim lanes = volume(conv.axes, &WindowAxis::kernel) * conv.lanes;
  ProductShape shape{{}, {{0, lanes}}, conv.filters, 1, lanes, conv.outputs};
  const Regions regions(conv);
  for (const Region& region : regions.list()) {
    shape.kinds.push_back({conv.batch * region.windows(), segments_of(region, conv)});
    const Dims inputs = region.places(&Phase::inputs, conv.axes, &WindowAxis::input);
    const Dims outputs = region.places(&Phase::outputs, conv.axes, &WindowAxis::output);
    for (Dim item = 0; item < conv.batch; ++item) {
      for (const Dim pixel : inputs)
        shape.row_offsets.push_back((item * volume(conv.axes, &WindowAxis::input) + pixel) * conv.channels);
      for (const Dim pixel : outputs)
        shape.c_offsets.push_back((item * volume(conv.axes, &WindowAxis::output) + pixel) * conv.outputs);
    }
  }
  return shape;
}

std::vector<RowKind> kinds_along(const WindowAxis& outermost, Dim batch, const ProductShape& shape) {
  const Dim rows_of_output = std::ssize(shape.row_offsets) / batch / outermost.output;
  const Dim outputs_at_once = std::max<Dim>(1, simd::gemm<float>().strip_height / rows_of_output);
  const Dim segments_of_tap = std::ssize(shape.segments) / outermost.kernel;
  std::vector<RowKind> kinds;
  std::pair<Dim, Dim> last_taps;
  for (Dim item = 0; item < batch; ++item) {
    for (Dim first = 0; first < outermost.output; first += outputs_at_once) {
      const Dim end = std::min(outermost.output, first + outputs_at_once);
      const std::pair taps(stretch_at(outermost, end - 1).first_tap, stretch_at(outermost, first).end_tap);
      if (std::exchange(last_taps, taps) != taps || kinds.empty()) {
        if (std::ssize(kinds) * std::ssize(shape.segments) > kMostSegments) return {};
        const auto segment = [&](Dim tap) { return shape.segments.begin() + tap * segments_of_tap; };
        RowKind& kind = kinds.emplace_back(RowKind{0, {segment(taps.first), segment(taps.second)}});
        if (!kind.segments.empty())
          kind.segments[0].skipped = taps.first * segments_of_tap * kind.segments[0].length;
      }
      kinds.back().rows += (end - first) * rows_of_output;
    }
  }
  return kinds;
}

}  // namespace ulpbench::openmp
