#include "kernels/openmp/few_vectors.h"

#include "kernels/openmp/gemm.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {

template <class T>
void add_dots(Plan<T>& plan, const View& vectors, const View& matrix, const Result<T>& result) {
  static constexpr Dim kRowsPerTask = 64;
  static constexpr Dim kRowsAtOnce = simd::kDotsAtOnce;
  plan.core = "dots";
  const Dim depth = matrix.shape.back();
  const Dim rows = matrix.shape[rank(matrix.shape) - 2];
  const Dim count = element_count(vectors.shape) / depth;
  plan.add([=, x = plan.dense(vectors)] {
    for_each_item(ceil_div(rows, kRowsPerTask), kRowsPerTask * depth * count / 4, [&](Dim task) {
      const Dim begin = task * kRowsPerTask;
      const Dim end = std::min(rows, begin + kRowsPerTask);
      alignas(64) std::array<RunBuffer<T>, kRowsAtOnce> buffers;
      for (Dim row = begin; row < end; row += kRowsAtOnce) {
        for (Dim first = 0; first < depth; first += kLongestRun) {
          const Dim length = std::min(kLongestRun, depth - first);
          simd::Dots<T> dots{
              .count = std::min(kRowsAtOnce, end - row), .depth = length, .accumulate = first > 0};
          for (Dim i = 0; i < dots.count; ++i)
            dots.rows[i] = load_matrix_row(matrix, row + i, first, length, buffers[i].data());
          for (Dim v = 0; v < count; ++v)
            simd::gemm<T>().dots(dots, x + v * depth + first, result.data + v * rows + row);
        }
      }
      for (Dim v = 0; v < count; ++v) result.finish(result.data + v * rows + begin, end - begin);
    });
  });
}

bool has_packed_rows(const View& matrix) {
  const Offsets& rows = matrix.stored.axes[rank(matrix.shape) - 2];
  return rows.linear() &&
         (!has_nibbles(matrix.stored) || (rows.stride % 2 == 0 && matrix.stored.origin % 2 == 0));
}

void add_row_sums(Plan<float>& plan, const View& vectors, const View& matrix, const Result<float>& result) {
  static constexpr Dim kColumnsPerItem = 128;  // Whole tiles on any target.
  plan.core = "row_sums";
  const Dim row_axis = rank(matrix.shape) - 2;
  const Dim depth = matrix.shape[row_axis];
  const Dim columns = matrix.shape.back();
  const Dim count = element_count(vectors.shape) / depth;
  const auto row_of = [row_axis](const std::optional<Plane>& plane, Dim row) {
    return plane ? plane->origin + plane->axes[row_axis][row] : 0;
  };
  Dims block_starts = {0};  // The rows of a block share their scales and zero points.
  for (Dim row = 1; row <= depth; ++row) {
    if (row == depth || row - block_starts.back() == kStreamedRows ||
        row_of(matrix.scale, row) != row_of(matrix.scale, row - 1) ||
        row_of(matrix.zero_point, row) != row_of(matrix.zero_point, row - 1))
      block_starts.push_back(row);
  }
  const auto sum_columns = [=, x = plan.dense(vectors)](Dim first, Dim width) {
    alignas(64) RunBuffer<float> zeros{};
    alignas(64) RunBuffer<float> ones;
    ones.fill(1);
    for (Dim v = 0; v < count; ++v) std::fill_n(result.data + v * columns + first, width, 0.0F);
    simd::CodedRows rows{
        matrix.stored.type, matrix.stored.data, 0, matrix.stored.axes[row_axis].stride, 0, width,
        zeros.data(),       ones.data()};
    for (size_t block = 0; block + 1 < block_starts.size(); ++block) {
      const Dim row = block_starts[block];
      const auto update = [&](const std::optional<Plane>& plane, const float*& values, float* buffer) {
        if (plane && (row == 0 || row_of(plane, row) != row_of(plane, row - 1)))
          values = load(*plane, {row_of(plane, row), first, width}, buffer);
      };
      update(matrix.zero_point, rows.zero_points, zeros.data());
      update(matrix.scale, rows.scales, ones.data());
      rows.first = matrix.stored.origin + row * rows.row_stride + first;
      rows.rows = block_starts[block + 1] - row;
      for (Dim v = 0; v < count; ++v)
        simd::conversions<float>().add_coded_rows(rows, x + v * depth + row,
                                                  result.data + v * columns + first);
    }
    for (Dim v = 0; v < count; ++v) result.finish(result.data + v * columns + first, width);
  };
  plan.add([=] {
    share_out(ceil_div(columns, kColumnsPerItem), kColumnsPerItem * depth * count / 4,
              [&](Dim begin, Dim end) {
                const Dim last = std::min(columns, end * kColumnsPerItem);
                for (Dim first = begin * kColumnsPerItem; first < last; first += kLongestRun)
                  sum_columns(first, std::min(kLongestRun, last - first));
              });
  });
}

template void add_dots(Plan<float>&, const View&, const View&, const Result<float>&);
template void add_dots(Plan<double>&, const View&, const View&, const Result<double>&);

}  // namespace ulpbench::openmp
