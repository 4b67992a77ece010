#include "kernels/openmp/backward/transposed_products.h"

#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

/// A tile of C and a block of each operand share the L2 cache.
constexpr Dim kTileRows = 256;
constexpr Dim kTileColumns = 256;
constexpr Dim kBlockDepth = 256;
/// Keeps the rows of the transposed block out of each other's cache sets.
constexpr Dim kTransposedStride = kBlockDepth + 16;

/// Sums are split until there are this many tasks, whatever the threads, so that results do not depend on
/// those.
constexpr Dim kFewestTasks = 16;

}  // namespace

TransposedProducts::TransposedProducts(Dim rows, Dim a_stride, const std::vector<simd::Segment>& segments,
                                       Arena& arena)
    : rows_(rows),
      a_stride_(a_stride),
      row_parts_(ceil_div(rows, kTileRows)),
      transposed_rows_(evenly_spaced(std::min(rows, kTileRows), kTransposedStride)) {
  for (const simd::Segment& segment : segments) columns_ += segment.length;
  if (size() == 0) return;
  c_offsets_ = evenly_spaced(kernel_.strip_height, columns_);
  const Dim width = kernel_.panel_width;
  const Dim panels = ceil_div(columns_, width);
  const Dim parts = ceil_div(columns_, kTileColumns);
  for (Dim part = 0; part < parts; ++part) {
    const Dim first = panels * part / parts * width;
    column_parts_.push_back({first, std::min(columns_, panels * (part + 1) / parts * width) - first});
  }
  auto part = column_parts_.begin();
  Dim column = 0;
  for (simd::Segment rest : segments) {
    while (rest.length > 0) {
      if (column == part->first + part->count) ++part;
      const Dim length = std::min(rest.length, width - column % width);
      std::vector<simd::Piece>& pieces = part->pieces;
      if (column % width != 0 && pieces.back().offset + pieces.back().length == rest.offset) {
        pieces.back().length += length;
      } else {
        pieces.push_back(
            {rest.offset, length, (column - part->first) / width * width * kBlockDepth + column % width});
      }
      column += length;
      rest = {rest.offset + length, rest.length - length};
    }
  }
  buffer_size_ =
      std::ssize(transposed_rows_) * kTransposedStride + ceil_div(panels, parts) * width * kBlockDepth;
  buffers_ = allocate_in<float>(arena, thread_count() * buffer_size_);
  // The microkernel reads whole vectors.
  std::fill_n(buffers_, thread_count() * buffer_size_, 0.F);
}

void TransposedProducts::run_tile(Dim tile, const Product<float>& product, std::span<const Dim> b_rows,
                                  bool accumulate) const {
  const ColumnPart& part = column_parts_[tile / row_parts_];
  const Dim first_row = rows_ * (tile % row_parts_) / row_parts_;
  const Dim rows = rows_ * (tile % row_parts_ + 1) / row_parts_ - first_row;
  const Dim strips = ceil_div(rows, kernel_.strip_height);
  const Dim blocks = std::max<Dim>(1, ceil_div(std::ssize(b_rows), kBlockDepth));
  float* const a = buffers_ + thread_index() * buffer_size_;
  float* const b = a + std::ssize(transposed_rows_) * kTransposedStride;
  for (Dim block = 0; block < blocks; ++block) {
    const Dim first = std::ssize(b_rows) * block / blocks;
    const simd::Segment whole{0, std::ssize(b_rows) * (block + 1) / blocks - first};
    for (Dim k = 0; k < whole.length; k += simd::kLine<float>) {
      kernel_.transpose(product.a + (first + k) * a_stride_ + first_row, a_stride_,
                        std::min(simd::kLine<float>, whole.length - k), rows, a + k, kTransposedStride);
    }
    simd::gradients().pack_pieces(product.b, b_rows.subspan(first, whole.length), part.pieces,
                                  kernel_.panel_width, b);
    simd::Strips<float> strip{.a = a,
                              .segments = {&whole, 1},
                              .b = {b, kernel_.panel_width, kernel_.panel_width * kBlockDepth},
                              .columns = part.count,
                              .c_offsets = c_offsets_.data(),
                              .accumulate = accumulate || block > 0,
                              .depth = whole.length,
                              .upcoming = b};
    for (Dim i = 0, row = 0; i < strips; ++i, row += strip.rows) {
      strip.rows = strip.height = rows / strips + (i < rows % strips ? 1 : 0);
      strip.row_offsets = &transposed_rows_[row];
      strip.c = product.c + (first_row + row) * columns_ + part.first;
      kernel_.multiply(strip);
    }
  }
}

void add_transposed_products(const TransposedProducts& products, std::vector<Product<float>> batch,
                             Dims b_rows, Plan<float>& plan) {
  const Dim tiles = products.tiles() * std::ssize(batch);
  if (tiles == 0) return;
  const Dim depth = std::ssize(b_rows);
  const Dim size = products.size() * std::ssize(batch);
  Dim parts = std::clamp<Dim>(depth / kBlockDepth, 1, ceil_div(kFewestTasks, tiles));
  if (parts > 1) parts += parts % 2;
  float* const c = batch.front().c;
  float* const partial = parts > 1 ? plan.allocate(parts * size) : c;
  plan.add([=, batch = std::move(batch), b_rows = std::move(b_rows)] {
    for_each_item(parts * tiles, size / tiles * (depth / parts / 8 + 1), [&](Dim task) {
      const Dim part = task / tiles;
      const Dim first = depth * part / parts;
      Product<float> product = batch[task % tiles / products.tiles()];
      product.a += first * products.a_stride();
      product.c = partial + part * size + (product.c - c);
      products.run_tile(task % products.tiles(), product,
                        std::span(b_rows).subspan(first, depth * (part + 1) / parts - first));
    });
    if (parts == 1) return;
    share_out(size, parts, [&](Dim begin, Dim end) {
      std::vector<simd::Share> shares(parts);
      for (Dim part = 0; part < parts; ++part) shares[part] = {partial + part * size + begin};
      simd::gradients().collect(shares, c + begin, end - begin);
    });
  });
}

}  // namespace ulpbench::openmp
