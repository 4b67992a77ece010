// NumPy's .npy files. Types that NumPy lacks are written as the smallest type that holds their values:
// narrow floats as float32, s4 as int8, u4 as uint8.
#pragma once

#include <filesystem>
#include <span>

#include "reference/tensor/tensor.h"

namespace ulpbench {

/// What to do with a number in the file that the tensor's type cannot hold.
enum class Inexact : uint8_t {
  round,   ///< For inputs, as for literal values.
  reject,  ///< For outputs of narrow types, where the rounding is part of what is judged.
};

/// Throws InvalidInput unless the file's header and length fit the tensor.
void require_npy_matches(const std::filesystem::path& file, const Tensor& tensor);

/// Whether a file that matches the tensor has unsigned integers, which count as its type's bit patterns.
bool holds_unsigned_bit_patterns(const std::filesystem::path& file, const Tensor& tensor);

/// The file may be a pipe. Throws InvalidInput.
Values read_npy(const std::filesystem::path& file, const Tensor& tensor, Inexact inexact);

std::string npy_bytes(const Shape& shape, const Values& values);
std::string npy_bytes(const Shape& shape, std::span<const double> values);

/// Rounds a stated number to the type. Throws InvalidInput if it is out of range, or a fraction for an
/// integer.
Code encode_stated(DType dtype, double value);

}  // namespace ulpbench
