// An ONNX model as plain data. Protobuf is slow to compile, so only model.cpp and nodes.cpp see the library.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

#include "harness/import/onnx/tensor.h"
#include "harness/support/json_node.h"

namespace ulpbench::importing {

struct OnnxFunction;

struct OnnxNode {
  std::string name;                 ///< Unique, and made up where the model gives none.
  std::string op;                   ///< With its domain in front, unless that is ONNX's own.
  std::vector<std::string> inputs;  ///< An empty name skips an optional one.
  std::vector<std::string> outputs;
  Json attributes = Json::object();
  std::optional<OnnxTensor> value;  ///< The attribute of that name, if it is a tensor.
  Dim opset = 0;
  /// The operator's definition for inputs of these types, if ONNX or the model has one. Throws InvalidInput.
  std::function<std::optional<OnnxFunction>(const std::vector<OnnxType>&)> definition;
};

/// Its tensors have names of their own, and its nodes have the caller's attributes.
struct OnnxFunction {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<OnnxNode> nodes;
};

struct OnnxModel {
  std::vector<std::string> inputs;  ///< Without the initializers.
  std::vector<std::string> outputs;
  std::vector<OnnxNode> nodes;
  /// As far as the library's shape inference got.
  std::map<std::string, OnnxTensor> tensors;
  std::string inference_error;
  /// The inputs' sizes that have no number yet, as --dim names them.
  std::vector<std::string> open_dims;
};

/// `dims` gives the symbolic sizes. Throws InvalidInput.
OnnxModel read_onnx_model(const std::filesystem::path& file, const std::map<std::string, Dim>& dims);

/// A file with one TensorProto. Throws InvalidInput.
OnnxTensor read_onnx_tensor(const std::filesystem::path& file);

}  // namespace ulpbench::importing
