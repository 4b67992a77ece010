// The backward pass of a layer, as a layer itself, so that it is run, guarded, timed, saved and shrunk like
// any other. Its inputs are the forward layer's, and then a gradient for each of that layer's outputs. Its
// outputs are the gradients of some of those inputs. gradients.h has the rest.
#pragma once

#include <memory>

#include "reference/layers/definition.h"

namespace ulpbench {

class Backward {
 public:
  /// Holds a Layer, of which this class is one form.
  struct Forward;

  /// Throws InvalidInput if the layer, or an input that is wanted, has no gradient.
  Backward(const Forward& forward, size_t forward_inputs, std::vector<size_t> wanted);
  Backward(const Backward& other);
  Backward& operator=(const Backward& other) { return *this = Backward(other); }
  Backward(Backward&&) noexcept = default;
  Backward& operator=(Backward&&) noexcept = default;
  ~Backward() = default;

  [[nodiscard]] const Forward& forward() const { return *forward_; }
  /// With those that are absent, so it is also the place of the first output's gradient.
  [[nodiscard]] size_t forward_inputs() const { return forward_inputs_; }
  /// For each output, the input that it is the gradient of. They ascend.
  [[nodiscard]] const std::vector<size_t>& wanted() const { return wanted_; }
  /// The output that holds an input's gradient.
  [[nodiscard]] std::optional<size_t> output_for(size_t input) const;
  [[nodiscard]] bool wants(size_t input) const { return output_for(input).has_value(); }
  [[nodiscard]] InputShapes forward_shapes(InputShapes inputs) const {
    inputs.resize(forward_inputs_);
    return inputs;
  }

  /// The forward layer's, with _backward.
  [[nodiscard]] std::string_view name() const;
  static std::vector<Backward> forms() { return {}; }
  Fields fields();
  [[nodiscard]] Signature signature() const;
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  [[nodiscard]] double operations(const InputShapes& inputs, const Shape& output) const;
  [[nodiscard]] std::optional<WholeRange> range_of(size_t input, const InputShapes& inputs) const;
  [[nodiscard]] double intermediates(const InputShapes& inputs) const;
  void state_implied(const InputShapes& inputs);

 private:
  [[nodiscard]] bool reads(size_t input, const Signature& forward) const;

  std::shared_ptr<Forward> forward_;  ///< Never shared; unlike unique_ptr, it needs no complete type here.
  size_t forward_inputs_;
  std::vector<size_t> wanted_;
};

}  // namespace ulpbench
