#pragma once

#include <ulpbench/plugin.h>

#include "kernels/backend.h"

namespace ulpbench::plugin {

/// A problem in the plugin header's terms. It owns all that those structs point to, except the problem
/// itself.
class CProblem {
 public:
  /// Without extensions, a layer has just the inputs and parameters that the first header knew.
  CProblem(const Problem& problem, bool with_extensions, std::optional<Isa> cap, Arena& arena);
  CProblem(const CProblem&) = delete;
  CProblem& operator=(const CProblem&) = delete;

  [[nodiscard]] const ulpbench_problem* get() const { return &problem_; }

 private:
  template <class Value>
  Value* keep(Value value) {
    const auto kept = std::make_shared<Value>(std::move(value));
    kept_.push_back(kept);
    return kept.get();
  }

  const char* text(std::string_view value) { return keep(std::string(value))->c_str(); }
  ulpbench_tensor* tensor(const Tensor& stated);
  const ulpbench_tensor* operand(const Operand& stated);
  const ulpbench_param* param(const Field& field);
  ulpbench_layer* layer(const Layer& stated, std::vector<const ulpbench_tensor*> inputs);

  bool with_extensions_;
  std::vector<std::shared_ptr<void>> kept_;
  ulpbench_problem problem_{};
};

}  // namespace ulpbench::plugin
