// The floating-point modes of a worker's threads, which outlive the kernel that sets them.
#pragma once

#include <array>
#include <cfenv>
#include <cstdint>
#include <string_view>

namespace ulpbench {

enum class Rounding : uint8_t { to_nearest, upward, downward, toward_zero };
inline constexpr std::array<std::string_view, 4> kRoundingNames = {"to nearest", "upward", "downward",
                                                                   "toward zero"};

struct FloatState {
  Rounding rounding = Rounding::to_nearest;
  bool flushes = false;  ///< Subnormal results or operands become 0.

  /// Takes over whatever is unusual about the calling thread's.
  void note_this_thread();
};

/// The modes of the thread that makes it.
class FloatModes {
 public:
  FloatModes() { std::fegetenv(&modes_); }

  void restore() const { std::fesetenv(&modes_); }
  /// Gives them to every OpenMP thread, and adds what those had to `found`.
  void restore_everywhere(FloatState& found) const;

 private:
  std::fenv_t modes_{};
};

}  // namespace ulpbench
