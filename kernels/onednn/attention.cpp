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

/// Of the keys that is_causal and the windows hide.
Memory position_mask(const Attention& attention, const Attention::Sizes& size, Program& program) {
  const Dim before = attention.left_window_size < 0 ? kMaxElements : attention.left_window_size;
  const Dim window = attention.right_window_size < 0 ? kMaxElements : attention.right_window_size;
  const Dim after = attention.is_causal ? 0 : window;
  Memory mask = program.scratch({1, 1, size.queries, size.keys});
  auto* const entries = reinterpret_cast<float*>(mask.data);
  for (Dim i = 0; i < size.queries * size.keys; ++i) {
    const Dim own = size.past + i / size.keys;
    entries[i] = i % size.keys > own + after || i % size.keys < own - before
                     ? -std::numeric_limits<float>::infinity()
                     : 0;
  }
  return mask;
}

/// For a boolean mask m, (m - 1) / m.
Memory additive_mask(Program& program) {
  Memory stated = program.input(Attention::kMask).with_rank(4);
  const DType dtype = program.problem.input(Attention::kMask).dtype;
  if (!Attention::is_boolean_mask(dtype)) return stated;
  const Memory kept = program.scratch(stated.dims());
  const Memory added = program.scratch(stated.dims());
  program.add_copy(stated, kept, Program::Role::helper);
  if (dtype == DType::u8)
    add_eltwise({dnnl::algorithm::eltwise_clip, 0, 1}, kept, kept, program, Program::Role::helper);
  add_eltwise({dnnl::algorithm::eltwise_linear, 1, -1}, kept, added, program, Program::Role::helper);
  program.add(describe<dnnl::binary>(Attributes(program).get(), dnnl::algorithm::binary_div, added.desc,
                                     kept.desc, added.desc),
              {{DNNL_ARG_SRC_0, added}, {DNNL_ARG_SRC_1, kept}}, {{DNNL_ARG_DST, added}},
              Program::Role::helper);
  return added;
}

/// The past keys or values and then the new ones. `which` is the input, and also the output that holds them
/// all.
Memory cached(Attention::Input which, const Attention::Sizes& size, Program& program) {
  const Problem& problem = program.problem;
  const size_t past = which == Attention::kK ? Attention::kPastKey : Attention::kPastValue;
  if (!problem.inputs[past] && problem.outputs.size() <= which) return program.input(which);
  const Shape shape = infer_shapes(problem.layer, problem.input_shapes())[which];
  const Dim added = size.keys - size.past;
  const Memory fresh =
      by_head(program.input(which), size.kv_heads, 1).reshaped({shape[0], shape[1], added, shape[3]});
  const auto holds = [&](const Operand& other) { return other.dtype == problem.input(which).dtype; };
  need((!problem.inputs[past] || holds(problem.input(past))) &&
           (problem.outputs.size() <= which || holds(problem.outputs[which])),
       "oneDNN concatenates only one type");
  Memory all =
      problem.outputs.size() > which ? program.output(which) : program.scratch(shape, type_of(fresh.desc));
  all.any = false;
  if (size.past > 0)
    program.add_copy(program.input(past), all.sliced(2, 0, size.past, 1), Program::Role::helper);
  if (added > 0) program.add_copy(fresh, all.sliced(2, size.past, added, 1), Program::Role::helper);
  return all;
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
  const Attention::Sizes size = attention.sizes(problem.input_shapes());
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
             by_head(cached(Attention::kK, size, program), size.kv_heads, 1).permuted({0, 1, 2, 4, 3}),
             std::nullopt, scores, scoring, program);
  if (problem.inputs[Attention::kMask])
    add_mask(scores.reshaped(size.scores()), additive_mask(program), program);
  if (attention.is_causal || attention.left_window_size >= 0 || attention.right_window_size >= 0)
    add_mask(scores.reshaped(size.scores()), position_mask(attention, size, program), program);

  Attributes plain(program);
  add_softmax(dnnl::algorithm::softmax_accurate, 4, scores, scores, plain, program);

  Attributes weighting(program);
  weighting.bind_math_mode();
  add_matmul(scores, by_head(cached(Attention::kV, size, program), size.kv_heads, 1), std::nullopt,
             by_head(program.output(), size.kv_heads, sharing), weighting, program);
}

}  // namespace ulpbench::onednn
