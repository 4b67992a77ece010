#pragma once

#include "kernels/openmp/plan.h"

namespace ulpbench::openmp {

/// The stages and the rounding to the destination as one pass, if they are only a factor and a bias for
/// each column and then a relu or a clip. It then adds the step that works out the factors and offsets.
std::optional<simd::Rescale> as_rescale(const Stages& stages, const View& destination, Plan<float>& plan);

/// The elements [begin, end) of a row-major array.
template <class Sum>
void rescale(const simd::Rescale& how, const Sum* sums, Dim begin, Dim end) {
  constexpr Dim kRowsAtOnce = 8;
  const auto& kernel = simd::gemm<std::conditional_t<std::is_integral_v<Sum>, simd::Pair, Sum>>();
  std::array<Dim, kRowsAtOnce> offsets{};
  while (begin < end) {
    const Dim column = begin % how.columns;
    const Dim columns = std::min(end - begin, how.columns - column);
    const Dim rows = columns < how.columns ? 1 : std::min(kRowsAtOnce, (end - begin) / columns);
    for (Dim r = 0; r < rows; ++r) offsets[r] = begin - column + r * how.columns;
    kernel.rescale(how, {sums + begin, how.columns, rows, columns, offsets.data(), column});
    begin += rows * columns;
  }
}

}  // namespace ulpbench::openmp
