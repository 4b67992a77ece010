#pragma once

#include "harness/import/collection.h"

namespace ulpbench::importing {

struct OnnxOptions {
  bool as_graph = false;
  bool real_weights = false;
  std::map<std::string, Dim> dims;
  std::filesystem::path suite;  ///< Large tensors go into a folder beside it.
};

/// The reason for skipping a test case that is wrong whatever its values.
constexpr std::string_view kWrongRecording =
    "a recorded output has another shape, type or range than the model gives";

/// By its name or its first bytes.
bool is_onnx_source(const std::filesystem::path& source);

/// A model, or a folder of test cases. Throws InvalidInput.
void read_onnx(const std::filesystem::path& source, const OnnxOptions& options, Collection& collection);

}  // namespace ulpbench::importing
