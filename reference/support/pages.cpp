#include "reference/support/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "reference/support/parallel.h"

namespace ulpbench {

void prefault(std::span<const std::byte> memory) {
  constexpr size_t kHugePage = size_t{2} << 20;
  constexpr int kPopulateForWriting = 23;  // MADV_POPULATE_WRITE, which older headers lack.
  const size_t before = reinterpret_cast<uintptr_t>(memory.data()) % sysconf(_SC_PAGESIZE);
  std::byte* const first = const_cast<std::byte*>(memory.data()) - before;
  if (memory.size() >= kHugePage) madvise(first, before + memory.size(), MADV_HUGEPAGE);
  // Clearing the pages is most of the work, and threads can share that.
  constexpr int64_t kNanosecondsPerPage = 100'000;
  const size_t bytes = before + memory.size();
  const auto pages = static_cast<int64_t>((bytes + kHugePage - 1) / kHugePage);
  parallel_pass(pages, kNanosecondsPerPage, [&](size_t begin, size_t end) {
    madvise(first + begin * kHugePage, std::min(bytes, end * kHugePage) - begin * kHugePage,
            kPopulateForWriting);
  });
}

}  // namespace ulpbench
