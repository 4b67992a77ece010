#include "harness/repro/reshape.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "harness/repro/fused_edits.h"
#include "reference/layers/gradients.h"
#include "reference/naive/array.h"
#include "reference/support/error.h"

namespace ulpbench {
namespace {

using Meaning = Field::Meaning;

/// A problem's layer and input shapes, which is all that decides whether sizes fit together.
struct Sketch {
  struct Size {
    Dim* value;
    Dim axis_from_end;  ///< 0 if it is no part of a shape.
  };

  Layer layer;
  InputShapes inputs;
  Graph nodes;  ///< Of a formula that has reshapes, with the shapes that the sketch began with.

  /// Gradients follow from the forward layer's sizes.
  explicit Sketch(const Problem& problem) : layer(forward_of(problem.layer)), inputs(problem.input_shapes()) {
    if (const Backward* backward = backward_in(problem)) inputs = backward->forward_shapes(inputs);
    if (!reshapes().empty()) nodes = nodes_of(problem);
  }

  /// The shapes that a formula's reshapes state. They follow from the other sizes.
  [[nodiscard]] std::set<const Dims*> reshapes() const {
    std::set<const Dims*> stated;
    if (const auto* fused = std::get_if<Fused>(&layer)) {
      for (const GraphNode& node : fused->formula().graph.nodes) {
        if (const auto* reshape = std::get_if<Reshape>(&node.problem.layer)) stated.insert(&reshape->shape);
      }
    }
    return stated;
  }

  /// Whether it is valid, now that a size `cut` has changed.
  bool refit(Dim cut) {
    return (nodes.nodes.empty() ||
            refit_reshapes(std::get<Fused>(layer).formula().graph, nodes, inputs, cut)) &&
           fits(layer, inputs);
  }

  std::vector<Size> sizes() {
    std::vector<Size> all;
    for (auto& shape : inputs) {
      for (Dim axis = 0; shape && axis < rank(*shape); ++axis)
        all.push_back({&(*shape)[axis], rank(*shape) - axis});
    }
    const std::set<const Dims*> following = reshapes();
    for (const Field& field : fields_of(layer)) {
      if (field.meaning == Meaning::axis) continue;
      if (Dim* const* number = std::get_if<Dim*>(&field.target)) all.push_back({*number, 0});
      if (Dims* const* list = std::get_if<Dims*>(&field.target);
          list != nullptr && !following.contains(*list)) {
        const bool is_shape = field.meaning == Meaning::shape;
        for (Dim i = 0; i < rank(**list); ++i) all.push_back({&(**list)[i], is_shape ? rank(**list) - i : 0});
      }
    }
    return all;
  }
};

/// Scales the fewest of `others` by size / old that make the sketch valid. No layer lists which of its sizes
/// are tied, so this asks its own validation.
bool scale_until_valid(Sketch& sketch, std::vector<Dim*> others, Dim old, Dim size) {
  constexpr size_t kMostOthers = 12;
  std::ranges::stable_partition(others, [&](const Dim* other) { return *other == old; });
  others.resize(std::min(others.size(), kMostOthers));
  std::vector<unsigned> subsets(size_t{1} << others.size());
  std::iota(subsets.begin(), subsets.end(), 0);
  std::ranges::stable_sort(subsets, {}, [](unsigned subset) { return std::popcount(subset); });
  // Each try goes through a formula's nodes, of which a traced model has hundreds.
  constexpr size_t kMostNodesTried = 1 << 14;
  subsets.resize(std::min(subsets.size(), kMostNodesTried / std::max<size_t>(sketch.nodes.nodes.size(), 1)));
  Dims before;
  for (const Dim* other : others) before.push_back(*other);
  for (const unsigned subset : subsets) {
    for (size_t i = 0; i < others.size(); ++i)
      *others[i] = (subset >> i & 1) != 0 ? before[i] * size / old : before[i];
    if (sketch.refit(old)) return true;
  }
  return false;
}

/// Innermost first.
Dims axes_by_stride(const Layout& layout) {
  Dims axes = resolve_axes({}, rank(layout.dims));
  std::ranges::reverse(axes);
  std::ranges::stable_sort(axes, {},
                           [&](Dim axis) { return std::pair(layout.strides[axis], layout.dims[axis] > 1); });
  return axes;
}

Layout layout_for(const Layout& old, const Shape& shape, Dim groups) {
  if (old.any || !old.tag.empty()) return Layout::from_tag(old.any ? "any" : old.tag, shape, groups);
  return with_gaps(old, shape, gaps_of(old));
}

/// An axis that grows repeats its values.
void crop_values(Case& draft, const Tensor& tensor, const Shape& shape, Keep keep) {
  const auto source = draft.sources.find(tensor.name);
  if (source == draft.sources.end() || shape == tensor.shape) return;
  const Values& old = std::get<Values>(source->second);
  Values cropped{old.dtype, std::vector<Code>(element_count(shape), encode(old.dtype, 1))};
  for (Dim i = 0; i < cropped.size() && old.size() > 0; ++i) {
    naive::Index index = naive::index_of(i, shape);
    for (Dim axis = 0; axis < rank(shape); ++axis) {
      const Dim skipped = keep == Keep::end ? std::max<Dim>(tensor.shape[axis] - shape[axis], 0) : 0;
      index[axis] = (index[axis] + skipped) % tensor.shape[axis];
    }
    cropped.codes[i] = old.codes[naive::position_of(index, tensor.shape)];
  }
  source->second = std::move(cropped);
}

std::string tag_without(std::string_view tag, Dim axis) {
  std::string result;
  for (const char c : tag) {
    const Dim letter = std::tolower(c) - 'a';
    require(letter != axis || std::islower(c) != 0, "the axis is blocked");
    if (letter != axis) result += letter > axis ? static_cast<char>(c - 1) : c;
  }
  return result;
}

void erase_axis(Tensor& tensor, Dim axis, Dim groups = 0) {
  require(axis < rank(tensor.shape) && tensor.shape[axis] == 1, "the axis is in use");
  Layout& layout = tensor.layout;
  const Dim split = rank(layout.dims) - rank(tensor.shape);
  tensor.shape.erase(tensor.shape.begin() + axis);
  if (layout.any || !layout.tag.empty()) {
    layout =
        Layout::from_tag(layout.any ? "any" : tag_without(layout.tag, axis + split), tensor.shape, groups);
  } else {
    layout.strides.erase(layout.strides.begin() + axis);
    layout = Layout::from_strides(layout.strides, tensor.shape);
  }
}

void erase_axis_from_parameters(Layer& layer, Dim axis, Dim axes) {
  const auto renumber = [&](Dim& other) {
    other = resolve_axis(other, axes) - (resolve_axis(other, axes) > axis ? 1 : 0);
  };
  for (const Field& field : fields_of(layer)) {
    if (Dim* const* number = std::get_if<Dim*>(&field.target);
        number != nullptr && field.meaning == Meaning::axis)
      renumber(**number);
    Dims* const* stated = std::get_if<Dims*>(&field.target);
    if (stated == nullptr) continue;
    Dims& list = **stated;
    if (field.meaning == Meaning::axis) {
      std::erase_if(list, [&](Dim other) { return resolve_axis(other, axes) == axis; });
      std::ranges::for_each(list, renumber);
      continue;
    }
    const Dim skipped = field.meaning == Meaning::per_spatial_axis ? 2 : 0;
    require(axis >= skipped, "a window needs its batch and channel axes");
    const Dim count = axes - skipped;
    const Dim place = axis - skipped;
    const Dim length = rank(list);
    if (length == 2 * count) list.erase(list.begin() + count + place);
    if (length == count || length == 2 * count) list.erase(list.begin() + place);
  }
}

}  // namespace

Dims gaps_of(const Layout& layout) {
  Dims gaps;
  Dim filled = 1;
  for (const Dim axis : axes_by_stride(layout)) {
    gaps.push_back(layout.strides[axis] - filled);
    filled = std::max(filled, layout.strides[axis] * layout.dims[axis]);
  }
  return gaps;
}

Layout with_gaps(const Layout& layout, const Shape& shape, const Dims& gaps) {
  Dims strides(shape.size());
  Dim filled = 1;
  const Dim* gap = gaps.data();
  for (const Dim axis : axes_by_stride(layout)) {
    strides[axis] = std::max<Dim>(filled + *gap++, 0);
    filled = std::max(filled, strides[axis] * shape[axis]);
  }
  return Layout::from_strides(strides, shape);
}

void resize_parameter(Case& draft, Tensor& scale_or_zero_point, const Shape& shape, Keep keep) {
  crop_values(draft, scale_or_zero_point, shape, keep);
  scale_or_zero_point.shape = shape;
  scale_or_zero_point.layout = Layout::row_major(shape);
}

void resize_operand(Case& draft, Operand& operand, const Shape& shape, Keep keep, Dim groups) {
  require(shape.size() == operand.shape.size(), "the rank has changed");
  for (auto* parameter : {&operand.scale, &operand.zero_point}) {
    if (!*parameter) continue;
    Shape counts = (*parameter)->shape;
    for (Dim axis = 0; axis < rank(shape); ++axis) {
      // Groups keep their length where they can.
      const Dim length = operand.block_extent(**parameter, axis);
      if (counts[axis] > 1)
        counts[axis] = shape[axis] % length == 0 || !operand.block.empty()
                           ? std::max<Dim>(ceil_div(shape[axis], length), 1)
                           : 1;
    }
    resize_parameter(draft, **parameter, counts, keep);
  }
  crop_values(draft, operand, shape, keep);
  operand.layout = layout_for(operand.layout, shape, groups);
  operand.shape = shape;
}

void refit_outputs(Case& draft, Keep keep) {
  Problem& problem = draft.problem();
  const auto refit = [&](Operand& operand, const Shape& shape) {
    // Dropping a stride or a crop makes the output larger, which must not run away.
    constexpr Dim kMostGrowth = 64;
    require(element_count(shape) <= kMostGrowth * std::max<Dim>(element_count(operand.shape), kMostGrowth),
            "the output grows too much");
    if (shape.size() != operand.shape.size()) {
      require(!operand.quantized() && problem.post_ops.empty() && !draft.sources.contains(operand.name),
              "the rank has changed");
      operand.shape = shape;
      operand.layout = Layout::row_major(shape);
    }
    resize_operand(draft, operand, shape, keep, problem.port_of(operand).groups);
  };
  if (backward_in(problem) != nullptr) {
    const Sketch forward(problem);
    const Shapes results = infer_shapes(forward.layer, forward.inputs);
    for (size_t i = 0; i < results.size(); ++i) {
      if (std::optional<Operand>& gradient = problem.inputs[forward.inputs.size() + i])
        refit(*gradient, results[i]);
    }
  }
  const Shapes shapes = infer_shapes(problem.layer, problem.input_shapes());
  require(problem.outputs.size() <= shapes.size(), "an output is gone");
  for (size_t i = 0; i < problem.outputs.size(); ++i) refit(problem.outputs[i], shapes[i]);
  for (PostOp& post_op : problem.post_ops) {
    if (!post_op.input) continue;
    Shape shape = post_op.input->shape;
    for (Dim back = 1; back <= std::min(rank(shape), rank(shapes[0])); ++back) {
      if (shape.end()[-back] != 1) shape.end()[-back] = shapes[0].end()[-back];
    }
    resize_operand(draft, *post_op.input, shape, keep);
  }
}

std::vector<Dim> sizes_in(const Problem& problem) {
  Sketch sketch(problem);
  Dims sizes;
  for (const Sketch::Size& size : sketch.sizes()) sizes.push_back(*size.value);
  return sizes;
}

void change_size(Case& draft, size_t which, Dim size, Along along, Keep keep) {
  Problem& problem = draft.problem();
  Sketch sketch(problem);
  const std::vector<Sketch::Size> sizes = sketch.sizes();
  const Dim old = std::exchange(*sizes[which].value, size);
  std::vector<Dim*> others;
  for (const auto& [value, axis_from_end] : sizes) {
    if (value == sizes[which].value) continue;
    const bool is_same_axis = axis_from_end > 0 && axis_from_end == sizes[which].axis_from_end;
    const bool scales =
        size > 0 && *value > 1 && *value <= INT32_MAX && old <= INT32_MAX && *value * size % old == 0;
    if (along != Along::none && is_same_axis && *value == old) {
      *value = size;
    } else if (along == Along::in_proportion && is_same_axis && scales) {
      *value = *value * size / old;
    } else if (scales) {
      others.push_back(value);
    }
  }
  if (!scale_until_valid(sketch, others, old, size)) return;
  const Backward* backward = backward_in(problem);
  problem.layer =
      backward != nullptr ? Backward({sketch.layer}, sketch.inputs.size(), backward->wanted()) : sketch.layer;
  for (size_t i = 0; i < sketch.inputs.size(); ++i) {
    if (problem.inputs[i])
      resize_operand(draft, *problem.inputs[i], *sketch.inputs[i], keep, weight_groups(problem.layer, i));
  }
  refit_outputs(draft, keep);
}

void drop_axis(Case& draft, Dim axis) {
  Problem& problem = draft.problem();
  const Dim axes = rank(problem.input(0).shape);
  erase_axis_from_parameters(problem.layer, axis, axes);
  for (Operand* operand : problem.operands()) {
    const Dim own = axis - (axes - rank(operand->shape));
    if (own < 0 || problem.port_of(*operand).per_channel) continue;
    erase_axis(*operand, own, weight_groups(problem.layer, 1));
    if (!operand->block.empty()) operand->block.erase(operand->block.begin() + own);
    if (operand->scale) erase_axis(*operand->scale, own);
    if (operand->zero_point) erase_axis(*operand->zero_point, own);
  }
  refit_outputs(draft);
}

}  // namespace ulpbench
