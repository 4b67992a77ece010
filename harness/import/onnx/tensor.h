#pragma once

#include <functional>
#include <stdexcept>

#include "reference/tensor/tensor.h"

namespace ulpbench::importing {

/// Holds any int64 and any double.
using Number = long double;
using Numbers = std::vector<Number>;

/// TensorProto.DataType.
enum class OnnxType : uint8_t { unknown = 0, f32 = 1, u8 = 2, s32 = 6, s64 = 7, boolean = 9, f64 = 11 };

OnnxType onnx_type(Dim number);
OnnxType onnx_type(DType dtype);
std::string_view name_of(OnnxType type);
/// 0 for a type whose elements cannot be read.
int bits_of(OnnxType type);
/// Throws InvalidInput if no case can state the type.
DType dtype_of(OnnxType type);

struct OnnxTensor {
  OnnxType type = OnnxType::unknown;
  std::optional<Shape> shape;
  /// Reads each element's bit pattern. Null unless the values are known.
  std::function<std::vector<uint64_t>()> items;
  int depth = 0;  ///< How many layers, one after another, reading them may have to compute.

  static OnnxTensor of(OnnxType type, Shape shape, const Numbers& numbers);

  [[nodiscard]] Numbers numbers() const;
  /// Throws InvalidInput if a case cannot hold them.
  [[nodiscard]] Values values() const;
};

/// The data of a file that the model names is missing or wrong. No other layer could be trusted then.
class CorruptData : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace ulpbench::importing
