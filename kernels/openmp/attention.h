// What attention's forward and backward passes share.
#pragma once

#include <cmath>
#include <limits>

#include "kernels/openmp/plan.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {

/// Where the heads and tokens of a dense tensor lie, in either form of the layer.
struct HeadStrides {
  HeadStrides(const Shape& shape, Dim heads)
      : item(element_count(sub_shape(shape, 1, rank(shape)))),
        head(rank(shape) == 4 ? shape[2] * shape[3] : shape[2] / heads),
        token(shape.back()) {}

  [[nodiscard]] Dim of(Dim batch_item, Dim head_index, Dim token_index = 0) const {
    return batch_item * item + head_index * head + token_index * token;
  }

  Dim item;
  Dim head;
  Dim token;
};

/// What is added to the scores, in rows that are contiguous.
template <class T>
std::optional<View> additive_mask(const Attention::Sizes& size, Plan<T>& plan) {
  if (!plan.problem.inputs[3] || size.keys == 0) return std::nullopt;
  Shape shape = with_rank(plan.problem.input(3).shape, 4);
  shape.back() = size.keys;
  const T* mask = plan.dense(plan.input(3).broadcast_to(shape));
  if (Attention::is_boolean_mask(plan.problem.input(3).dtype)) {
    T* const added = plan.allocate(element_count(shape));
    plan.add([keep = std::exchange(mask, added), added, count = element_count(shape)] {
      for_each_item(count, 1,
                    [&](Dim i) { added[i] = keep[i] == 0 ? -std::numeric_limits<T>::infinity() : 0; });
    });
  }
  return View::dense(mask, shape).broadcast_to(size.scores());
}

/// The past keys or values and then the new ones, dense. `which` is the input, and also the output that holds
/// them all.
template <class T>
View cached(Attention::Input which, const Attention::Sizes& size, bool is_wanted, Plan<T>& plan) {
  View fresh = plan.input(which);
  if (size.past == 0 && !is_wanted) return View::dense(plan.dense(fresh), fresh.shape);
  const Shape shape = {size.batch, size.kv_heads, size.keys,
                       which == Attention::kK ? size.head_size : size.value_size};
  const Dim added = size.keys - size.past;
  if (rank(fresh.shape) == 3)
    fresh = View::dense(plan.dense(fresh), {shape[0], added, shape[1], shape[3]}).permuted({0, 2, 1, 3});
  const View all = is_wanted ? View::dense(plan.result(plan.output(which)), shape) : plan.scratch(shape);
  if (size.past > 0)
    plan.add(plan.input(which == Attention::kK ? Attention::kPastKey : Attention::kPastValue), {},
             all.sliced(2, 0, size.past));
  plan.add(fresh, {}, all.sliced(2, size.past, added));
  return all;
}

template <class T>
class AttentionWeights {
 public:
  AttentionWeights(const Attention& layer, const Attention::Sizes& size, Plan<T>& plan)
      : layer_(layer), size_(size), mask_(additive_mask(size, plan)) {}

  [[nodiscard]] double scale() const { return layer_.scale ? *layer_.scale : 1 / std::sqrt(size_.head_size); }

  /// Turns one query's scores into weights. `bent`, if given, gets the softcap's tanh of each. Returns
  /// whether it sees any key.
  bool weigh(T* row, Dim item, Dim head, Dim query, T* bent = nullptr) const {
    using Op = Binary::Op;
    const auto& math = simd::elementwise<T>();
    const auto apply = [&](Op op, double number, Dim first = 0, Dim end = kMaxElements) {
      const auto operand = static_cast<T>(number);
      if (const Dim count = std::min(end, size_.keys) - first; count > 0)
        math.combine(op, row + first, {&operand, true}, {}, row + first, count);
    };
    apply(Op::mul, scale());
    if (layer_.softcap > 0) {
      apply(Op::div, layer_.softcap);
      math.unary(Unary(Unary::Op::tanh), row, row, size_.keys);
      if (bent != nullptr) std::copy_n(row, size_.keys, bent);
      apply(Op::mul, layer_.softcap);
    }
    if (mask_) {
      const std::vector<Offsets>& axes = mask_->stored.axes;
      math.binary(Op::add, row,
                  mask_->stored.template first<T>() + axes[0][item] + axes[1][head] + axes[2][query], row,
                  size_.keys);
    }
    // Subtracted rather than stored, so that a NaN score stays NaN as in the formula.
    constexpr double kHidden = std::numeric_limits<double>::infinity();
    const Dim own = size_.past + query;
    if (layer_.is_causal || layer_.right_window_size >= 0)
      apply(Op::sub, kHidden, own + 1 + (layer_.is_causal ? 0 : layer_.right_window_size));
    if (layer_.left_window_size >= 0) apply(Op::sub, kHidden, 0, own - layer_.left_window_size);
    if ((mask_ || layer_.left_window_size >= 0) &&
        simd::rows<T>().fold(simd::Fold::max, row, size_.keys) == -kHidden) {
      std::fill_n(row, size_.keys, T{0});
      return false;
    }
    simd::rows<T>().softmax(row, row, 1, size_.keys, false);
    return true;
  }

 private:
  Attention layer_;
  Attention::Sizes size_;
  std::optional<View> mask_;
};

}  // namespace ulpbench::openmp
