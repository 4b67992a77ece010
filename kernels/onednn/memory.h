#pragma once

#include <stdexcept>

#include "kernels/onednn/versions.h"
#include "reference/tensor/tensor.h"

namespace ulpbench::onednn {

/// oneDNN has no way to say this case. It becomes the result `unsupported`.
class NotAvailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void need(bool available, const std::string& otherwise) {
  if (!available) throw NotAvailable(otherwise);
}

/// A buffer with oneDNN's description of it. The methods describe the same elements in another way.
struct Memory {
  std::string name;
  Desc desc;
  std::byte* data = nullptr;
  bool any = false;  ///< The primitive may choose another layout.
  Desc preferred;    ///< If that is so, the one to ask of a primitive that does not choose.

  /// A scalar gets one axis. Grouped weights keep the extra axis of their tag.
  static Memory of(const Tensor& tensor);

  [[nodiscard]] Dims dims() const { return dims_of(desc); }
  /// What to ask a primitive for.
  [[nodiscard]] Desc requested() const;

  [[nodiscard]] bool can_reshape(const Shape& shape) const;
  [[nodiscard]] Memory reshaped(const Shape& shape) const;
  [[nodiscard]] Memory with_rank(Dim axes) const { return reshaped(ulpbench::with_rank(dims(), axes)); }
  /// Axis i of the result is axis order[i] of this.
  [[nodiscard]] Memory permuted(const Dims& order) const;
  [[nodiscard]] Memory sliced(Dim axis, Dim start, Dim count, Dim step = 1) const;
};

/// The tag of a channels-last or channel-blocked image.
std::optional<std::string> image_tag_of(const Desc& desc);

Type required_type(DType dtype);
inline std::string_view type_name(DType dtype) {
  return name_of(dtype == DType::boolean ? DType::u8 : dtype);
}
Desc row_major_desc(const Shape& shape, Type type);

}  // namespace ulpbench::onednn
