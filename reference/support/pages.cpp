#include "reference/support/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace ulpbench {

void prefault(std::span<const std::byte> memory) {
  constexpr size_t kHugePage = size_t{2} << 20;
  constexpr int kPopulateForWriting = 23;  // MADV_POPULATE_WRITE, which older headers lack.
  const size_t before = reinterpret_cast<uintptr_t>(memory.data()) % sysconf(_SC_PAGESIZE);
  std::byte* const first = const_cast<std::byte*>(memory.data()) - before;
  if (memory.size() >= kHugePage) madvise(first, before + memory.size(), MADV_HUGEPAGE);
  madvise(first, before + memory.size(), kPopulateForWriting);
}

}  // namespace ulpbench
