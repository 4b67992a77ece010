#include "kernels/openmp/few_vectors.h"

#include "kernels/openmp/gemm.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {

namespace {

/// Rows [begin, end) of one matrix, times `count` vectors.
template <class T>
void take_dots(const View& matrix, Dim begin, Dim end, const T* x, Dim count, T* y) {
  constexpr Dim kRowsAtOnce = simd::kDotsAtOnce;
  // Rows that need no decoding go many at a time, while they stay in L1 for the next vector.
  constexpr Dim kElementsInL1 = 4096;
  const Dim row_axis = rank(matrix.shape) - 2;
  const Dim depth = matrix.shape.back();
  const Dim most_times = matrix.is_strided<T>() ? kElementsInL1 / kRowsAtOnce / depth : 1;
  alignas(64) std::array<RunBuffer<T>, kRowsAtOnce> buffers;
  for (Dim row = begin; row < end;) {
    simd::Dots<T> dots{.count = std::min(kRowsAtOnce, end - row),
                       .times = std::max<Dim>(1, std::min(most_times, (end - row) / kRowsAtOnce)),
                       .step = kRowsAtOnce * matrix.stored.axes[row_axis].stride};
    for (Dim first = 0; first < depth; first += kLongestRun) {
      dots.depth = std::min(kLongestRun, depth - first);
      dots.accumulate = first > 0;
      for (Dim i = 0; i < dots.count; ++i)
        dots.rows[i] = load_matrix_row(matrix, row + i, first, dots.depth, buffers[i].data());
      for (Dim v = 0; v < count; ++v)
        simd::gemm<T>().dots(dots, x + v * depth + first, y + v * matrix.shape[row_axis] + row);
    }
    row += dots.count * dots.times;
  }
}

std::vector<View> each_matrix_of(const View& batch) {
  std::vector<View> matrices = {batch};
  for (Dim axis = 0; axis < rank(batch.shape) - 2; ++axis) {
    std::vector<View> slices;
    for (const View& each : matrices) {
      for (Dim i = 0; i < batch.shape[axis]; ++i) {
        for (Plane* plane : slices.emplace_back(each).planes())
          plane->origin += std::exchange(plane->axes[axis], {})[i];
        slices.back().shape[axis] = 1;
      }
    }
    matrices = std::move(slices);
  }
  return matrices;
}

}  // namespace

template <class T>
void add_dots(Plan<T>& plan, const View& vectors, const View& batch, const Result<T>& result) {
  static constexpr Dim kRowsPerTask = 64;
  plan.core = "dots";
  const std::vector<View> matrices = each_matrix_of(batch);
  const Dim depth = batch.shape.back();
  const Dim rows = batch.shape[rank(batch.shape) - 2];
  const Dim count = element_count(vectors.shape) / depth / std::ssize(matrices);
  const Dim parts = ceil_div(rows, kRowsPerTask);
  plan.add([=, x = plan.dense(vectors)] {
    for_each_item(std::ssize(matrices) * parts, rows / parts * depth * count / 4, [&](Dim task) {
      const Dim item = task / parts;
      const Dim begin = task % parts * kRowsPerTask;
      const Dim end = std::min(rows, begin + kRowsPerTask);
      T* const y = result.data + item * count * rows;
      take_dots(matrices[item], begin, end, x + item * count * depth, count, y);
      for (Dim v = 0; v < count; ++v) result.finish(y + v * rows + begin, end - begin);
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
    // Narrower parts would cut the rows into pieces too short to stream.
    const Dim items = ceil_div(columns, kColumnsPerItem);
    const Dim parts = std::min(items, thread_count());
    for_each_item(parts, columns / parts * depth * count / 4, [&](Dim part) {
      const Dim last = std::min(columns, items * (part + 1) / parts * kColumnsPerItem);
      for (Dim first = items * part / parts * kColumnsPerItem; first < last; first += kLongestRun)
        sum_columns(first, std::min(kLongestRun, last - first));
    });
  });
}

template void add_dots(Plan<float>&, const View&, const View&, const Result<float>&);
template void add_dots(Plan<double>&, const View&, const View&, const Result<double>&);

}  // namespace ulpbench::openmp
