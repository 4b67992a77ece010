#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>

#include "reference/naive/gradient.h"

namespace ulpbench::naive {
namespace {

/// One line's elements in order, with equal ones as they came.
class Ranking {
 public:
  Ranking(std::vector<Real> line, bool largest_first, bool nan_first)
      : line_(std::move(line)), order_(line_.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, [&](Dim i, Dim j) {
      const double a = line_[i].value;
      const double b = line_[j].value;
      if (std::isnan(a) || std::isnan(b)) return std::isnan(a) != std::isnan(b) && std::isnan(a) == nan_first;
      return largest_first ? a > b : a < b;
    });
    if (!std::ranges::all_of(line_, &Real::bounded)) return;
    for (const Dim i : order_) {
      const double key = largest_first ? -line_[i].value : line_[i].value;
      const double reach = kErrorFactor * line_[i].without_either_zero().error;
      const int side = nan_first ? -1 : 1;
      spans_.push_back(std::isnan(key) ? Span{{side, 0}, {side, 0}}
                                       : Span{{0, key - reach}, {0, key + reach}});
    }
  }

  [[nodiscard]] Dim index(Dim rank) const { return order_[rank]; }
  Real operator[](Dim rank) const { return line_[order_[rank]]; }
  [[nodiscard]] bool is_bounded() const { return spans_.size() == line_.size(); }

  /// The ranks whose elements may come first, where equal ones keep their order.
  [[nodiscard]] Dims leaders() const {
    if (!is_bounded()) return {0};
    const Dim surest = std::ranges::min_element(spans_, {}, &Span::latest) - spans_.begin();
    Dims ranks;
    for (Dim rank = 0; rank < std::ssize(line_); ++rank) {
      if (rank <= surest || may_tie((*this)[rank], (*this)[surest])) ranks.push_back(rank);
    }
    return ranks;
  }

  /// What a kernel may find at one rank, where equal elements come in any order.
  struct Place {
    Real value;
    AxisRange rivals;  ///< From the first to the last rank whose element it may be.
  };

  [[nodiscard]] std::vector<Place> first_places(Dim count) const {
    std::vector<Place> places;
    for (Dim rank = 0; rank < count; ++rank)
      places.push_back({{(*this)[rank].value, kNotJudged}, {rank, rank + 1}});
    if (!is_bounded()) return places;
    std::vector<Key> earliest;
    std::vector<Key> latest;
    for (const Span& span : spans_) {
      earliest.push_back(span.earliest);
      latest.push_back(span.latest);
    }
    std::ranges::sort(earliest);
    std::ranges::sort(latest);
    // The key at a rank lies between that rank's among the earliest keys and among the latest.
    for (Dim rank = 0, begin = 0; rank < count; ++rank) {
      while (spans_[begin].latest < earliest[rank]) ++begin;
      places[rank].rivals.begin = begin;
      const double key = std::midpoint(spans_[rank].earliest.second, spans_[rank].latest.second);
      places[rank].value.narrow_share = (*this)[rank].narrow_share;
      places[rank].value.error =
          earliest[rank] == latest[rank]
              ? 0
              : std::max(key - earliest[rank].second, latest[rank].second - key) / kErrorFactor;
    }
    for (Dim rank = count - 1, end = std::ssize(spans_); rank >= 0; --rank) {
      while (spans_[end - 1].earliest > latest[rank]) --end;
      places[rank].rivals.end = end;
    }
    return places;
  }

 private:
  /// Ascends in the order of the ranks. The first part sets NaN before or after all numbers.
  using Key = std::pair<int, double>;
  /// How far an element's error may move it.
  struct Span {
    Key earliest;
    Key latest;
  };

  std::vector<Real> line_;
  Dims order_;
  std::vector<Span> spans_;  ///< By rank; empty unless every element is bounded.
};

std::vector<Real> line_of(const Input& x, const Lines& lines, Dim line, bool reversed) {
  std::vector<Real> elements(lines.length);
  for (Dim i = 0; i < lines.length; ++i)
    elements[reversed ? lines.length - 1 - i : i] = x[lines.position(line, i)];
  return elements;
}

Array indices_into(const Input& x, const Shape& shape) {
  Array indices(shape);
  indices.holds_indices = true;
  indices.alternatives.come_of_errors = x.errors != nullptr;
  return indices;
}

constexpr Dim kRankingCost = 10 * kElementCost;

/// The ranks of a top_k that one element may take. It takes at most one, so their gradients do not add up.
class TiedRanks {
 public:
  void add(double dy, size_t candidates) {
    lowest_ = std::min(lowest_, dy);
    highest_ = std::max(highest_, dy);
    most_candidates_ = std::max(most_candidates_, candidates);
    ++count_;
  }

  /// `ends` are those of the element's gradient, if it has any. They keep the error of a sum, for a mean.
  void narrow(std::span<Real> ends) const {
    if (ends.empty()) return;
    const bool may_be_left_out = count_ < most_candidates_;
    const Real widest = std::ranges::max(ends, {}, &Real::error);
    ends[0] = widest.with_value(may_be_left_out ? std::min(lowest_, 0.0) : lowest_);
    ends[1] = widest.with_value(may_be_left_out ? std::max(highest_, 0.0) : highest_);
  }

 private:
  double lowest_ = kInfinity;
  double highest_ = -kInfinity;
  size_t most_candidates_ = 0;
  size_t count_ = 0;
};

}  // namespace

Arrays evaluate(const ArgExtreme& extreme, const Context& context) {
  const Lines lines(context.input(0).shape, extreme.axis);
  Array y = indices_into(context.input(0), context.output_shape());
  std::mutex mutex;
  parallel_for(lines.count, lines.length * kRankingCost, [&](Dim line) {
    const bool last = extreme.select_last_index;
    const Ranking ranking(line_of(context.input(0), lines, line, last), extreme.op == ArgExtreme::Op::max,
                          true);
    // The layer says which of several equal elements counts, so only errors leave a choice.
    std::vector<Real> indices;
    for (const Dim rank : ranking.leaders())
      indices.push_back(
          {static_cast<double>(last ? lines.length - 1 - ranking.index(rank) : ranking.index(rank))});
    y.set(line, {indices[0].value, ranking.is_bounded() ? 0 : kNotJudged});
    if (indices.size() == 1) return;
    const std::scoped_lock lock(mutex);
    y.alternatives.set(line, indices);
  });
  return only(std::move(y));
}

Arrays evaluate(const TopK& top, const Context& context) {
  const Lines lines(context.input(0).shape, top.axis);
  const Lines results(context.output_shape(), top.axis);
  Arrays outputs = {Array(context.output_shape()), indices_into(context.input(0), context.output_shape())};
  Array& indices = outputs[1];
  indices.alternatives.distinct = results;
  std::mutex mutex;
  parallel_for(results.count, lines.length * kRankingCost, [&](Dim line) {
    const Ranking ranking(line_of(context.input(0), lines, line, false), top.largest, top.largest);
    AxisRanges rivals;
    std::vector<Real> candidates;
    for (const auto& [value, own_rivals] : ranking.first_places(top.k)) {
      const Dim rank = std::ssize(rivals);
      rivals.push_back(own_rivals);
      while (std::ssize(candidates) < own_rivals.end)
        candidates.push_back({static_cast<double>(ranking.index(std::ssize(candidates)))});
      outputs[0].set(results.position(line, rank), value);
      indices.set(results.position(line, rank),
                  {candidates[rank].value, ranking.is_bounded() ? 0 : kNotJudged});
    }
    if (std::ranges::all_of(rivals, [](AxisRange each) { return each.end == each.begin + 1; })) return;
    const std::scoped_lock lock(mutex);
    const Dim first = indices.alternatives.add_to_pool(candidates);
    for (Dim rank = 0; rank < top.k; ++rank)
      indices.alternatives.share(results.position(line, rank), first + rivals[rank].begin,
                                 rivals[rank].end - rivals[rank].begin);
  });
  return outputs;
}

Arrays differentiate(const TopK& top, const BackwardContext& context) {
  const Lines lines(context.input(0).shape, top.axis);
  const Lines results(context.output_shape(), top.axis);
  const Array indices = std::move(evaluate(top, context)[1]);
  Totals totals(context);
  std::map<Dim, TiedRanks> tied;
  for_each_item(false, indices.size(), 0, [&](Dim i) {
    const auto place = [&](Real index) {
      return Place{0, lines.position(results.line_of(i), static_cast<Dim>(index.value))};
    };
    std::vector places = {place(indices[i])};
    for (const Real& rival : indices.alternatives.at(i)) {
      if (rival.value != indices[i].value) places.push_back(place(rival));
    }
    totals.share(places, context.dy()[i]);
    if (places.size() == 1) return;
    for (const Place& each : places) tied[each.position].add(context.dy()[i].value, places.size());
  });
  Arrays gradients = totals.take();
  for (const auto& [position, ranks] : tied) ranks.narrow(gradients[0].alternatives.at(position));
  return gradients;
}

Arrays evaluate(const CumSum& running, const Context& context) {
  const Lines lines(context.output_shape(), running.axis);
  Array y(context.output_shape());
  parallel_for(lines.count, 3 * kElementCost * lines.length, [&](Dim line) {
    const std::vector<Real> terms = line_of(context.input(0), lines, line, running.reverse);
    // How regular the terms are is asked once, of them all.
    Sum whole = context.sum();
    for (const Real& term : terms) whole.add(term);
    Sum sum = whole.restarted();
    for (Dim i = 0; i < lines.length; ++i) {
      if (!running.exclusive) sum.add(terms[i]);
      y.set(lines.position(line, running.reverse ? lines.length - 1 - i : i), sum.total());
      if (running.exclusive) sum.add(terms[i]);
    }
  });
  return only(std::move(y));
}

Arrays differentiate(const CumSum& running, const BackwardContext& context) {
  CumSum back = running;
  back.reverse = !running.reverse;
  return evaluate(back, context.for_part({context.dy()}, context.output_shapes));
}

}  // namespace ulpbench::naive
