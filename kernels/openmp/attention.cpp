// Each thread takes a block of queries through both products and the softmax between them, so only that
// block's scores exist at a time. The query heads that share keys count as one long list of queries.
#include <cmath>
#include <limits>

#include "kernels/openmp/gemm.h"
#include "kernels/openmp/layers.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

/// Enough strips of queries to repay fetching the keys and values.
constexpr Dim kFewestQueriesAtOnce = 12;
constexpr Dim kMostQueriesAtOnce = 48;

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
View cached(Attention::Input which, const Attention::Sizes& size, Plan<T>& plan) {
  const Problem& problem = plan.problem;
  const bool is_wanted = problem.outputs.size() > which;
  View fresh = plan.input(which);
  if (size.past == 0 && !is_wanted) return View::dense(plan.dense(fresh), fresh.shape);
  const Shape shape = infer_shapes(problem.layer, problem.input_shapes())[which];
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
class BlockedAttention {
 public:
  /// The views are dense.
  BlockedAttention(const Attention& layer, const View& all_keys, const View& all_values, Plan<T>& plan)
      : layer_(layer),
        size_(layer.sizes(plan.problem.input_shapes())),
        sharing_(size_.heads / size_.kv_heads),
        rows_(sharing_ * size_.queries),
        block_(std::min(rows_, std::clamp<Dim>(block_bytes() / std::max<Dim>(1, size_.keys * sizeof(T)),
                                               kFewestQueriesAtOnce, kMostQueriesAtOnce))),
        in_q_(plan.problem.input(0).shape, size_.heads),
        in_k_(all_keys.shape, size_.kv_heads),
        in_y_(plan.problem.output().shape, size_.heads),
        q_(plan.dense(plan.input(0))),
        k_(all_keys.stored.first<T>()),
        y_(plan.result(plan.output())),
        mask_(additive_mask(size_, plan)),
        scores_(plan.allocate(thread_count() * block_ * size_.keys)),
        sums_(plan.allocate(thread_count() * block_ * size_.value_size)) {
    const T* v = all_values.stored.first<T>();
    const HeadStrides in_v(all_values.shape, size_.kv_heads);
    std::vector<Product<T>> keys;
    std::vector<Product<T>> values;
    for (Dim group = 0; group < size_.batch * size_.kv_heads; ++group) {
      keys.push_back({.b = k_ + in_k_.of(group / size_.kv_heads, group % size_.kv_heads)});
      values.push_back({.b = v + in_v.of(group / size_.kv_heads, group % size_.kv_heads)});
    }
    Dims queries;
    for (Dim row = 0; row < rows_; ++row)
      queries.push_back(in_q_.of(0, row / size_.queries, row % size_.queries));
    const bool packs = rows_ > kFewRows;
    if (packs)
      with_keys_.emplace(
          ProductShape{queries, {{0, size_.head_size}}, size_.keys, 1, in_k_.token, size_.keys}, keys,
          Packing::ahead, plan.arena);
    with_values_.emplace(ProductShape{evenly_spaced(block_, size_.keys),
                                      {{0, size_.keys}},
                                      size_.value_size,
                                      in_v.token,
                                      1,
                                      size_.value_size},
                         values, packs ? Packing::ahead : Packing::by_block, plan.arena);
  }

  void run() const {
    if (with_keys_) {
      with_keys_->pack();
      with_values_->pack();
    }
    const Dim blocks = ceil_div(rows_, block_);
    for_each_item(size_.batch * size_.kv_heads * blocks, block_ * size_.keys * 8, [&](Dim task) {
      const Dim first = rows_ * (task % blocks) / blocks;
      attend(task / blocks, first, rows_ * (task % blocks + 1) / blocks - first);
    });
  }

 private:
  void attend(Dim group, Dim first_row, Dim rows) const {
    const Dim item = group / size_.kv_heads;
    const Dim first_head = group % size_.kv_heads * sharing_;
    T* const scores = scores_ + thread_index() * block_ * size_.keys;
    T* const sums = sums_ + thread_index() * block_ * size_.value_size;
    const T* const q = q_ + in_q_.of(item, first_head);
    with_keys_ ? with_keys_->run_rows(group, q, first_row, rows, scores)
               : score_by_dots(q, k_ + in_k_.of(item, group % size_.kv_heads), scores);
    for (Dim row = first_row; row < first_row + rows; ++row)
      weigh(scores + (row - first_row) * size_.keys, item, first_head + row / size_.queries,
            row % size_.queries);
    with_values_->run_rows(group, scores, 0, rows, sums);
    for (Dim row = first_row; row < first_row + rows; ++row) {
      std::copy_n(sums + (row - first_row) * size_.value_size, size_.value_size,
                  y_ + in_y_.of(item, first_head + row / size_.queries, row % size_.queries));
    }
  }

  /// For so few queries that they are all one block.
  void score_by_dots(const T* q, const T* k, T* scores) const {
    for (Dim key = 0; key < size_.keys; key += simd::kDotsAtOnce) {
      simd::Dots<T> dots{.count = std::min(simd::kDotsAtOnce, size_.keys - key), .depth = size_.head_size};
      for (Dim i = 0; i < dots.count; ++i) dots.rows[i] = k + (key + i) * in_k_.token;
      for (Dim head = 0; head < sharing_; ++head) {
        for (Dim query = 0; query < size_.queries; ++query)
          simd::gemm<T>().dots(dots, q + in_q_.of(0, head, query),
                               scores + (head * size_.queries + query) * size_.keys + key);
      }
    }
  }

  /// Turns one query's scores into weights.
  void weigh(T* row, Dim item, Dim head, Dim query) const {
    using Op = Binary::Op;
    const auto& math = simd::elementwise<T>();
    const auto apply = [&](Op op, double number, Dim first = 0, Dim end = kMaxElements) {
      const auto operand = static_cast<T>(number);
      if (const Dim count = std::min(end, size_.keys) - first; count > 0)
        math.combine(op, row + first, {&operand, true}, {}, row + first, count);
    };
    apply(Op::mul, layer_.scale ? *layer_.scale : 1 / std::sqrt(size_.head_size));
    if (layer_.softcap > 0) {
      apply(Op::div, layer_.softcap);
      math.unary(Unary(Unary::Op::tanh), row, row, size_.keys);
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
        simd::rows<T>().fold(simd::Fold::max, row, size_.keys) == -kHidden)
      return void(std::fill_n(row, size_.keys, T{0}));
    simd::rows<T>().softmax(row, row, 1, size_.keys, false);
  }

  Attention layer_;
  Attention::Sizes size_;
  Dim sharing_;
  Dim rows_;  ///< The queries of each key head.
  Dim block_;
  HeadStrides in_q_;
  HeadStrides in_k_;
  HeadStrides in_y_;
  const T* q_;
  const T* k_;
  T* y_;
  std::optional<View> mask_;
  T* scores_;  ///< These two have a block for each thread.
  T* sums_;
  std::optional<Products<T>> with_keys_;
  std::optional<Products<T>> with_values_;
};

}  // namespace

template <class T>
void build(const Attention& attention, Plan<T>& plan) {
  plan.core = "blocked_attention";
  const Attention::Sizes size = attention.sizes(plan.problem.input_shapes());
  const View keys = cached(Attention::kK, size, plan);
  const View values = cached(Attention::kV, size, plan);
  if (element_count(plan.problem.output().shape) == 0) return;
  plan.add([blocked = BlockedAttention<T>(attention, keys, values, plan)] { blocked.run(); });
}

ULPBENCH_INSTANTIATE_BUILD(Attention);

}  // namespace ulpbench::openmp
