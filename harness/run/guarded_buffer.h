#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace ulpbench {

/// How one run's buffers are set up. A buffer can touch a guard page at only one end, and no one poison is
/// wrong for every element, so a check runs the kernel under both placements.
struct Placement {
  bool against_end;
  std::byte poison;
};

/// This poison is NaN in every floating-point type.
constexpr Placement kAgainstEnd = {true, std::byte{0xff}};
/// Page-aligned, so timing uses it too. This poison is a huge finite number.
constexpr Placement kAgainstStart = {false, std::byte{0x7b}};

/// Poisoned memory between two stretches of pages that fault on any access.
class GuardedBuffer {
 public:
  /// Throws std::bad_alloc. If the caller `writes_all` of the bytes, only what lies beside them is poisoned.
  GuardedBuffer(std::string name, size_t bytes, size_t alignment, Placement placement,
                bool writes_all = false);
  ~GuardedBuffer();
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

  /// A byte between the buffer and its guards that has lost its poison, or null.
  [[nodiscard]] const std::byte* damaged_slack() const;

  /// Says where `address` lies, as "4 bytes past the end of input_0". It does not allocate.
  std::string_view describe(const std::byte* address, std::span<char> text) const;

  /// The live buffer whose guards hold `address`, or null. Safe in a signal handler.
  static const GuardedBuffer* around(const void* address);

  /// Of the memory that buffers have left for later ones of their size, gives the large pieces back.
  static void free_large_spares();

 private:
  void map(size_t bytes, size_t guard_bytes);
  [[nodiscard]] std::array<std::span<std::byte>, 2> slacks() const;

  std::string name_;
  std::byte poison_;
  std::span<std::byte> mapping_;
  std::vector<std::byte> unguarded_;  ///< In place of a mapping, once there are too many.
  std::span<std::byte> pages_;
  std::span<std::byte> bytes_;
};

}  // namespace ulpbench
