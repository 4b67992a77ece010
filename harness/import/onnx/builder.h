// Turns a model's nodes into a graph's, one at a time. Whatever no layer can say throws InvalidInput.
#pragma once

#include <set>

#include "harness/import/onnx/model.h"
#include "harness/suite/case.h"

namespace ulpbench::importing {

/// One of a layer's tensors: which of the model's it is, and how it is quantized there.
struct Use {
  Use(std::string tensor = "") : name(std::move(tensor)) {}

  std::string name;                 ///< Empty for an absent input, or an output that has no name yet.
  std::optional<OnnxType> type;     ///< Of an output; by default, the port's or the data's.
  std::optional<OnnxTensor> scale;  ///< Of the tensor's rank, or with one element.
  std::optional<OnnxTensor> zero_point;
  Dims block;
};

/// A layer that stands for a node, or for part of one.
struct Made {
  Case test;  ///< With sources only for the tensors that are its own.
  Links links;
  std::string place;  ///< In the model.
};

class Builder {
 public:
  /// Gives the source for a constant that a case keeps, or nothing to have it seeded.
  using Keep =
      std::function<std::optional<Source>(const std::string& name, const OnnxTensor& tensor, bool is_needed)>;

  /// Whether constants that sound kernels would round differently are folded too. A recorded output needs
  /// their errors.
  enum class Folding : uint8_t { all, exact };

  Builder(OnnxModel source, Keep keep, Folding folding)
      : model(std::move(source)),
        folding_(folding),
        keep_(std::move(keep)),
        varying_(model.inputs.begin(), model.inputs.end()) {}

  /// Returns the layers that stand for the node: none if it only gives a constant or another name.
  std::vector<Made> translate(const OnnxNode& source);

  OnnxModel model;
  OnnxNode node;                  ///< The one in hand. Its attributes are taken out as they are understood.
  std::set<std::string> changes;  ///< To its meaning.

  [[nodiscard]] bool has_input(size_t index) const {
    return index < node.inputs.size() && !node.inputs[index].empty();
  }
  [[nodiscard]] const std::string& input(size_t index) const;
  [[nodiscard]] const std::string& output() const { return node.outputs.front(); }
  [[nodiscard]] const OnnxTensor& tensor(const std::string& name) const;
  [[nodiscard]] Shape shape(size_t input_index) const { return tensor(input(input_index)).shape.value(); }
  /// Whether its values are part of the model, which those of a test case's inputs are not.
  [[nodiscard]] bool is_weight(const std::string& name) const;
  [[nodiscard]] const OnnxTensor& constant(size_t input_index) const;
  [[nodiscard]] Dims integers(size_t input_index) const;
  /// Removes an attribute.
  std::optional<Json> take(const std::string& attribute);
  Dim take(const std::string& attribute, Dim otherwise);
  /// An attribute in older opsets, and an input in newer ones.
  std::optional<Dims> take_list(const std::string& attribute, size_t input_index);

  /// Returns the name of its first output. A layer of constants gives constants, and is left out.
  std::string add(std::string_view layer, const Json& params, const std::vector<Use>& inputs,
                  std::vector<Use> outputs = {{}});
  /// A constant only changes its description. Returns the result's name.
  std::string reshape(const std::string& name, const Shape& target, std::string result = "");
  /// Returns its name.
  std::string add_constant(OnnxTensor value);
  /// Makes the output another name for the input.
  void pass_on();

  /// The name under which a tensor of the model is known, if nodes have only passed it on.
  [[nodiscard]] std::string origin_of(const std::string& name) const {
    return aliases_.contains(name) ? aliases_.at(name) : name;
  }

 private:
  void translate_node(const OnnxNode& source, int depth);
  void expand(const OnnxNode& caller, OnnxFunction function, int depth);
  void supply_inputs(const std::vector<Use>& inputs, Made& made);
  std::string new_name();
  /// Adds the values of its scale and zero point to `known`, by role.
  static Operand operand_for(const Use& use, const std::string& role, const OnnxTensor& described,
                             std::map<std::string, OnnxTensor>& known);
  [[nodiscard]] bool folds(const Problem& problem, const std::vector<Use>& inputs,
                           const std::vector<Use>& outputs) const;

  Folding folding_;
  Keep keep_;
  std::map<std::string, std::string> aliases_;
  std::set<std::string> varying_;  ///< The model's inputs, and what is computed from them.
  std::vector<Made> made_;
  Dim expanded_ = 0;
};

/// Gives `outputs` the values that the reference computes, once they are read. `inputs` are by role. Returns
/// what tells whether every sound kernel gives just those.
std::function<bool()> compute_lazily(const Problem& problem, std::map<std::string, OnnxTensor> inputs,
                                     std::vector<OnnxTensor>& outputs);

/// Makes one quantized layer of each product between DequantizeLinear and QuantizeLinear. `needed` names the
/// tensors that something besides these layers reads.
void fuse_quantized(std::vector<Made>& layers, const std::vector<std::string>& needed);

/// Past this, a tensor is not computed while importing.
constexpr Dim kLargestFolded = 1 << 24;

/// These return false if the node is not of their kind.
bool fold_constants(Builder& builder);
bool translate_quantized(Builder& builder);
void translate_operator(Builder& builder);

}  // namespace ulpbench::importing
