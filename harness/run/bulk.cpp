#include "harness/run/bulk.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <boost/container_hash/hash.hpp>
#include <cstring>

#include "reference/support/parallel.h"
#include "reference/tensor/shape.h"

namespace ulpbench {
namespace {

constexpr Dim kBytesOfStretch = 1 << 20;

/// Calls `visit(first byte, count)` for each stretch, in any order.
template <class Visit>
void for_each_stretch(Dim bytes, const Visit& visit) {
  constexpr Dim kNanosecondsPerStretch = 100'000;
  parallel_pass(ceil_div(bytes, kBytesOfStretch), kNanosecondsPerStretch, [&](Dim begin, Dim end) {
    for (Dim first = begin * kBytesOfStretch; first < end * kBytesOfStretch; first += kBytesOfStretch)
      visit(first, static_cast<size_t>(std::min(kBytesOfStretch, bytes - first)));
  });
}

}  // namespace

void fill_bytes(std::span<std::byte> bytes, std::byte value) {
  for_each_stretch(std::ssize(bytes), [&](Dim first, size_t count) {
    std::memset(&bytes[first], std::to_integer<int>(value), count);
  });
}

void copy_bytes(std::span<const std::byte> source, std::byte* destination) {
  for_each_stretch(std::ssize(source),
                   [&](Dim first, size_t count) { std::memcpy(destination + first, &source[first], count); });
}

size_t digest_of_bytes(std::span<const std::byte> bytes) {
  std::vector<size_t> hashes(ceil_div(std::ssize(bytes), kBytesOfStretch));
  for_each_stretch(std::ssize(bytes), [&](Dim first, size_t count) {
    hashes[first / kBytesOfStretch] = XXH3_64bits(&bytes[first], count);
  });
  return boost::hash_range(hashes.begin(), hashes.end());
}

}  // namespace ulpbench
