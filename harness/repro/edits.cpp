#include "harness/repro/edits.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "harness/repro/fused_edits.h"
#include "harness/repro/reshape.h"
#include "harness/suite/case_writer.h"
#include "reference/layers/gradients.h"
#include "reference/support/digits.h"
#include "reference/support/error.h"

namespace ulpbench {
namespace {

using OperandEdit = std::function<void(Case&, Operand&)>;

/// Adds an edit for all the operands together, since kernels often need them alike, and then one for each.
void add_for_operands(const Case& test, const OperandEdit& change, Edits& edits) {
  edits.emplace_back([change](Case& draft) {
    for (Operand* operand : draft.problem().operands()) change(draft, *operand);
  });
  for (size_t i = 0; i < test.problem().operands().size(); ++i) {
    edits.emplace_back([change, i](Case& draft) { change(draft, *draft.problem().operands()[i]); });
  }
}

/// Small sizes, then those that keep a vector's tail, then gentler cuts.
std::set<Dim> smaller_than(Dim size) {
  std::set<Dim> sizes = {1, 2, 3, 4, size / 2, size - size / 4, size - 1};
  for (const Dim width : {4, 8, 16, 32})
    sizes.insert({width, size % width, size % width + width, size - width});
  std::erase_if(sizes, [&](Dim each) { return each < 1 || each >= size; });
  return sizes;
}

/// How many of sizes_in() are of the inputs' shapes.
size_t input_dimensions(const Problem& problem) {
  size_t count = 0;
  for (const Operand* input : problem.input_operands())
    count += input->name.starts_with("input_") ? input->shape.size() : 0;
  return count;
}

Edit size_edit(size_t which, Dim size, Along along, Keep keep) {
  return [=](Case& draft) { change_size(draft, which, size, along, keep); };
}

template <class Target>
void copy_field(Target* to, const Target* from) {
  *to = *from;
}
void copy_field(const Choice& to, const Choice& from) { *to.index = *from.index; }
void copy_field(Fixed /*to*/, Fixed /*from*/) {}

void reset_field(Layer& layer, size_t index) {
  Layer with_defaults = find_layer(name_of(layer));
  const Field from = fields_of(with_defaults)[index];
  std::visit([&]<class Target>(const Target& to) { copy_field(to, std::get<Target>(from.target)); },
             fields_of(layer)[index].target);
}

void add_parameter_edits(const Case& test, Edits& edits) {
  Layer layer = test.problem().layer;
  for (size_t i = 0; i < fields_of(layer).size(); ++i) {
    edits.emplace_back([i](Case& draft) {
      reset_field(draft.problem().layer, i);
      refit_outputs(draft);
    });
  }
  for (size_t i = 0; i < test.problem().post_ops.size(); ++i) {
    edits.emplace_back([i](Case& draft) {
      draft.problem().post_ops.erase(draft.problem().post_ops.begin() + static_cast<Dim>(i));
    });
    edits.emplace_back([i](Case& draft) {
      PostOp& post_op = draft.problem().post_ops[i];
      post_op.layer = PostOp::of(find_layer(post_op.name())).layer;
    });
    const std::optional<Operand>& input = test.problem().post_ops[i].input;
    for (Dim axis = 0; input && axis < rank(input->shape); ++axis) {
      edits.emplace_back([i, axis](Case& draft) {
        Operand& operand = *draft.problem().post_ops[i].input;
        Shape shape = operand.shape;
        shape[axis] = 1;
        resize_operand(draft, operand, shape);
      });
    }
  }
}

void keep_only_gradient(Case& draft, size_t input) {
  Problem& problem = draft.problem();
  const Backward backward = std::get<Backward>(problem.layer);
  const Operand kept = problem.outputs[backward.output_for(input).value()];
  problem.layer = Backward(backward.forward(), backward.forward_inputs(), {input});
  problem.outputs = {kept};
}

void make_f32(Case& draft, Operand& operand) {
  operand.dtype = DType::f32;
  const auto source = draft.sources.find(operand.name);
  if (source == draft.sources.end()) return;
  Values& values = std::get<Values>(source->second);
  for (Code& code : values.codes) code = encode(DType::f32, decode(values.dtype, code));
  values.dtype = DType::f32;
}

void add_type_edits(const Case& test, Edits& edits) {
  add_for_operands(
      test,
      [](Case& draft, Operand& operand) {
        operand.scale = operand.zero_point = operand.tensor_scale = std::nullopt;
        make_f32(draft, operand);
      },
      edits);
  add_for_operands(test, make_f32, edits);
  add_for_operands(test, [](Case&, Operand& operand) { operand.tensor_scale.reset(); }, edits);
  for (const auto part : {&Operand::scale, &Operand::zero_point}) {
    add_for_operands(test, [part](Case&, Operand& operand) { (operand.*part).reset(); }, edits);
    add_for_operands(
        test,
        [part](Case& draft, Operand& operand) {
          if (operand.*part) resize_parameter(draft, *(operand.*part), Shape(operand.shape.size(), 1));
        },
        edits);
  }
}

/// How long the number is to read; 0 for a single digit.
size_t length_of(double value) {
  if (value == std::floor(value) && value < 10 && !std::signbit(value)) return 0;
  return std::isfinite(value) ? fmt::formatted_size("{}", static_cast<float>(value)) : 2;
}

/// Replaces the values in [begin, end) by `simpler(value, position)`, where that is shorter to read.
template <class Simpler>
Edit simplify_values(const std::string& name, Dim begin, Dim end, Simpler simpler) {
  return [=](Case& draft) {
    Values& values = std::get<Values>(draft.sources.at(name));
    for (Dim i = begin; i < end; ++i) {
      const Code code = encode(values.dtype, simpler(values[i], i));
      if (length_of(decode(values.dtype, code)) < length_of(values[i])) values.codes[i] = code;
    }
  };
}

void add_value_edits(const std::string& name, Dim begin, Dim end, bool thorough, Edits& edits) {
  // Unequal values show an index fault to the reader.
  edits.push_back(
      simplify_values(name, begin, end, [](double, Dim i) { return static_cast<double>(i % 7 + 1); }));
  edits.push_back(simplify_values(name, begin, end, [](double, Dim) { return 1.0; }));
  if (!thorough) return;
  edits.push_back(simplify_values(name, begin, end, [](double, Dim) { return 0.0; }));
  edits.push_back(simplify_values(name, begin, end, [](double value, Dim) { return std::round(value); }));
  for (const int digits : {1, 2, 4}) {
    edits.push_back(simplify_values(name, begin, end,
                                    [digits](double value, Dim) { return with_digits(value, digits); }));
  }
}

}  // namespace

Edits edits_of_sizes(const Case& test) {
  Edits edits;
  const Dims sizes = sizes_in(test.problem());
  const size_t dimensions = input_dimensions(test.problem());
  for (size_t which = 0; which < sizes.size(); ++which) {
    std::set<Dim> targets = smaller_than(sizes[which]);
    // A kernel has a formula's parameters built in, unless they follow from the shapes.
    if (which >= dimensions && test.formula() != nullptr) break;
    if (which >= dimensions && sizes[which] > 0) targets.insert(0);
    for (const Dim size : targets) {
      // The end is worth a try only where the fault may lie in the data there.
      const bool both_ends = size == 1 || size >= sizes[which] / 2;
      for (const auto& [along, keep] :
           {std::pair{Along::equals, Keep::start}, {Along::equals, Keep::end}, {Along::none, Keep::start}}) {
        // Nor need it take a formula's operand that has come to broadcast.
        if ((keep == Keep::end && !both_ends) || (along == Along::none && test.formula() != nullptr))
          continue;
        edits.push_back(size_edit(which, size, along, keep));
      }
    }
  }
  if (test.formula() != nullptr) return edits;
  for (Dim axis = 0; axis < rank(test.problem().input(0).shape) && rank(test.problem().input(0).shape) > 1;
       ++axis) {
    edits.emplace_back([axis](Case& draft) { drop_axis(draft, axis); });
  }
  return edits;
}

Edits edits_of_parts(const Case& test) {
  if (test.formula() != nullptr) return {};
  Edits edits = {[](Case& draft) { draft.problem().post_ops.clear(); },
                 [](Case& draft) {
                   if (backward_in(draft.problem()) == nullptr) draft.problem().outputs.resize(1);
                 },
                 [](Case& draft) { draft.problem().in_place = false; },
                 [](Case& draft) {
                   draft.problem().binding = Binding::usual;
                   for (PostOp& post_op : draft.problem().post_ops) post_op.binding = Binding::usual;
                 },
                 [](Case& draft) { draft.problem().math = Math::strict; }};
  if (const Backward* backward = backward_in(test.problem())) {
    for (const size_t input : backward->wanted())
      edits.emplace_back([input](Case& draft) { keep_only_gradient(draft, input); });
  }
  const Signature signature = signature_of(test.problem().layer);
  for (size_t i = 0; i < test.problem().inputs.size(); ++i) {
    if (signature.variadic ? test.problem().inputs.size() == 1 : !signature.inputs[i].optional) continue;
    edits.emplace_back([i, variadic = signature.variadic](Case& draft) {
      auto& inputs = draft.problem().inputs;
      inputs[i].reset();
      if (variadic) inputs.erase(inputs.begin() + static_cast<Dim>(i));
      refit_outputs(draft);
    });
  }
  add_parameter_edits(test, edits);
  add_type_edits(test, edits);
  return edits;
}

Edits edits_of_crops(const Case& test) {
  const Problem& problem = test.problem();
  Edits edits;
  for (size_t i = 0; i < problem.outputs.size() && problem.outputs.size() > 1; ++i) {
    if (test.formula() != nullptr) {
      edits.emplace_back([i](Case& draft) { keep_only_result(draft, i); });
    } else if (const Backward* backward = backward_in(problem)) {
      edits.emplace_back([input = backward->wanted()[i]](Case& draft) { keep_only_gradient(draft, input); });
    } else if (i == 0) {
      edits.emplace_back([](Case& draft) { draft.problem().outputs.resize(1); });
    }
  }
  const Dims sizes = sizes_in(problem);
  const size_t dimensions = input_dimensions(problem);
  for (size_t which = 0; which < dimensions; ++which) {
    for (const Dim size : smaller_than(sizes[which])) {
      for (const Along along : {Along::equals, Along::none, Along::in_proportion}) {
        for (const Keep keep : {Keep::start, Keep::end}) edits.push_back(size_edit(which, size, along, keep));
      }
    }
  }
  return edits;
}

Edits edits_of_layouts(const Case& test) {
  Edits edits;
  add_for_operands(
      test, [](Case&, Operand& operand) { operand.layout = Layout::row_major(operand.shape); }, edits);
  add_for_operands(
      test,
      [](Case& draft, Operand& operand) {
        const std::string& tag = operand.layout.tag;
        if (operand.layout.blocks.empty()) return;
        operand.layout = Layout::from_tag(folded(tag.substr(0, operand.layout.dims.size())), operand.shape,
                                          weight_groups(draft.problem().layer, 1));
      },
      edits);
  for (const Dim most : {0, 1}) {
    for (Dim which = 0; which < kMaxRank; ++which) {
      add_for_operands(
          test,
          [=](Case&, Operand& operand) {
            if (!operand.layout.tag.empty() || which >= rank(operand.shape)) return;
            Dims gaps = gaps_of(operand.layout);
            gaps[which] = std::min(gaps[which], most);
            operand.layout = with_gaps(operand.layout, operand.shape, gaps);
          },
          edits);
    }
  }
  return edits;
}

Edits edits_of_values(const Case& test, Dim most_elements) {
  constexpr Dim kMostPieces = 32;
  Edits edits;
  std::set<const Tensor*> constants;
  for (const Operand* input : test.problem().input_operands()) {
    if (test.problem().port_of(*input).is_parameter) constants.insert(input);
  }
  for (const Tensor* tensor : test.problem().tensors_read()) {
    const Dim count = element_count(tensor->shape);
    if (count > most_elements || constants.contains(tensor)) continue;
    for (Dim pieces = 1; pieces <= kMostPieces && pieces < 2 * count; pieces *= 2) {
      for (Dim piece = 0; piece < pieces; ++piece) {
        const Dim begin = count * piece / pieces;
        const Dim end = count * (piece + 1) / pieces;
        add_value_edits(tensor->name, begin, end, pieces == 1 || end - begin == 1, edits);
      }
    }
  }
  return edits;
}

}  // namespace ulpbench
