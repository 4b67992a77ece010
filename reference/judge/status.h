// How a case can turn out on a back end.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ulpbench {

enum class Status : uint8_t { pass, fail, inconclusive, unsupported, crash, timeout, error, xfail, xpass };
inline constexpr std::array<std::string_view, 9> kStatusNames = {
    "pass", "fail", "inconclusive", "unsupported", "crash", "timeout", "error", "xfail", "xpass"};

/// The kind of a failure, which known issues match on.
enum class Fault : uint8_t {
  wrong_value,
  precision,      ///< Every miss is small beside the values.
  special_value,  ///< Every miss involves NaN or infinity.
  unwritten,
  out_of_bounds,
  changed_input,
  padding,   ///< A blocked output's padding is not zero.
  unstable,  ///< The result changes with the contents of uninitialised memory, or from run to run.
  after_timing,
  crash,
  timeout,
  error,
  later_call,     ///< Right at first, but not when the prepared kernel is called again.
  stale_input,    ///< The result is of data that an input held earlier.
  rounding_mode,  ///< The kernel leaves it changed.
};
inline constexpr std::array<std::string_view, 15> kFaultNames = {
    "wrong_value",   "precision", "special_value", "unwritten",    "out_of_bounds",
    "changed_input", "padding",   "unstable",      "after_timing", "crash",
    "timeout",       "error",     "later_call",    "stale_input",  "rounding_mode"};

constexpr std::string_view name_of(Status status) { return kStatusNames[static_cast<size_t>(status)]; }
constexpr std::string_view name_of(Fault fault) { return kFaultNames[static_cast<size_t>(fault)]; }

/// Throws InvalidInput.
Fault parse_fault(std::string_view name);

/// Whether the output's elements alone show it.
constexpr bool shows_in_values(Fault fault) {
  return fault == Fault::wrong_value || fault == Fault::precision || fault == Fault::special_value;
}

/// Whether one call of a prepared kernel can show it.
constexpr bool shows_in_one_call(Fault fault) {
  return fault != Fault::after_timing && fault != Fault::later_call && fault != Fault::stale_input &&
         fault != Fault::rounding_mode;
}

constexpr bool is_verified(Status status) {
  return status == Status::pass || status == Status::xfail || status == Status::xpass;
}

/// Whether it makes the run exit 1.
constexpr bool is_failure(Status status, bool strict) {
  if (status == Status::inconclusive || status == Status::xpass) return strict;
  return status == Status::fail || status == Status::crash || status == Status::timeout ||
         status == Status::error;
}

}  // namespace ulpbench
