// One thread takes all the queries of a key head, a block at a time, and works out that block's weights
// again. So the score matrix never exists, and no two threads add to the same keys.
#include "kernels/openmp/attention.h"

#include "kernels/openmp/backward/pass.h"
#include "kernels/openmp/backward/transposed_products.h"

namespace ulpbench::openmp {
namespace {

class AttentionGradients {
 public:
  /// The gradients are dense: those of the keys and values [batch, key heads, all keys, size].
  struct Results {
    float* dq;
    float* dk;
    float* dv;
    std::optional<View> mask;  ///< It broadcasts to the scores, and must start at 0.
  };

  AttentionGradients(const Attention& layer, const Attention::Sizes& size, Results results, const Pass& pass)
      : size_(size),
        is_capped_(layer.softcap > 0),
        results_(std::move(results)),
        weights_(layer, size, pass.plan),
        in_q_(pass.shape(Attention::kQ), size.heads),
        in_y_(pass.dy().shape, size.heads),
        q_(pass.plan.dense(pass.input(Attention::kQ))),
        dy_(pass.plan.dense(pass.dy())),
        buffers_(pass.plan.allocate(thread_count() * buffer_size_)),
        into_keys_(size.keys, size.keys, {{0, size.head_size}}, pass.plan.arena),
        into_values_(size.keys, size.keys, {{0, size.value_size}}, pass.plan.arena) {
    for (Dim row = 0; row < rows_; ++row) {
      q_rows_.push_back(in_q_.of(0, row / size.queries, row % size.queries));
      dy_rows_.push_back(in_y_.of(0, row / size.queries, row % size.queries));
    }
    const auto heads_of = [&](Attention::Input which) {
      const View all = cached(which, size, false, pass.plan);
      const HeadStrides strides(all.shape, size.kv_heads);
      std::vector<Product<float>> batch;
      for (Dim group = 0; group < size.batch * size.kv_heads; ++group)
        batch.push_back(
            {.b = all.stored.first<float>() + strides.of(group / size.kv_heads, group % size.kv_heads)});
      return std::pair(batch, strides.token);
    };
    const auto [keys, key_stride] = heads_of(Attention::kK);
    const auto [values, value_stride] = heads_of(Attention::kV);
    Arena& arena = pass.plan.arena;
    products_.emplace_back(ProductShape{q_rows_, {{0, size.head_size}}, size.keys, 1, key_stride, size.keys},
                           keys, Packing::ahead, arena);
    products_.emplace_back(
        ProductShape{dy_rows_, {{0, size.value_size}}, size.keys, 1, value_stride, size.keys}, values,
        Packing::ahead, arena);
    products_.emplace_back(ProductShape{evenly_spaced(block_, size.keys),
                                        {{0, size.keys}},
                                        size.head_size,
                                        key_stride,
                                        1,
                                        size.head_size},
                           keys, Packing::ahead, arena);
  }

  void run() const {
    for (const Products<float>& each : products_) each.pack();
    const Dim blocks = ceil_div(rows_, block_);
    const auto run_groups = [&](Dim begin, Dim end) {
      for (Dim group = begin; group < end; ++group) {
        for (Dim i = 0; i < blocks; ++i)
          run_block(group, rows_ * i / blocks, rows_ * (i + 1) / blocks - rows_ * i / blocks);
      }
    };
    const Dim groups = size_.batch * size_.kv_heads;
    // Heads may share the elements of a mask.
    results_.mask ? run_groups(0, groups) : share_out(groups, rows_ * size_.keys * 16, run_groups);
  }

 private:
  enum Which : uint8_t { kScores, kSlopes, kQueries };
  static constexpr Dim kMostQueries = 96;

  void run_block(Dim group, Dim first, Dim rows) const {
    const Dim item = group / size_.kv_heads;
    const Dim first_head = group % size_.kv_heads * sharing_;
    const float* const q = q_ + in_q_.of(item, first_head);
    const float* const dy = dy_ + in_y_.of(item, first_head);
    float* const weights = buffers_ + thread_index() * buffer_size_;
    float* const slopes = weights + block_ * size_.keys;
    float* const spare = slopes + block_ * size_.keys;
    products_[kScores].run_rows(group, q, first, rows, weights);
    products_[kSlopes].run_rows(group, dy, first, rows, slopes);
    for (Dim i = 0; i < rows; ++i) {
      const Dim row = first + i;
      back_to_scores(weights + i * size_.keys, slopes + i * size_.keys, spare,
                     {item, first_head + row / size_.queries, row % size_.queries});
    }
    const auto add = [&](const TransposedProducts& into, const Product<float>& product, const Dims& b_rows) {
      for (Dim tile = 0; tile < into.tiles(); ++tile)
        into.run_tile(tile, product, std::span(b_rows).subspan(first, rows), first > 0);
    };
    if (results_.dv != nullptr)
      add(into_values_, {weights, dy, results_.dv + group * into_values_.size()}, dy_rows_);
    if (results_.dk != nullptr)
      add(into_keys_, {slopes, q, results_.dk + group * into_keys_.size()}, q_rows_);
    if (results_.dq == nullptr) return;
    products_[kQueries].run_rows(group, slopes, 0, rows, spare);
    for (Dim i = 0; i < rows; ++i)
      std::copy_n(spare + i * size_.head_size, size_.head_size,
                  results_.dq + in_q_.of(item, first_head) + q_rows_[first + i]);
  }

  /// Turns a query's scores into weights, and the gradients of those into the scores'. `at` is its item, head
  /// and token.
  void back_to_scores(float* weights, float* slopes, float* bent, const std::array<Dim, 3>& at) const {
    using enum Binary::Op;
    const auto& math = simd::elementwise<float>();
    const Dim keys = size_.keys;
    if (!weights_.weigh(weights, at[0], at[1], at[2], bent)) return void(std::fill_n(slopes, keys, 0.F));
    float mean = 0;
    simd::gemm<float>().dots({.rows = {weights}, .count = 1, .depth = keys}, slopes, &mean);
    math.combine(sub, slopes, {&mean, true}, {}, slopes, keys);
    math.binary(mul, slopes, weights, slopes, keys);
    if (const std::optional<View>& mask = results_.mask) {
      const std::vector<Offsets>& axes = mask->stored.axes;
      float* const sums = mask->stored.first<float>() + axes[0][at[0]] + axes[1][at[1]] + axes[2][at[2]];
      math.binary(add, sums, slopes, sums, keys);
    }
    for (Dim j = 0; j < keys && is_capped_; ++j) slopes[j] *= 1 - bent[j] * bent[j];
    const auto scale = static_cast<float>(weights_.scale());
    math.combine(mul, slopes, {&scale, true}, {}, slopes, keys);
  }

  Attention::Sizes size_;
  Dim sharing_ = size_.heads / size_.kv_heads;
  Dim rows_ = sharing_ * size_.queries;  ///< The queries of each key head.
  Dim block_ = std::min(rows_, kMostQueries);
  Dim buffer_size_ = 2 * block_ * size_.keys + std::max(size_.keys, block_* size_.head_size);
  bool is_capped_;
  Results results_;
  AttentionWeights<float> weights_;
  HeadStrides in_q_;
  HeadStrides in_y_;
  const float* q_;
  const float* dy_;
  float* buffers_;
  TransposedProducts into_keys_;
  TransposedProducts into_values_;
  Dims q_rows_;
  Dims dy_rows_;
  std::vector<Products<float>> products_;
};

/// Splits the gradient of all keys or values between the past ones and the new ones.
void give_cached(const View& all, size_t fresh, size_t past, const Attention::Sizes& size, const Pass& pass) {
  if (pass.wants(past)) pass.plan.add(all.sliced(2, 0, size.past), {}, pass.gradient(past));
  if (!pass.wants(fresh)) return;
  const View added = all.sliced(2, size.past, size.keys - size.past);
  if (rank(pass.shape(fresh)) == 4) return pass.plan.add(added, {}, pass.gradient(fresh));
  const View by_token = added.permuted({0, 2, 1, 3});
  pass.plan.add(by_token, {}, View::dense(pass.plan.result(pass.gradient(fresh)), by_token.shape));
}

}  // namespace

void add_gradients(const Attention& attention, const Pass& pass) {
  using enum Attention::Input;
  Plan<float>& plan = pass.plan;
  plan.core = "blocked_attention";
  const Attention::Sizes size = attention.sizes(pass.layer.forward_shapes(plan.problem.input_shapes()));
  if (size.keys == 0) {
    for (const size_t input : pass.layer.wanted()) pass.give_zeros(input);
    return;
  }
  const View dk = plan.scratch({size.batch, size.kv_heads, size.keys, size.head_size});
  const View dv = plan.scratch({size.batch, size.kv_heads, size.keys, size.value_size});
  AttentionGradients::Results results{
      pass.wants(kQ) ? plan.result(pass.gradient(kQ)) : nullptr,
      pass.wants(kK) || pass.wants(kPastKey) ? dk.stored.first<float>() : nullptr,
      pass.wants(kV) || pass.wants(kPastValue) ? dv.stored.first<float>() : nullptr};
  View by_key;
  if (pass.wants(kMask)) {
    Shape shape = with_rank(pass.shape(kMask), 4);
    shape.back() = size.keys;
    by_key = plan.scratch(shape);
    plan.add(plan.scalar(0), {}, by_key);
    results.mask = by_key.broadcast_to(size.scores());
  }
  plan.add([gradients = AttentionGradients(attention, size, std::move(results), pass)] { gradients.run(); });
  give_cached(dk, kK, kPastKey, size, pass);
  give_cached(dv, kV, kPastValue, size, pass);
  if (pass.wants(kMask)) pass.add_sums(by_key, pass.gradient(kMask));
}

}  // namespace ulpbench::openmp
