#pragma once

#include <fmt/format.h>

#include <cstdlib>

namespace ulpbench {

/// Rounded to that many significant decimal digits. std::stod would throw on a subnormal number.
inline double with_digits(double value, int digits) {
  return std::strtod(fmt::format("{:.{}g}", value, digits).c_str(), nullptr);
}

}  // namespace ulpbench
