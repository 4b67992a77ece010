#include "kernels/openmp/gemm.h"

#include <unistd.h>

#include <limits>
#include <map>
#include <utility>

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

/// Threads that write to the same rows of C prefetch each other's lines, which takes so many percent longer
/// where their cores share no cache.
constexpr Dim kPercentForSharedRows = 25;

/// Enough to repay a task, and few enough for their pixels to stay in L1.
constexpr Dim kStripsOfSmallGroups = 16;

/// Of a task whose B is packed and in the cache.
constexpr Dim kFewestRowsOfTask = 48;

/// Short rows go to the microkernel many strips at a time, as long as their part of A and C stays in L1.
constexpr Dim kBytesPerCall = 16384;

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

bool is_near(Dim bytes) { return bytes <= 4 * block_bytes() * thread_count(); }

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
  for (const simd::Segment& segment : shape_.segments) depth_ += segment.length;
  if (shape_.kinds.empty()) shape_.kinds = {{rows_, shape_.segments}};
  if (shape_.c_offsets.empty()) shape_.c_offsets = evenly_spaced(rows_, shape_.c_row_stride);
  const bool streams = packing == Packing::by_block && rows_ <= kFewRows && shape_.b_column_stride == 1;
  if (packing == Packing::by_block) supply_ = streams ? Supply::streamed : Supply::packed_by_block;
  if (shape_.coded_b) supply_ = Supply::decoded;
  if (supply_ == Supply::packed_ahead || supply_ == Supply::packed_by_block) fold_ = choose_fold();
  // More rows of A need deeper blocks to repay loading their sums, and a narrow B's rows make one stream.
  cut_depth_blocks(streams && shape_.b_row_stride > kernel_.panel_width
                       ? std::max(kStreamedRows * ceil_div(rows_, 2), 2 * kStreamedColumns / shape_.columns)
                       : kDepthBytes / Dim{sizeof(T)} *
                             (kernel_.panel_width / kernel_.row_step(shape_.columns)));
  // A convolution's rows overlap.
  const Dim lanes_of_a =
      std::min(rows_ * depth_, std::ranges::max(shape_.row_offsets) / simd::kElementsIn<U>);
  is_near_ = is_near(std::ssize(batch_) * (lanes_of_a + rows_ * shape_.columns) * Dim{sizeof(T)});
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
  // Threads even out their work a task at a time, so there are several for each where B is cheap to get
  // again.
  const Dim wanted = thread_count() == 1 ? 1
                                         : ceil_div(kPiecesPerThread * thread_count(),
                                                    std::ssize(batch_) * row_parts * column_parts_);
  const bool is_b_small = depth_ * shape_.columns * Dim{sizeof(T)} <= block_bytes();
  const Dim fewest_rows = kFewestRowsOfTask * (supply_ != Supply::packed_ahead ? 8 : is_b_small ? 1 : 2);
  Dim cuts = std::clamp<Dim>(rows_ / row_parts / fewest_rows, 1, wanted);
  if (row_parts == 1 && cuts == 1 && supply_ == Supply::packed_ahead && !is_b_small)
    column_parts_ = std::min(panels_, column_parts_ * wanted);
  if (are_small_groups && std::ssize(batch_) > 1) {
    row_parts = ceil_div(rows_, kStripsOfSmallGroups * kernel_.strip_height);
    cuts = 1;
  }
  // Whichever of A and B is used again by the next task is still in the cache.
  if (is_b_small) row_parts *= std::exchange(cuts, 1);
  Dims bounds;
  for (Dim i = 0; i <= row_parts * cuts; ++i) bounds.push_back(row_after(i, row_parts * cuts));
  for (Dim item = 0; item < std::ssize(batch_); ++item) {
    for (Dim down = 0; down < row_parts; ++down) {
      for (Dim across = 0; across < column_parts_; ++across) {
        for (Dim i = down * cuts; i < (down + 1) * cuts; ++i) {
          const Part rows{item,           batch_[item].a, bounds[i], bounds[i + 1] - bounds[i],
                          batch_[item].c, bounds[i]};
          tasks_.push_back(with_columns(rows, across));
        }
      }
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
Dim Products<U>::choose_fold() const {
  if (!simd::folds_with(kernel_.lanes, sizeof(T))) return 1;
  // For a whole strip, in multiply-adds. A step takes at least as long as its loads and as one's latency.
  const auto cost = [&](Dim fold) {
    constexpr Dim kLatency = 8;
    constexpr Dim kToFinish = 96;
    constexpr Dim kToPack = 4;
    const Dim sums = kernel_.strip_height * ceil_div(shape_.columns * fold, kernel_.lanes);
    const Dim steps = std::max(sums, kLatency) * depth_ / fold;
    if (fold == 1) return steps;
    const Dim packing = kToPack * depth_ * shape_.columns * kernel_.strip_height / rows_;
    return steps + 2 * sums + kToFinish + (supply_ == Supply::packed_ahead ? 0 : packing);
  };
  Dim best = 1;
  for (const Dim fold : {2, 4}) {
    const auto is_whole = [fold](const simd::Segment& each) {
      return each.length % fold + each.skipped % fold == 0;
    };
    const auto are_whole = [&](const RowKind& kind) { return std::ranges::all_of(kind.segments, is_whole); };
    if (shape_.columns * fold <= kernel_.panel_width && depth_ % fold == 0 && cost(fold) < cost(best) &&
        std::ranges::all_of(shape_.kinds, are_whole))
      best = fold;
  }
  return best;
}

template <class U>
void Products<U>::cut_depth_blocks(Dim limit) {
  const Dim count = std::max<Dim>(1, ceil_div(depth_, limit));
  const Dim deepest = std::max<Dim>(1, ceil_div(depth_, count * fold_)) * fold_;
  for (Dim first = 0; first < std::max<Dim>(depth_, 1); first += deepest) {
    blocks_.push_back({first, std::min(deepest, depth_ - first)});
    blocks_.back().segments.resize(shape_.kinds.size());
  }
  for (const RowKind& stated : shape_.kinds) {
    const Dim first_row = kinds_.empty() ? 0 : kinds_.back().end_row;
    Kind kind{first_row, first_row + stated.rows};
    Dim row = 0;  // Of B, like the end of the last piece.
    Dim reached = 0;
    for (simd::Segment rest : stated.segments) {
      for (row += rest.skipped; rest.length > 0; reached = row) {
        kind.last_block = row / deepest;
        if (kind.depth == 0) kind.first_block = kind.last_block;
        DepthBlock& block = blocks_[kind.last_block];
        std::vector<simd::Segment>& pieces = block.segments[kinds_.size()];
        const Dim length = std::min(rest.length, block.first + block.depth - row);
        if (!pieces.empty() && reached == row &&
            pieces.back().offset + pieces.back().length * simd::kElementsIn<U> == rest.offset) {
          pieces.back().length += length;
        } else {
          pieces.push_back({rest.offset, length, row - std::max(reached, block.first)});
        }
        kind.depth += length;
        row += length;
        rest = {rest.offset + length * simd::kElementsIn<U>, rest.length - length};
      }
    }
    kinds_.push_back(kind);
  }
}

template <class U>
Dim Products<U>::row_after(Dim parts, Dim of) const {
  if (parts == of) return rows_;
  const auto work_of = [](const Kind& kind) { return (kind.end_row - kind.first_row) * (kind.depth + 1); };
  double work = 0;
  for (const Kind& kind : kinds_) work += static_cast<double>(work_of(kind));
  auto left = static_cast<Dim>(work * static_cast<double>(parts) / static_cast<double>(of));
  for (const Kind& kind : kinds_) {
    if (left < work_of(kind)) {
      const Dim rows = left / (kind.depth + 1);
      const Dim height = kernel_.strip_height;
      return std::min(
          kind.end_row,
          kind.first_row + (rows_ / of < 4 * height ? rows : (rows + height / 2) / height * height));
    }
    left -= work_of(kind);
  }
  return rows_;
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
      const bool shares_rows = supply_ == Supply::packed_ahead && std::ssize(batch_) * down < threads;
      const Dim cost = (ceil_div(strips, down) + kStripsPerBlockFetch) *
                       (panels + tasks * kPanelsPerStripFetch) *
                       (100 + (shares_rows ? kPercentForSharedRows : 0));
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
                  pack_block(part, block, packed_block(part, block));
                });
}

template <class U>
void Products<U>::pack_block(const Part& part, const DepthBlock& block, T* panels) const {
  const T* const b = stored_block(part, block);
  if (fold_ == 1)
    return kernel_.pack(b, shape_.b_row_stride, shape_.b_column_stride, block.depth, part.columns, panels);
  const Dim step = kernel_.row_step(part.columns * fold_);
  std::fill_n(panels, block.depth / fold_ * step, T{0});
  for (Dim k = 0; k < block.depth; ++k) {
    T* const row = panels + k / fold_ * step + k % fold_;
    for (Dim j = 0; j < part.columns; ++j)
      row[j * fold_] = b[k * shape_.b_row_stride + j * shape_.b_column_stride];
  }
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
  const Dim rows = ceil_div(rows_ * column_parts_ * std::ssize(batch_), std::ssize(tasks_));
  for_each_item(std::ssize(tasks_), first.columns * (rows * (depth_ / 8 + 1) + depth_),
                [&](Dim task) { run_part(tasks_[task], result); });
}

template <class U>
void Products<U>::run_rows(Dim item, const Element* a, Dim first_row, Dim rows, T* c) const {
  for (Dim part = 0; part < column_parts_ && !batch_.empty(); ++part)
    run_part(with_columns({item, a, first_row, rows, c, 0}, part), {});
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
  for (Dim block = 0; block < std::ssize(blocks_); ++block) {
    multiply_block(whole_panels, block, result);
    if (rest > 0) multiply_block(last_panel, block, result);
  }
}

template <class U>
auto Products<U>::panels_for(const Part& part, const DepthBlock& block) const -> simd::Panels<T> {
  const Dim width = kernel_.panel_width;
  const Dim step = kernel_.row_step(part.columns * fold_);
  if (supply_ == Supply::packed_ahead) return {packed_block(part, block), step, width * block.depth};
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
  if ((supply_ == Supply::streamed || lies_in_l1) && part.columns % kernel_.lanes == 0 && fold_ == 1)
    return {b, shape_.b_row_stride, width};
  pack_block(part, block, buffer);
  return {buffer, step, width * block.depth};
}

template <class U>
void Products<U>::multiply_block(const Part& part, Dim block, const Result<T>& result) const {
  const T* const bias = batch_[part.item].bias;
  simd::Strips<U> strips{.a = part.a,
                         .b = panels_for(part, blocks_[block]),
                         .columns = part.columns,
                         .c = part.c + part.first_column,
                         .depth = blocks_[block].depth,
                         .fold = fold_,
                         .is_near = is_near_};
  const simd::Rescale rescale =
      result.rescale ? result.rescale->from(strips.c - result.data) : simd::Rescale{};
  const bool is_fused = !result.epilogue || result.clamp || result.rescale;
  const Dim end = part.first_row + part.rows;
  for (auto kind = std::ranges::upper_bound(kinds_, part.first_row, {}, &Kind::end_row);
       kind != kinds_.end() && kind->first_row < end; ++kind) {
    const bool is_first = block == kind->first_block;
    const bool is_last = block == kind->last_block;
    strips.segments = blocks_[block].segments[kind - kinds_.begin()];
    if (strips.segments.empty() && !is_first) continue;
    const Dim first = std::max(kind->first_row, part.first_row);
    strips.rows = std::min(kind->end_row, end) - first;
    strips.rows_in_sight = strips.rows;
    strips.row_offsets = shape_.row_offsets.data() + first;
    strips.c_offsets = shape_.c_offsets.data() + (first - part.first_row + part.first_c_row);
    strips.bias = bias != nullptr && is_first ? bias + part.first_column : nullptr;
    strips.accumulate = !is_first;
    strips.clamp = is_last ? result.clamp.value_or(simd::Clamp{}) : simd::Clamp{};
    strips.rescale = is_last && result.rescale ? &rescale : nullptr;
    const bool prefetches =
        supply_ == Supply::packed_ahead && kind->end_row >= end && 2 * part.columns > kernel_.panel_width;
    multiply_rows(strips, prefetches, is_last && !is_fused ? &result : nullptr);
  }
}

template <class U>
void Products<U>::multiply_rows(simd::Strips<U> strips, bool prefetches, const Result<T>* unfinished) const {
  // Strips of even height: a last strip of one or two rows could not hide the latency of its sums.
  const Dim count = ceil_div(strips.rows, kernel_.strip_height);
  if (count == 0) return;
  const Dim height = strips.rows / count;
  const Dim taller = strips.rows % count;
  const Dim at_once = std::max<Dim>(
      1, kBytesPerCall / (kernel_.strip_height * (strips.depth + strips.columns) * Dim{sizeof(T)}));
  // The last strips each prefetch a share of the next packed block, at most a cache line at each step.
  constexpr Dim kPrefetchingStrips = 4;
  const Dim step =
      std::min(simd::kLine<T>, ceil_div(kernel_.panel_width, std::min(count, kPrefetchingStrips)));
  const Dim steps = ceil_div(strips.columns, kernel_.panel_width) * strips.depth;
  const Dim first_to_prefetch =
      prefetches ? std::max<Dim>(0, count - ceil_div(kernel_.panel_width, step)) : count;
  for (Dim i = 0, taken = 0; i < count; i += taken) {
    taken = std::max<Dim>(1, std::min({at_once, (i < taller ? taller : count) - i, first_to_prefetch - i}));
    strips.height = height + (i < taller ? 1 : 0);
    strips.rows = taken * strips.height;
    strips.upcoming = strips.b.first;
    if (i >= first_to_prefetch) {
      strips.upcoming += steps * (kernel_.panel_width + (i - first_to_prefetch) * step);
      strips.upcoming_step = step;
    }
    kernel_.multiply(strips);
    for (Dim row = 0, next = 0; unfinished != nullptr && row < strips.rows; row = next) {
      for (next = row + 1;
           next < strips.rows && strips.c_offsets[next] == strips.c_offsets[next - 1] + strips.columns;)
        ++next;
      unfinished->finish(strips.c + strips.c_offsets[row], (next - row) * strips.columns);
    }
    strips.row_offsets += strips.rows;
    strips.c_offsets += strips.rows;
    strips.rows_in_sight -= strips.rows;
  }
}

template class Products<float>;
template class Products<double>;
template class Products<simd::Pair>;
template class Products<simd::Quad>;
template class Products<simd::SmallQuad>;
template class Products<simd::BrainPair>;

}  // namespace ulpbench::openmp
