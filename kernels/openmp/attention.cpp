#include <cmath>
#include <limits>

#include "kernels/openmp/gemm.h"
#include "kernels/openmp/layers.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

/// Where the heads and tokens of a dense tensor lie, in either form of the layer.
struct HeadStrides {
  HeadStrides(const Shape& shape, Dim heads)
      : item(element_count(sub_shape(shape, 1, rank(shape)))),
        head(rank(shape) == 4 ? shape[2] * shape[3] : shape[2] / heads),
        token(shape.back()) {}

  [[nodiscard]] Dim of(Dim batch_item, Dim head_index) const { return batch_item * item + head_index * head; }

  Dim item;
  Dim head;
  Dim token;
};

template <class T>
View additive_mask(Plan<T>& plan) {
  View mask = plan.input(3);
  if (plan.problem.input(3).dtype != DType::u8) return mask;
  View additive = plan.scratch(mask.shape);
  plan.add([keep = plan.dense(mask), added = additive.stored.first<T>(), count = element_count(mask.shape)] {
    for_each_item(count, 1,
                  [&](Dim i) { added[i] = keep[i] == 0 ? -std::numeric_limits<T>::infinity() : 0; });
  });
  return additive;
}

template <class T>
Stages score_stages(const Attention& attention, Dim head_size, Plan<T>& plan) {
  using Op = Binary::Op;
  Stages stages = {
      binary_stage(Op::mul, plan.scalar(attention.scale ? *attention.scale : 1 / std::sqrt(head_size)))};
  if (attention.softcap > 0) {
    const View cap = plan.scalar(attention.softcap);
    stages.insert(stages.end(),
                  {binary_stage(Op::div, cap), {Unary(Unary::Op::tanh)}, binary_stage(Op::mul, cap)});
  }
  if (plan.problem.inputs[3]) stages.push_back(binary_stage(Op::add, additive_mask(plan)));
  return stages;
}

}  // namespace

template <class T>
void build(const Attention& attention, Plan<T>& plan) {
  plan.core = "gemm_softmax_gemm";
  const Problem& problem = plan.problem;
  if (element_count(problem.output().shape) == 0) return;
  const Attention::Sizes size =
      attention.sizes(problem.input(0).shape, problem.input(1).shape, problem.input(2).shape);
  const T* q = plan.dense(plan.input(0));
  const T* k = plan.dense(plan.input(1));
  const T* v = plan.dense(plan.input(2));
  const HeadStrides in_q(problem.input(0).shape, size.heads);
  const HeadStrides in_k(problem.input(1).shape, size.kv_heads);
  const HeadStrides in_v(problem.input(2).shape, size.kv_heads);
  const HeadStrides in_y(problem.output().shape, size.heads);
  const Result<T> scores =
      plan.result(plan.scratch(size.scores()), score_stages(attention, size.head_size, plan));
  const Result<T> y = plan.result(plan.output());

  std::vector<Product<T>> with_keys;
  std::vector<Product<T>> with_values;
  for (Dim item = 0; item < size.batch; ++item) {
    for (Dim head = 0; head < size.heads; ++head) {
      const Dim kv_head = head * size.kv_heads / size.heads;
      T* const matrix = scores.data + (item * size.heads + head) * size.queries * size.keys;
      with_keys.push_back({q + in_q.of(item, head), k + in_k.of(item, kv_head), matrix});
      with_values.push_back({matrix, v + in_v.of(item, kv_head), y.data + in_y.of(item, head)});
    }
  }
  add_products(
      plan,
      {evenly_spaced(size.queries, in_q.token), {{0, size.head_size}}, size.keys, 1, in_k.token, size.keys},
      std::move(with_keys), Packing::by_block, scores);
  plan.add([size, rows = scores.data, causal = attention.is_causal] {
    for_each_item(size.batch * size.heads * size.queries, 4 * size.keys, [&](Dim index) {
      T* const row = rows + index * size.keys;
      const Dim visible = causal ? index % size.queries + 1 : size.keys;
      // Subtracted rather than stored, so that a NaN score stays NaN as in the formula.
      for (Dim key = visible; key < size.keys; ++key) row[key] -= std::numeric_limits<T>::infinity();
      simd::rows<T>().softmax(row, row, size.keys, false);
    });
  });
  add_products(
      plan,
      {evenly_spaced(size.queries, size.keys), {{0, size.keys}}, size.value_size, in_v.token, 1, in_y.token},
      std::move(with_values), Packing::by_block, y);
}

ULPBENCH_INSTANTIATE_BUILD(Attention);

}  // namespace ulpbench::openmp
