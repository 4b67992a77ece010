#include "kernels/openmp/threads.h"

#include <atomic>

namespace ulpbench::openmp {

void share_out_in_parallel(Dim count, Dim work_per_item, RangeBody body, const void* closure) {
  constexpr double kLeastPiece = 4 * kLeastParallelWork;
  const Dim threads = thread_count();
  const double share =
      static_cast<double>(count) * static_cast<double>(work_per_item) / static_cast<double>(threads);
  const auto pieces = static_cast<Dim>(std::clamp<double>(share / kLeastPiece, 1, 2 * kPiecesPerThread));
  const auto run = [=](Dim owner, Dim piece) {
    const Dim first = count * owner / threads;
    const Dim size = count * (owner + 1) / threads - first;
    const Dim begin = first + size * piece / pieces;
    const Dim end = first + size * (piece + 1) / pieces;
    if (begin < end) body(closure, begin, end);
  };
  if (pieces == 1) {
#pragma omp parallel
    for (Dim owner = thread_index(); owner < threads; owner += omp_get_num_threads()) run(owner, 0);
    return;
  }
  struct alignas(64) Progress {
    std::atomic<Dim> claimed = 0;
    std::atomic<Dim> helped = 0;
  };
  std::vector<Progress> progress(threads);
#pragma omp parallel
  {
    const Dim self = thread_index();
    const auto claim = [&](Dim owner) {
      std::atomic<Dim>& claimed = progress[owner].claimed;
      return claimed.load(std::memory_order_relaxed) < pieces &&
             claimed.fetch_add(1, std::memory_order_relaxed) < pieces;
    };
    for (Dim piece = 0; claim(self); ++piece) run(self, piece);
    // Helpers work from the far end, so that the same pieces move on each call.
    for (Dim other = (self + 1) % threads; other != self; other = (other + 1) % threads) {
      while (claim(other))
        run(other, pieces - 1 - progress[other].helped.fetch_add(1, std::memory_order_relaxed));
    }
  }
}

}  // namespace ulpbench::openmp
