#include "harness/suite/shard.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "reference/support/error.h"

namespace ulpbench {
namespace {

/// A rough number of nanoseconds: the reference's arithmetic, generating and judging the elements, and
/// setting up.
double work_of(const Case& test) {
  constexpr double kPerOperation = 0.1;
  constexpr double kPerByte = 5;
  constexpr double kPerProblem = 3e6;
  double work = 0;
  for (const GraphNode& node : test.graph.nodes)
    work += kPerProblem + kPerOperation * node.problem.operations() + kPerByte * node.problem.bytes_moved();
  return work;
}

}  // namespace

std::vector<Case> cases_of_shard(std::vector<Case> cases, Shard shard) {
  require(shard.count <= std::ssize(cases), "--shard: {} case(s) cannot fill {} shards", cases.size(),
          shard.count);
  std::vector<double> work;
  std::ranges::transform(cases, std::back_inserter(work), work_of);
  std::vector<size_t> order(cases.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return work[i]; });

  // The largest case that is left goes to the shard that has least.
  std::set<std::pair<double, int>> loads;
  for (int index = 1; index <= shard.count; ++index) loads.emplace(0, index);
  std::set<size_t> own;
  for (const size_t i : order) {
    const auto [load, index] = loads.extract(loads.begin()).value();
    loads.emplace(load + work[i], index);
    if (index == shard.index) own.insert(i);
  }
  std::vector<Case> result;
  for (const size_t i : own) result.push_back(std::move(cases[i]));
  return result;
}

}  // namespace ulpbench
