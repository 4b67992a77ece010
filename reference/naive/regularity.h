// Roundings cancel like a random walk unless the terms of a sum are regular. These measure how regular.
#pragma once

#include <span>

namespace ulpbench::naive {

/// How many times its typical error a sum of these finite terms may have: 1 for random ones. It grows with
/// repeated values, with sorted runs, with partial sums far above the total, and with terms that all round
/// the same way.
double error_growth(std::span<const double> terms);

}  // namespace ulpbench::naive
