// What model.cpp and nodes.cpp share of the ONNX library's types.
#pragma once

#include <onnx/onnx_pb.h>

#include "harness/import/onnx/model.h"

namespace ulpbench::importing {

struct NodeContext {
  std::shared_ptr<const onnx::ModelProto> model;
  std::filesystem::path folder;
  Dim opset;
};

/// The version of ONNX's own operators.
Dim opset_of(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports, Dim otherwise);

// These throw InvalidInput.
/// Without a name.
OnnxNode node_from(const std::shared_ptr<const onnx::NodeProto>& proto, const NodeContext& context);
OnnxTensor tensor_from(const std::shared_ptr<const onnx::TensorProto>& proto,
                       const std::filesystem::path& folder);

}  // namespace ulpbench::importing
