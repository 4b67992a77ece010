// Passes over a tensor's memory. Threads share a long one, which would else take longer than most kernels.
// A worker that times has its main thread pinned, and so makes them on one core.
#pragma once

#include <cstddef>
#include <span>

namespace ulpbench {

void fill_bytes(std::span<std::byte> bytes, std::byte value);
void copy_bytes(std::span<const std::byte> source, std::byte* destination);
/// The same on any number of cores.
size_t digest_of_bytes(std::span<const std::byte> bytes);

}  // namespace ulpbench
