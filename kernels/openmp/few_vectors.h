// A few vectors times one matrix, where packing the matrix would cost more than the product.
#pragma once

#include "kernels/openmp/plan.h"

namespace ulpbench::openmp {

/// For matrices whose rows run along the sum, each with vectors of its own: y[v, r] = vectors[v] . matrix[r]
template <class T>
void add_dots(Plan<T>& plan, const View& vectors, const View& batch, const Result<T>& result);

/// Whether `add_row_sums` can read the matrix.
bool has_packed_rows(const View& matrix);

/// For a matrix of a narrow type, which is quicker to decode again for each vector than to store:
/// y[v] = the sum over r of vectors[v, r] * matrix[r]
void add_row_sums(Plan<float>& plan, const View& vectors, const View& matrix, const Result<float>& result);

}  // namespace ulpbench::openmp
