// Moves values between logical order and a tensor's layout. It shares no code with the kernels.
#pragma once

#include "reference/tensor/tensor.h"

namespace ulpbench {

/// The code that an element has when its bytes all hold `byte`.
Code repeated_code(DType dtype, std::byte byte);

/// Where each element lies, in logical row-major order.
Dims element_offsets(const Layout& layout);

/// Whether its memory holds its codes just as `Values` does.
bool is_array_of_codes(const Tensor& tensor);

/// Writes the elements, and leaves gaps and padding alone.
void store_values(const Values& values, const Tensor& tensor);
Values load_values(const Tensor& tensor);

/// Zeroes a blocked layout's padding, and leaves the elements alone.
void zero_padding(const Tensor& tensor);

/// The offset of the first gap that does not hold `poison`, or of the first padding that is not zero.
std::optional<Dim> find_damaged_filler(const Tensor& tensor, std::byte poison);

}  // namespace ulpbench
