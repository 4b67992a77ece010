// In every layout an element's offset is a sum of one term per axis. A view keeps those terms as a stride or
// a table, which also expresses broadcasting, slicing, padding and nearest resizing without moving data.
#pragma once

#include <functional>
#include <type_traits>

#include "kernels/openmp/simd/routines.h"
#include "reference/tensor/tensor.h"

namespace ulpbench::openmp {

/// The term of a coordinate that lies in padding. It makes any sum of terms negative.
constexpr Dim kOutside = -(Dim{1} << 56);

struct Offsets {
  Dim stride = 0;
  Dims table;     ///< If not empty, used in place of the stride.
  Dim share = 1;  ///< The table has each term this many times in a row.

  [[nodiscard]] bool linear() const { return table.empty(); }
  Dim operator[](Dim coordinate) const { return linear() ? coordinate * stride : table[coordinate]; }

  /// The terms `term(0)` to `term(count - 1)`, as a stride if they allow it.
  static Offsets from(Dim count, const std::function<Dim(Dim)>& term);
};

template <class T>
constexpr simd::ElementType element_type() {
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? simd::ElementType(DType::f32) : simd::OwnType::f64;
  if (std::is_same_v<T, uint16_t>) return DType::bf16;
  if (sizeof(T) == 1) return std::is_signed_v<T> ? DType::s8 : DType::u8;
  return sizeof(T) == 4 ? simd::ElementType(DType::s32) : simd::OwnType::s16;
}

/// Elements in memory.
struct Plane {
  std::byte* data = nullptr;
  simd::ElementType type;
  std::vector<Offsets> axes;
  Dim origin = 0;
  double outside = 0;  ///< What padding reads as.

  template <class T>
  [[nodiscard]] bool holds() const {
    return type == element_type<T>();
  }
  template <class T>
  [[nodiscard]] T* first() const {
    return reinterpret_cast<T*>(data) + origin;
  }
};

/// The real numbers scale * (stored - zero_point).
struct View {
  Shape shape;
  Plane stored;
  std::optional<Plane> scale;
  std::optional<Plane> zero_point;

  static View of(const Operand& operand);

  /// A row-major array.
  template <class T>
  static View dense(const T* data, const Shape& shape) {
    return row_major(data, element_type<T>(), shape);
  }

  /// Axis i of the result is axis order[i] of this view.
  [[nodiscard]] View permuted(const Dims& order) const;
  [[nodiscard]] View broadcast_to(const Shape& target) const;
  /// With a new axis of size 1 at `axis`.
  [[nodiscard]] View unsqueezed(Dim axis) const;
  [[nodiscard]] View sliced(Dim axis, Dim start, Dim count, Dim step = 1) const;
  /// Coordinate i of the axis becomes `source(i)`, which is padding if it is out of range.
  [[nodiscard]] View remapped(Dim axis, Dim count, const std::function<Dim(Dim)>& source) const;

  /// Removes the scale from this view and returns it as a view of its own.
  std::optional<View> take_scale();

  std::vector<Plane*> planes();

  /// Whether a core can read the elements where they lie, through strides.
  template <class T>
  [[nodiscard]] bool is_strided() const {
    return stored.holds<T>() && !scale && !zero_point && all_linear();
  }
  template <class T>
  [[nodiscard]] bool is_dense() const {
    return is_strided<T>() && has_row_major_strides();
  }

  /// The axes from the outermost in memory to the innermost.
  [[nodiscard]] Dims memory_order() const;
  /// Whether that order is the axes' own.
  [[nodiscard]] bool is_in_order() const;

  /// Values along the second axis, as a view that broadcasts to a tensor of that rank.
  [[nodiscard]] View per_channel(Dim tensor_rank) const;

 private:
  static View row_major(const void* data, simd::ElementType type, const Shape& shape);
  [[nodiscard]] bool all_linear() const;
  [[nodiscard]] bool has_row_major_strides() const;
};

/// Orders for View::permuted.
Dims identity_order(Dim rank);
Dims moved_last(Dim axis, Dim rank);
inline Dims channels_last(Dim rank) { return moved_last(1, rank); }
Dims inverse_of(const Dims& order);

/// With its last two axes exchanged.
inline View transposed(const View& view) {
  return view.permuted(moved_last(rank(view.shape) - 2, rank(view.shape)));
}

}  // namespace ulpbench::openmp
