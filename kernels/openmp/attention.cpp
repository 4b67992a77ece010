// Each thread takes a block of queries through both products and the softmax between them, so only that
// block's scores exist at a time. The query heads that share keys count as one long list of queries.
#include "kernels/openmp/attention.h"

#include "kernels/openmp/gemm.h"
#include "kernels/openmp/layers.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

/// Enough strips of queries to repay fetching the keys and values.
constexpr Dim kFewestQueriesAtOnce = 12;
constexpr Dim kMostQueriesAtOnce = 48;

template <class T>
class BlockedAttention {
 public:
  /// The views are dense.
  BlockedAttention(const Attention& layer, const View& all_keys, const View& all_values, Plan<T>& plan)
      : size_(layer.sizes(plan.problem.input_shapes())),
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
        weights_(layer, size_, plan),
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
      weights_.weigh(scores + (row - first_row) * size_.keys, item, first_head + row / size_.queries,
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
  AttentionWeights<T> weights_;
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
  const View keys = cached(Attention::kK, size, plan.problem.outputs.size() > Attention::kK, plan);
  const View values = cached(Attention::kV, size, plan.problem.outputs.size() > Attention::kV, plan);
  if (element_count(plan.problem.output().shape) == 0) return;
  plan.add([blocked = BlockedAttention<T>(attention, keys, values, plan)] { blocked.run(); });
}

ULPBENCH_INSTANTIATE_BUILD(Attention);

}  // namespace ulpbench::openmp
