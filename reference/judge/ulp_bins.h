#pragma once

#include <array>

#include "reference/tensor/shape.h"

namespace ulpbench {

/// The upper ends of a histogram's bins, in ULPs. A last bin takes the rest.
inline constexpr std::array<double, 10> kUlpBins = {0.5, 1, 2, 4, 8, 16, 256, 0x1p12, 0x1p16, 0x1p20};

using UlpHistogram = std::array<Dim, kUlpBins.size() + 1>;

}  // namespace ulpbench
