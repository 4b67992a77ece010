#include "kernels/onednn/program.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace ulpbench::onednn {

void Program::execute(const std::vector<Call>& calls) {
  for (const Call& call : calls) call.primitive.execute(stream_, call.arguments);
  stream_.wait();
}

std::vector<Program::Call>& Program::calls_for(Role role) {
  switch (role) {
    case Role::forward: return forward_calls_;
    case Role::reloading: return reloads_;
    case Role::exporting: return exports_;
    default: return calls_;
  }
}

void Program::run_forward() { execute(forward_calls_); }
void Program::reload() { execute(reloads_); }
void Program::run() { execute(calls_); }
void Program::export_outputs() { execute(exports_); }

std::string Program::implementation() const { return fmt::format("{}", fmt::join(names_, " > ")); }

Memory Program::scratch(const Shape& shape, Type type) {
  return scratch(row_major_desc(with_rank(shape, 1), type));
}

Memory Program::scratch(const Desc& desc) {
  std::byte* const data = arena_.allocate(static_cast<Dim>(desc.get_size()));
  if (script != nullptr) script->add_scratch({data, desc.get_size()});
  return {"scratch", desc, data};
}

dnnl::memory Program::bind(const Memory& stated, const Desc& wanted, bool is_output) {
  dnnl::memory own(stated.desc, engine_, stated.data);
  if (wanted.is_zero() || wanted == stated.desc) return own;
  need(stated.any && dims_of(wanted) == stated.dims() && type_of(wanted) == type_of(stated.desc),
       fmt::format("oneDNN does not take {} in this type and layout", stated.name));

  if (const std::optional<std::string> tag = image_tag_of(wanted)) chosen_[stated.name] = *tag;
  const dnnl::memory chosen(wanted, engine_, arena_.allocate(static_cast<Dim>(wanted.get_size())));
  const dnnl::memory& from = is_output ? chosen : own;
  const dnnl::memory& to = is_output ? own : chosen;
  const Call conversion{dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}};
  is_output ? exports_.push_back(conversion) : execute({conversion});
  return chosen;
}

void Program::add(const Description& description, Arguments inputs, const Arguments& outputs, Role role) {
  std::optional<Memory> addend;
  if (outputs.contains(DNNL_ARG_DST) && inputs.contains(DNNL_ARG_DST))
    addend = inputs.extract(DNNL_ARG_DST).mapped().reshaped(outputs.at(DNNL_ARG_DST).dims());
  if (script != nullptr) {
    if (addend) add_copy(*addend, inputs[DNNL_ARG_DST] = outputs.at(DNNL_ARG_DST), Role::helper);
    script->add_run(description.spell(*script), inputs, outputs);
    if (role == Role::main) descriptions_.push_back(description);
  }
  // The binding may look at what a preparing step gives.
  if (script != nullptr && role != Role::preparing) return;
  const dnnl::primitive_desc_base primitive = description.create(engine_);
  Call call{dnnl::primitive(primitive.get())};
  const auto wanted = [&](int argument) { return primitive.query_md(dnnl::query::exec_arg_md, argument); };
  for (const auto& [argument, memory] : inputs)
    call.arguments[argument] = bind(memory, wanted(argument), false);
  for (const auto& [argument, memory] : outputs)
    call.arguments[argument] = bind(memory, wanted(argument), true);
  if (addend) {
    const dnnl::memory from(addend->desc, engine_, addend->data);
    const dnnl::memory& to = call.arguments.at(DNNL_ARG_DST);
    reloads_.push_back({dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}});
  }
  if (const Desc pad = primitive.scratchpad_desc(); pad.get_size() > 0) {
    call.arguments[DNNL_ARG_SCRATCHPAD] = {pad, engine_, arena_.allocate(static_cast<Dim>(pad.get_size()))};
  }
  if (const Desc space = primitive.workspace_desc(); !space.is_zero()) {
    if (role == Role::forward || workspace_ == nullptr)
      workspace_ = arena_.allocate(static_cast<Dim>(space.get_size()));
    call.arguments[DNNL_ARG_WORKSPACE] = {space, engine_, workspace_};
  }
  if (role == Role::main) names_.emplace_back(primitive.impl_info_str());
  if (role == Role::preparing) return execute({call});
  calls_for(role).push_back(std::move(call));
}

void Program::add_copy(const Memory& from, const Memory& to, Role role) {
  add(describe_reorder({}, from.desc, to.desc), {{DNNL_ARG_FROM, from}}, {{DNNL_ARG_TO, to}}, role);
}

void Program::require_all_quantization_bound() const {
  for (const Operand* operand : problem.operands()) {
    for (const std::optional<Tensor>& parameter :
         {operand->scale, operand->zero_point, operand->tensor_scale}) {
      if (parameter)
        need(bound_.contains(parameter->name), "oneDNN does not take " + parameter->name + " here");
    }
  }
}

}  // namespace ulpbench::onednn
