// Two matmuls around a softmax, on tensors seen as [batch, kv heads, query heads of each, tokens, size].
#include <cmath>
#include <limits>

#include "kernels/onednn/layers.h"

namespace ulpbench::onednn {
namespace {

Memory by_head(const Memory& memory, Dim kv_heads, Dim sharing) {
  const Shape shape = memory.dims();
  if (rank(shape) == 4) return memory.reshaped({shape[0], kv_heads, sharing, shape[2], shape[3]});
  return memory.reshaped({shape[0], shape[1], kv_heads, sharing, shape[2] / (kv_heads * sharing)})
      .permuted({0, 2, 3, 1, 4});
}

Memory causal_mask(const Attention::Sizes& size, Program& program) {
  Memory mask = program.scratch({1, 1, size.queries, size.keys});
  auto* const entries = reinterpret_cast<float*>(mask.data);
  for (Dim i = 0; i < size.queries * size.keys; ++i) {
    entries[i] = i % size.keys > i / size.keys ? -std::numeric_limits<float>::infinity() : 0;
  }
  return mask;
}

/// As a post-op, a mask sends the matmul to its reference implementation, hundreds of times slower.
void add_mask(const Memory& scores, const Memory& mask, Program& program) {
  program.add(describe<dnnl::binary>(Attributes(program).get(), dnnl::algorithm::binary_add, scores.desc,
                                     mask.desc, scores.desc),
              {{DNNL_ARG_SRC_0, scores}, {DNNL_ARG_SRC_1, mask}}, {{DNNL_ARG_DST, scores}});
}

}  // namespace

void build(const Attention& attention, Program& program) {
  const Problem& problem = program.problem;
  const Attention::Sizes size =
      attention.sizes(problem.input(0).shape, problem.input(1).shape, problem.input(2).shape);
  need(element_count(size.scores()) > 0, "oneDNN's softmax takes no empty scores");
  const Dim sharing = size.heads / size.kv_heads;
  const Memory scores = program.scratch({size.batch, size.kv_heads, sharing, size.queries, size.keys});

  Attributes scoring(program);
  scoring.bind_math_mode();
  scoring.append(times(attention.scale.value_or(static_cast<float>(1 / std::sqrt(size.head_size)))));
  if (attention.softcap > 0) {
    scoring.append(times(1 / attention.softcap));
    scoring.append({dnnl::algorithm::eltwise_tanh});
    scoring.append(times(attention.softcap));
  }
  add_matmul(by_head(program.input(0), size.kv_heads, sharing),
             by_head(program.input(1), size.kv_heads, 1).permuted({0, 1, 2, 4, 3}), std::nullopt, scores,
             scoring, program);
  if (problem.inputs[3]) {
    need(problem.input(3).dtype != DType::u8, "oneDNN has no boolean mask here");
    add_mask(scores.reshaped(size.scores()), program.input(3).with_rank(4), program);
  }
  if (attention.is_causal) add_mask(scores.reshaped(size.scores()), causal_mask(size, program), program);

  Attributes plain(program);
  add_softmax(dnnl::algorithm::softmax_accurate, 4, scores, scores, plain, program);

  Attributes weighting(program);
  weighting.bind_math_mode();
  add_matmul(scores, by_head(program.input(2), size.kv_heads, 1), std::nullopt,
             by_head(program.output(), size.kv_heads, sharing), weighting, program);
}

}  // namespace ulpbench::onednn
