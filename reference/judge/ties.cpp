#include "reference/judge/ties.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reference/judge/element.h"

namespace ulpbench {
namespace {

struct TieSums {
  size_t output = 0;  ///< Of its first element.
  Dim position = 0;
  Dim count = 0;
  double expected = 0;
  double actual = 0;
  double tolerance = 0;

  void add(const naive::Array& array, Dim at, const Values& values, const Tolerance& stated) {
    ++count;
    expected += array[at].value;
    actual += values[at];
    // Each is rounded at the size of the part that it got, so a large tie has no more room than a small one.
    const naive::Real part{values[at], naive::kUnitRoundoff * std::abs(values[at])};
    for (const naive::Real& each : {array[at], part})
      tolerance += Expectation(values.dtype, each, stated).tolerance();
    // A result that saturates keeps no sum.
    const auto saturates = [&](naive::Real end) {
      return !(std::abs(end.value) <= traits(values.dtype).highest) || !end.bounded();
    };
    if (std::ranges::any_of(array.alternatives.at(at), saturates)) tolerance = naive::kInfinity;
  }
};

}  // namespace

std::optional<BrokenTie> worst_tie(const naive::Arrays& expected, const std::vector<Values>& actual,
                                   const Tolerance& tolerance) {
  std::map<Dim, TieSums> ties;
  for (size_t output = 0; output < expected.size(); ++output) {
    for (const auto& [position, number] : expected[output].alternatives.ties) {
      ties.try_emplace(number, TieSums{output, position})
          .first->second.add(expected[output], position, actual[output], tolerance);
    }
  }
  std::optional<BrokenTie> worst;
  for (const auto& [number, tie] : ties) {
    const double used = std::abs(tie.actual - tie.expected) / tie.tolerance;
    if (!(used > (worst ? worst->used : 1))) continue;
    const Shape& shape = expected[tie.output].shape;
    const naive::Index index = naive::index_of(tie.position, shape);
    worst = {
        tie.output, used,
        fmt::format("{} elements that tie, the first at {}, get {:.7g} between them where the gradient to "
                    "share is {:.7g}",
                    tie.count, Dims(index.begin(), index.begin() + rank(shape)), tie.actual, tie.expected)};
  }
  return worst;
}

}  // namespace ulpbench
