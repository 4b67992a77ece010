// Both read their input where it lies, a row at a time, whatever its type. Rarer forms run by parts.
#include <cmath>
#include <limits>

#include "kernels/openmp/layers.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

/// One pass: each stretch is summed against the largest score so far, while it is in L1.
template <class T>
double log_sum_exp_of_row(const View& scores, Dim row) {
  const auto& math = simd::elementwise<T>();
  alignas(64) RunBuffer<T> buffer;
  T peak = -std::numeric_limits<T>::infinity();
  double total = 0;
  for (Dim first = 0; first < scores.shape[1]; first += kLongestRun) {
    const Dim count = std::min(kLongestRun, scores.shape[1] - first);
    const T* const x = load_matrix_row(scores, row, first, count, buffer.data());
    const T largest = simd::rows<T>().fold(simd::Fold::max, x, count);
    if (std::isnan(largest)) return largest;
    if (largest == -std::numeric_limits<T>::infinity()) continue;
    if (largest > peak) total *= std::exp(double{std::exchange(peak, largest)} - largest);
    math.combine(Binary::Op::sub, x, {&peak, true}, {}, buffer.data(), count);
    math.unary(Unary(Unary::Op::exp), buffer.data(), buffer.data(), count);
    total += simd::rows<T>().fold(simd::Fold::sum, buffer.data(), count);
  }
  return peak + std::log(total);
}

template <class T>
void rotate_neighbours(const T* x, const T* cos, const T* sin, T* y, Dim pairs) {
  for (Dim i = 0; i < pairs; ++i) {
    y[2 * i] = cos[i] * x[2 * i] - sin[i] * x[2 * i + 1];
    y[2 * i + 1] = sin[i] * x[2 * i] + cos[i] * x[2 * i + 1];
  }
}

}  // namespace

template <class T>
void build(const RotaryEmbedding& rotary, Plan<T>& plan) {
  using enum RotaryEmbedding::Input;
  const RotaryEmbedding::Sizes size = rotary.sizes(plan.problem.input_shapes());
  if (size.head_size > kLongestRun) return add_parts(plan);
  plan.core = "rotate";
  const Dim angle_rows = size.angle_batch * size.tokens;
  const int32_t* const positions = plan.problem.inputs[kPositions] ? plan.indices(kPositions) : nullptr;
  // All heads share a token's angles, and a cache holds far more positions than one call has.
  const auto angles = [&](size_t input) -> const T* {
    if (positions == nullptr) return plan.dense(plan.input(input));
    T* const chosen = plan.allocate(angle_rows * size.pairs);
    plan.add([=, cache = plan.input(input)] {
      for_each_item(angle_rows, size.pairs, [&](Dim row) {
        T* const own = chosen + row * size.pairs;
        if (const T* found = load_matrix_row(cache, positions[row], 0, size.pairs, own); found != own)
          std::copy_n(found, size.pairs, own);
      });
    });
    return chosen;
  };
  const View x = plan.input(kX);
  const bool heads_first = rank(x.shape) == 4;
  const Dim inner = heads_first ? size.tokens : size.heads;
  const Dim outer = heads_first ? size.heads : size.tokens;
  plan.add([=, cos = angles(kCos), sin = angles(kSin),
            y = plan.template finished_result<T>(plan.output(), {}),
            rotate = rotary.interleaved ? rotate_neighbours<T> : simd::rows<T>().rotate] {
    for_each_item(size.batch * outer, inner * size.head_size, [&](Dim at) {
      alignas(64) RunBuffer<T> buffer;
      const Dim item = at / outer;
      const Dim middle = at % outer;
      T* const first = y.data + at * inner * size.head_size;
      for (Dim i = 0; i < inner; ++i) {
        const auto run_in = [&](const Plane& plane) {
          const Dim row = plane.origin + plane.axes[0][item] + plane.axes[1][middle];
          return heads_first ? Run{row + plane.axes[2][i], 0, size.head_size}
                             : Run{row, i * size.head_size, size.head_size};
        };
        const T* const head = load_real(x, run_in, buffer.data());
        const Dim angle =
            ((size.angle_batch == 1 ? 0 : item) * size.tokens + (heads_first ? i : middle)) * size.pairs;
        T* const turned = first + i * size.head_size;
        rotate(head, cos + angle, sin + angle, turned, size.pairs);
        std::copy(head + 2 * size.pairs, head + size.head_size, turned + 2 * size.pairs);
      }
      y.finish(first, inner * size.head_size);
    });
  });
}

template <class T>
void build(const CrossEntropy& loss, Plan<T>& plan) {
  const View scores = plan.input(0);
  if (rank(scores.shape) > 2 || plan.problem.outputs.size() > 1) return add_parts(plan);
  plan.core = "online_loss";
  const Dim rows = scores.shape[0];
  plan.add([=, labels = plan.indices(1),
            weights = plan.problem.inputs[2] ? plan.dense(plan.input(2)) : nullptr,
            losses = allocate_in<double>(plan.arena, rows), y = plan.result(plan.output())] {
    const auto weight_of = [&](Dim row) { return weights != nullptr ? weights[labels[row]] : 1; };
    for_each_item(rows, 4 * scores.shape[1], [&](Dim row) {
      T score = 0;
      losses[row] =
          labels[row] == loss.ignore_index
              ? 0
              : (log_sum_exp_of_row<T>(scores, row) - *load_matrix_row(scores, row, labels[row], 1, &score)) *
                    weight_of(row);
    });
    if (loss.reduction == CrossEntropy::Reduction::none) return void(std::copy_n(losses, rows, y));
    double total = 0;
    double weight = 0;
    for (Dim row = 0; row < rows; ++row) {
      total += losses[row];
      if (labels[row] != loss.ignore_index) weight += weight_of(row);
    }
    *y = static_cast<T>(loss.reduction == CrossEntropy::Reduction::mean ? total / weight : total);
  });
}

ULPBENCH_INSTANTIATE_BUILD(RotaryEmbedding);
ULPBENCH_INSTANTIATE_BUILD(CrossEntropy);

}  // namespace ulpbench::openmp
