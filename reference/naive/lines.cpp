#include <mutex>
#include <numeric>

#include "reference/naive/kernels.h"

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
    for (const Real x : line_) largest_error_ = x.bounded() ? std::max(largest_error_, x.error) : kUnbounded;
  }

  [[nodiscard]] Dim index(Dim rank) const { return order_[rank]; }
  Real operator[](Dim rank) const { return line_[order_[rank]]; }
  [[nodiscard]] bool is_bounded() const { return std::isfinite(largest_error_); }

  /// The ranks whose elements a kernel may find at this one. With `equals`, also those that are exactly
  /// equal.
  [[nodiscard]] AxisRange rivals(Dim rank, bool equals) const {
    const Real own = (*this)[rank];
    const auto ties = [&](Real x) {
      return may_tie(own, x) ||
             (equals && (x.value == own.value || (std::isnan(x.value) && std::isnan(own.value))));
    };
    const auto farthest = [&](Dim step) {
      Dim found = rank;
      for (Dim at = rank + step;
           at >= 0 && at < std::ssize(line_) && ties({(*this)[at].value, largest_error_}); at += step) {
        if (ties((*this)[at])) found = at;
      }
      return found;
    };
    return {farthest(-1), farthest(1) + 1};
  }

 private:
  std::vector<Real> line_;
  Dims order_;
  double largest_error_ = 0;
};

std::vector<Real> line_of(const Input& x, const Lines& lines, Dim line, bool reversed) {
  std::vector<Real> elements(lines.length);
  for (Dim i = 0; i < lines.length; ++i)
    elements[reversed ? lines.length - 1 - i : i] = x[lines.position(line, i)];
  return elements;
}

constexpr Dim kRankingCost = 10 * kElementCost;

}  // namespace

Arrays evaluate(const ArgExtreme& extreme, const Context& context) {
  const Lines lines(context.input(0).shape, extreme.axis);
  Array y(context.output_shape());
  std::mutex mutex;
  parallel_for(lines.count, lines.length * kRankingCost, [&](Dim line) {
    const bool last = extreme.select_last_index;
    const Ranking ranking(line_of(context.input(0), lines, line, last), extreme.op == ArgExtreme::Op::max,
                          true);
    // The layer says which of several equal elements counts, so only errors leave a choice.
    std::vector<Real> indices(ranking.rivals(0, false).end);
    for (Dim rank = 0; rank < std::ssize(indices); ++rank)
      indices[rank].value =
          static_cast<double>(last ? lines.length - 1 - ranking.index(rank) : ranking.index(rank));
    y[line] = {indices[0].value, ranking.is_bounded() ? 0 : kNotJudged};
    if (indices.size() == 1) return;
    const std::scoped_lock lock(mutex);
    y.alternatives.set(line, indices);
  });
  return only(std::move(y));
}

Arrays evaluate(const TopK& top, const Context& context) {
  const Lines lines(context.input(0).shape, top.axis);
  const Lines results(context.output_shape(), top.axis);
  Arrays outputs(2, Array(context.output_shape()));
  Array& indices = outputs[1];
  indices.alternatives.distinct = results;
  std::mutex mutex;
  parallel_for(results.count, lines.length * kRankingCost, [&](Dim line) {
    const Ranking ranking(line_of(context.input(0), lines, line, false), top.largest, top.largest);
    AxisRanges rivals;
    std::vector<Real> candidates;
    for (Dim rank = 0; rank < top.k; ++rank) {
      const auto [begin, end] = rivals.emplace_back(ranking.rivals(rank, true));
      Real value = ranking[rank];
      for (Dim rival = begin; rival < end; ++rival) value.error = std::max(value.error, ranking[rival].error);
      while (std::ssize(candidates) < end)
        candidates.push_back({static_cast<double>(ranking.index(std::ssize(candidates)))});
      outputs[0][results.position(line, rank)] = ranking.is_bounded() ? value : Real{value.value, kNotJudged};
      indices[results.position(line, rank)] = {candidates[rank].value, ranking.is_bounded() ? 0 : kNotJudged};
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

Arrays evaluate(const CumSum& running, const Context& context) {
  const Lines lines(context.output_shape(), running.axis);
  Array y(context.output_shape());
  parallel_for(lines.count, 3 * kElementCost * lines.length, [&](Dim line) {
    const std::vector<Real> terms = line_of(context.input(0), lines, line, running.reverse);
    // How regular the terms are is asked once, of them all.
    Sum whole = context.sum();
    for (const Real term : terms) whole.add(term);
    Sum sum = whole.restarted();
    for (Dim i = 0; i < lines.length; ++i) {
      if (!running.exclusive) sum.add(terms[i]);
      y[lines.position(line, running.reverse ? lines.length - 1 - i : i)] = sum.total();
      if (running.exclusive) sum.add(terms[i]);
    }
  });
  return only(std::move(y));
}

}  // namespace ulpbench::naive
