#include "kernels/openmp/gemm.h"

#include <unistd.h>

#include <limits>
#include <map>

#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

/// A strip of A this deep takes about half of a 32 KiB L1 cache.
constexpr Dim kDepthBytes = 2560;

/// Fetching or packing a block of B costs about as much as this many strips of work on it, and
/// fetching a strip of A as much as this many panels.
constexpr Dim kStripsPerBlockFetch = 3;
constexpr Dim kPanelsPerStripFetch = 1;

/// A block of B takes half of the L2 cache, and leaves the rest to A and C passing through.
Dim block_bytes() {
  constexpr Dim kSmallestL2 = 262144;
  static const Dim bytes = std::max<Dim>(kSmallestL2, sysconf(_SC_LEVEL2_CACHE_SIZE)) / 2;
  return bytes;
}

}  // namespace

Dims evenly_spaced(Dim count, Dim stride) {
  Dims offsets(count);
  for (Dim i = 0; i < count; ++i) offsets[i] = i * stride;
  return offsets;
}

template <class T>
Products<T>::Products(ProductShape shape, std::vector<Product<T>> batch, Packing packing, Plan<T>& plan)
    : shape_(std::move(shape)),
      batch_(std::move(batch)),
      rows_(std::ssize(shape_.row_offsets)),
      panels_(ceil_div(shape_.columns, kernel_.panel_width)) {
  if (rows_ == 0 || panels_ == 0) batch_.clear();
  if (batch_.empty()) return;
  cut_depth_blocks();
  choose_parts();
  if (packing == Packing::by_block) {
    const Dim size = blocks_.front().depth * ceil_div(panels_, column_parts_) * kernel_.panel_width;
    for (Dim thread = 0; thread < thread_count(); ++thread) block_buffers_.push_back(plan.allocate(size));
    return;
  }
  std::map<const T*, Dim> distinct;
  for (const Product<T>& product : batch_) distinct.emplace(product.b, distinct.size());
  const Dim size = depth_ * panels_ * kernel_.panel_width;
  T* const all = plan.allocate(std::ssize(distinct) * size);
  for (const Product<T>& product : batch_) packed_b_.push_back(all + distinct[product.b] * size);
}

template <class T>
void Products<T>::cut_depth_blocks() {
  for (const simd::Segment& segment : shape_.segments) depth_ += segment.length;
  const Dim count = std::max<Dim>(1, ceil_div(depth_ * Dim{sizeof(T)}, kDepthBytes));
  const Dim deepest = ceil_div(depth_, count);
  blocks_.emplace_back();
  for (simd::Segment rest : shape_.segments) {
    while (rest.length > 0) {
      if (blocks_.back().depth == deepest) blocks_.push_back({blocks_.back().first + deepest});
      DepthBlock& block = blocks_.back();
      const Dim length = std::min(rest.length, deepest - block.depth);
      if (!block.segments.empty() &&
          block.segments.back().offset + block.segments.back().length == rest.offset) {
        block.segments.back().length += length;
      } else {
        block.segments.push_back({rest.offset, length});
      }
      block.depth += length;
      rest = {rest.offset + length, rest.length - length};
    }
  }
}

/// Splits C into tasks so that the busiest thread finishes soonest.
template <class T>
void Products<T>::choose_parts() {
  const Dim panel_bytes = std::max<Dim>(1, blocks_.front().depth) * kernel_.panel_width * Dim{sizeof(T)};
  const Dim fewest_column_parts = ceil_div(panels_, std::max<Dim>(1, block_bytes() / panel_bytes));
  const Dim strips = ceil_div(rows_, kernel_.strip_height);
  const Dim threads = thread_count();
  Dim best = std::numeric_limits<Dim>::max();
  for (Dim across = fewest_column_parts; across <= std::min(panels_, fewest_column_parts + threads);
       ++across) {
    for (Dim down = 1; down <= std::min(strips, threads); ++down) {
      const Dim cost = ceil_div(std::ssize(batch_) * across * down, threads) *
                       (ceil_div(strips, down) + kStripsPerBlockFetch) *
                       (ceil_div(panels_, across) + kPanelsPerStripFetch);
      if (cost >= best) continue;
      best = cost;
      column_parts_ = across;
      row_parts_ = down;
    }
  }
}

template <class T>
void Products<T>::pack_block(const T* b, Dim first_row, Dim depth, Dim first_column, Dim columns,
                             T* panels) const {
  kernel_.pack(b + first_row * shape_.b_row_stride + first_column * shape_.b_column_stride,
               shape_.b_row_stride, shape_.b_column_stride, depth, columns, panels);
}

template <class T>
void Products<T>::pack() const {
  std::map<T*, const T*> sources;
  for (size_t i = 0; i < packed_b_.size(); ++i) sources.emplace(packed_b_[i], batch_[i].b);
  const std::vector<std::pair<T*, const T*>> matrices(sources.begin(), sources.end());
  const Dim width = kernel_.panel_width;
  const Dim blocks = std::ssize(blocks_);
  for_each_item(
      std::ssize(matrices) * blocks, depth_ * shape_.columns / std::max<Dim>(blocks, 1), [&](Dim item) {
        const auto [packed, b] = matrices[item / blocks];
        const DepthBlock& block = blocks_[item % blocks];
        pack_block(b, block.first, block.depth, 0, shape_.columns, packed + block.first * panels_ * width);
      });
}

template <class T>
void Products<T>::run(const Result<T>& result) const {
  const Dim parts = row_parts_ * column_parts_;
  // A multiply-add in the microkernel is several times cheaper than an element of any other loop.
  const Dim work =
      rows_ * shape_.columns * (depth_ / 8 + 1) / parts + depth_ * shape_.columns / column_parts_;
  for_each_item(std::ssize(batch_) * parts, work, [&](Dim task) { run_task(task, result); });
}

template <class T>
void Products<T>::run_task(Dim task, const Result<T>& result) const {
  const Dim height = kernel_.strip_height;
  const Dim width = kernel_.panel_width;
  const Dim item = task / (row_parts_ * column_parts_);
  const Dim row_part = task / column_parts_ % row_parts_;
  const Dim column_part = task % column_parts_;
  const Product<T>& product = batch_[item];
  const Dim first_row = rows_ * row_part / row_parts_;
  const Dim rows = rows_ * (row_part + 1) / row_parts_ - first_row;
  const Dim strips = ceil_div(rows, height);
  const Dim first_column = panels_ * column_part / column_parts_ * width;
  const Dim columns =
      std::min(shape_.columns, panels_ * (column_part + 1) / column_parts_ * width) - first_column;

  for (const DepthBlock& block : blocks_) {
    simd::Strip<T> strip{
        .a = product.a,
        .segments = block.segments,
        .depth = block.depth,
        .columns = columns,
        .c_row_stride = shape_.c_row_stride,
        .bias = product.bias != nullptr && block.first == 0 ? product.bias + first_column : nullptr,
        .accumulate = block.first > 0};
    if (packed_b_.empty()) {
      T* const buffer = block_buffers_[thread_index()];
      pack_block(product.b, block.first, block.depth, first_column, columns, buffer);
      strip.b = buffer;
    } else {
      strip.b = packed_b_[item] + block.first * panels_ * width + first_column * block.depth;
    }
    // Strips of even height: a last strip of one or two rows could not hide the latency of its sums.
    for (Dim i = 0, row = first_row; i < strips; ++i, row += strip.rows) {
      strip.rows = rows / strips + (i < rows % strips ? 1 : 0);
      strip.row_offsets = &shape_.row_offsets[row];
      strip.c = product.c + row * shape_.c_row_stride + first_column;
      kernel_.multiply(strip);
      if (&block != &blocks_.back() || !result.epilogue) continue;
      if (columns == shape_.c_row_stride) {
        result.finish(strip.c, strip.rows * columns);
      } else {
        for (Dim r = 0; r < strip.rows; ++r) result.finish(strip.c + r * shape_.c_row_stride, columns);
      }
    }
  }
}

template class Products<float>;
template class Products<double>;

}  // namespace ulpbench::openmp
