#include "kernels/openmp/gemm.h"

#include <unistd.h>

#include <limits>
#include <map>

#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

constexpr Dim kL1Bytes = 32768;

/// A strip of A this deep takes about half of L1.
constexpr Dim kDepthBytes = 2560;

/// A larger block of B saves little more, and leaves less room for the next one.
constexpr Dim kLargestBlockBytes = 262144;

/// Fetching or packing a block of B costs about as much as this many strips of work on it, and
/// fetching a strip of A as much as this many panels.
constexpr Dim kStripsPerBlockFetch = 3;
constexpr Dim kPanelsPerStripFetch = 1;

/// Enough to repay a task, and few enough for their pixels to stay in L1.
constexpr Dim kStripsOfSmallGroups = 2;

/// A page of each row of a B that is streamed.
constexpr Dim kStreamedColumns = 1024;

/// Pieces of rows are too short for the hardware to see them coming. The plane has a tensor's type, and
/// contiguous rows.
void prefetch_row(const Plane& matrix, Dim row, Dim first, Dim count) {
  constexpr Dim kLineBits = 512;
  const Dim bits = traits(std::get<DType>(matrix.type)).bits;
  const Dim start = (matrix.origin + matrix.axes[matrix.axes.size() - 2][row] + first) * bits;
  for (Dim bit = start; bit < start + count * bits; bit += kLineBits)
    __builtin_prefetch(matrix.data + bit / 8, 0, 2);
}

}  // namespace

Dim block_bytes() {
  constexpr Dim kSmallestL2 = 262144;
  static const Dim bytes = std::max<Dim>(kSmallestL2, sysconf(_SC_LEVEL2_CACHE_SIZE)) / 2;
  return bytes;
}

Dims evenly_spaced(Dim count, Dim stride) {
  Dims offsets(count);
  for (Dim i = 0; i < count; ++i) offsets[i] = i * stride;
  return offsets;
}

template <class U>
Products<U>::Products(ProductShape shape, std::vector<Product<U>> batch, Packing packing, Arena& arena)
    : shape_(std::move(shape)),
      batch_(std::move(batch)),
      rows_(std::ssize(shape_.row_offsets)),
      panels_(ceil_div(shape_.columns, kernel_.panel_width)) {
  if (rows_ == 0 || panels_ == 0) batch_.clear();
  if (batch_.empty()) return;
  const bool streams = packing == Packing::by_block && rows_ <= kFewRows && shape_.b_column_stride == 1;
  if (packing == Packing::by_block) supply_ = streams ? Supply::streamed : Supply::packed_by_block;
  if (shape_.coded_b) supply_ = Supply::decoded;
  // More rows of A need deeper blocks to repay loading their sums, and a narrow B's rows make one stream.
  cut_depth_blocks(streams
                       ? std::max(kStreamedRows * ceil_div(rows_, 2), 2 * kStreamedColumns / shape_.columns)
                       : kDepthBytes / Dim{sizeof(T)});
  list_tasks(choose_parts());
  if (supply_ == Supply::packed_ahead) {
    allocate_packed(arena);
    return;
  }
  const Dim size = blocks_.front().depth * ceil_div(panels_, column_parts_) * kernel_.panel_width;
  for (Dim thread = 0; thread < thread_count(); ++thread)
    block_buffers_.push_back(allocate_in<T>(arena, size));
}

template <class U>
void Products<U>::list_tasks(Dim row_parts) {
  // The small groups of a convolution share the cache lines of their pixels, so all take a few rows in turn.
  const bool are_small_groups =
      supply_ == Supply::packed_ahead && shape_.c_row_stride > shape_.columns &&
      std::ssize(batch_) * depth_ * shape_.columns * Dim{sizeof(T)} <= block_bytes();
  if (are_small_groups) row_parts = ceil_div(rows_, kStripsOfSmallGroups * kernel_.strip_height);
  for (Dim item = 0; item < std::ssize(batch_); ++item) {
    for (Dim down = 0; down < row_parts; ++down) {
      const Dim first = rows_ * down / row_parts;
      const Part rows{item, batch_[item].a, first, rows_ * (down + 1) / row_parts - first, batch_[item].c};
      for (Dim across = 0; across < column_parts_; ++across) tasks_.push_back(with_columns(rows, across));
    }
  }
  if (are_small_groups) std::ranges::stable_sort(tasks_, {}, &Part::first_row);
}

template <class U>
void Products<U>::allocate_packed(Arena& arena) {
  std::map<const T*, Dim> distinct;
  for (Dim item = 0; item < std::ssize(batch_); ++item) {
    if (distinct.emplace(batch_[item].b, distinct.size()).second) distinct_items_.push_back(item);
  }
  const Dim size = depth_ * panels_ * kernel_.panel_width;
  T* const all = allocate_in<T>(arena, std::ssize(distinct) * size);
  for (const Product<U>& product : batch_) packed_b_.push_back(all + distinct[product.b] * size);
}

template <class U>
void Products<U>::cut_depth_blocks(Dim limit) {
  for (const simd::Segment& segment : shape_.segments) depth_ += segment.length;
  const Dim deepest = ceil_div(depth_, std::max<Dim>(1, ceil_div(depth_, limit)));
  blocks_.emplace_back();
  for (simd::Segment rest : shape_.segments) {
    while (rest.length > 0) {
      if (blocks_.back().depth == deepest) blocks_.push_back({blocks_.back().first + deepest});
      DepthBlock& block = blocks_.back();
      const Dim length = std::min(rest.length, deepest - block.depth);
      if (!block.segments.empty() &&
          block.segments.back().offset + block.segments.back().length * simd::kElementsIn<U> == rest.offset) {
        block.segments.back().length += length;
      } else {
        block.segments.push_back({rest.offset, length});
      }
      block.depth += length;
      rest = {rest.offset + length * simd::kElementsIn<U>, rest.length - length};
    }
  }
}

/// Splits C into tasks so that the busiest thread finishes soonest.
template <class U>
Dim Products<U>::choose_parts() {
  const Dim panel_bytes = std::max<Dim>(1, blocks_.front().depth) * kernel_.panel_width * Dim{sizeof(T)};
  const Dim strips = ceil_div(rows_, kernel_.strip_height);
  // A block that only one strip reads need not stay in the cache.
  Dim widest = strips == 1 && shape_.b_column_stride == 1
                   ? panels_
                   : std::max<Dim>(1, std::min(block_bytes(), kLargestBlockBytes) / panel_bytes);
  if (supply_ == Supply::streamed || supply_ == Supply::decoded)
    widest = std::min(widest, kStreamedColumns / kernel_.panel_width);
  const Dim fewest_column_parts = ceil_div(panels_, widest);
  const Dim threads = thread_count();
  Dim best = std::numeric_limits<Dim>::max();
  Dim row_parts = 1;
  for (Dim across = fewest_column_parts; across <= std::min(panels_, fewest_column_parts + threads);
       ++across) {
    for (Dim down = 1; down <= std::min(strips, threads); ++down) {
      // A thread's tasks are consecutive, so wide and narrow ones even out over each whole row of them.
      const Dim tasks = ceil_div(std::ssize(batch_) * across * down, threads);
      const Dim panels = tasks / across * panels_ + ceil_div(tasks % across * panels_, across);
      const Dim cost =
          (ceil_div(strips, down) + kStripsPerBlockFetch) * (panels + tasks * kPanelsPerStripFetch);
      if (cost >= best) continue;
      best = cost;
      column_parts_ = across;
      row_parts = down;
    }
  }
  return row_parts;
}

template <class U>
void Products<U>::pack() const {
  const Dim blocks = std::ssize(blocks_);
  const Dim pieces = blocks * column_parts_;
  for_each_item(std::ssize(distinct_items_) * pieces, depth_ * shape_.columns / std::max<Dim>(pieces, 1),
                [&](Dim task) {
                  const Part part =
                      with_columns({.item = distinct_items_[task / pieces]}, task / blocks % column_parts_);
                  const DepthBlock& block = blocks_[task % blocks];
                  kernel_.pack(stored_block(part, block), shape_.b_row_stride, shape_.b_column_stride,
                               block.depth, part.columns, packed_block(part, block));
                });
}

template <class U>
auto Products<U>::stored_block(const Part& part, const DepthBlock& block) const -> const T* {
  return batch_[part.item].b + block.first * shape_.b_row_stride + part.first_column * shape_.b_column_stride;
}

/// The blocks lie in the order of their use, so that the next one can be prefetched.
template <class U>
auto Products<U>::packed_block(const Part& part, const DepthBlock& block) const -> T* {
  return packed_b_[part.item] + part.first_column * depth_ +
         block.first * ceil_div(part.columns, kernel_.panel_width) * kernel_.panel_width;
}

template <class U>
typename Products<U>::Part Products<U>::with_columns(Part part, Dim column_part) const {
  part.first_column = panels_ * column_part / column_parts_ * kernel_.panel_width;
  part.columns = std::min(shape_.columns, panels_ * (column_part + 1) / column_parts_ * kernel_.panel_width) -
                 part.first_column;
  return part;
}

template <class U>
void Products<U>::run(const Result<T>& result) const {
  if (tasks_.empty()) return;
  const Part& first = tasks_.front();
  // A multiply-add in the microkernel is several times cheaper than an element of any other loop.
  for_each_item(std::ssize(tasks_), first.columns * (first.rows * (depth_ / 8 + 1) + depth_), [&](Dim task) {
    Part part = tasks_[task];
    part.c += part.first_row * shape_.c_row_stride;
    run_part(part, result);
  });
}

template <class U>
void Products<U>::run_rows(Dim item, const Element* a, Dim first_row, Dim rows, T* c) const {
  for (Dim part = 0; part < column_parts_ && !batch_.empty(); ++part)
    run_part(with_columns({item, a, first_row, rows, c}, part), {});
}

template <class U>
void Products<U>::run_part(const Part& part, const Result<T>& result) const {
  // The microkernel reads whole panels, so a last partial one cannot be read where it lies.
  const Dim rest = supply_ == Supply::streamed && part.columns > kernel_.panel_width
                       ? part.columns % kernel_.panel_width
                       : 0;
  Part whole_panels = part;
  Part last_panel = part;
  whole_panels.columns -= rest;
  last_panel.first_column += whole_panels.columns;
  last_panel.columns = rest;
  for (const DepthBlock& block : blocks_) {
    multiply_block(whole_panels, block, result);
    if (rest > 0) multiply_block(last_panel, block, result);
  }
}

template <class U>
auto Products<U>::panels_for(const Part& part, const DepthBlock& block) const -> simd::Panels<T> {
  const Dim width = kernel_.panel_width;
  if (supply_ == Supply::packed_ahead) return {packed_block(part, block), width, width * block.depth};
  T* const buffer = block_buffers_[thread_index()];
  if constexpr (std::is_floating_point_v<U>) {
    if (supply_ == Supply::decoded) {
      const Dim stride = ceil_div(part.columns, width) * width;
      for (Dim k = 0; k < block.depth; ++k) {
        T* const row = buffer + k * stride;
        if (block.first + k + kStreamedRows < depth_)
          prefetch_row(shape_.coded_b->stored, block.first + k + kStreamedRows, part.first_column,
                       part.columns);
        load_matrix_row(*shape_.coded_b, block.first + k, part.first_column, part.columns, row);
        std::fill(row + part.columns, row + stride, T{0});
      }
      return {buffer, stride, width};
    }
  }
  const T* const b = stored_block(part, block);
  const bool lies_in_l1 =
      shape_.b_column_stride == 1 && block.depth * shape_.b_row_stride * Dim{sizeof(T)} <= kL1Bytes;
  if ((supply_ == Supply::streamed || lies_in_l1) && part.columns % width == 0)
    return {b, shape_.b_row_stride, width};
  kernel_.pack(b, shape_.b_row_stride, shape_.b_column_stride, block.depth, part.columns, buffer);
  return {buffer, width, width * block.depth};
}

template <class U>
void Products<U>::multiply_block(const Part& part, const DepthBlock& block, const Result<T>& result) const {
  const T* const bias = batch_[part.item].bias;
  const bool is_last = &block == &blocks_.back();
  simd::Strip<U> strip{.a = part.a,
                       .segments = block.segments,
                       .b = panels_for(part, block),
                       .columns = part.columns,
                       .c_row_stride = shape_.c_row_stride,
                       .bias = bias != nullptr && block.first == 0 ? bias + part.first_column : nullptr,
                       .accumulate = block.first > 0,
                       .clamp = is_last ? result.clamp.value_or(simd::Clamp{}) : simd::Clamp{},
                       .depth = block.depth};
  if (is_last && result.rescale) {
    const Dim place = part.c + part.first_column - result.data;
    strip.rescale = &*result.rescale;
    strip.first_row = place / shape_.c_row_stride;
    strip.first_column = place % shape_.c_row_stride;
  }
  const Dim strips = ceil_div(part.rows, kernel_.strip_height);
  // The last strips each prefetch a share of the next packed block, a cache line at each step.
  const Dim steps = ceil_div(part.columns, kernel_.panel_width) * block.depth;
  const Dim first_to_prefetch =
      supply_ != Supply::packed_ahead
          ? strips
          : std::max<Dim>(0, strips - ceil_div(kernel_.panel_width, simd::kLine<T>));
  // Strips of even height: a last strip of one or two rows could not hide the latency of its sums.
  for (Dim i = 0, row = 0; i < strips; ++i, row += strip.rows) {
    strip.rows = part.rows / strips + (i < part.rows % strips ? 1 : 0);
    strip.upcoming = strip.b.first;
    if (i >= first_to_prefetch) {
      strip.upcoming += steps * (kernel_.panel_width + (i - first_to_prefetch) * simd::kLine<T>);
      strip.upcoming_step = simd::kLine<T>;
    }
    strip.row_offsets = &shape_.row_offsets[part.first_row + row];
    const bool next_is_whole = row + strip.rows + kernel_.strip_height <= part.rows;
    strip.next_row_offsets = next_is_whole && block.depth > 0 ? strip.row_offsets + strip.rows : nullptr;
    strip.c = part.c + row * shape_.c_row_stride + part.first_column;
    kernel_.multiply(strip);
    strip.first_row += strip.rows;
    if (!is_last || !result.epilogue || result.clamp || result.rescale) continue;
    if (part.columns == shape_.c_row_stride) {
      result.finish(strip.c, strip.rows * part.columns);
    } else {
      for (Dim r = 0; r < strip.rows; ++r) result.finish(strip.c + r * shape_.c_row_stride, part.columns);
    }
  }
}

template class Products<float>;
template class Products<double>;
template class Products<simd::Pair>;
template class Products<simd::Quad>;

}  // namespace ulpbench::openmp
