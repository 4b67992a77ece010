// The reference's tensors, always in logical row-major order, and the index arithmetic on them.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "reference/naive/real.h"
#include "reference/support/pages.h"
#include "reference/tensor/tensor.h"

namespace ulpbench::naive {

/// One coordinate for each axis; the rest are 0.
using Index = std::array<Dim, kMaxRank>;

Index index_of(Dim position, const Shape& shape);
Dim position_of(const Index& index, const Shape& shape);

/// The position in `shape` that broadcasts to `position` in `target`.
Dim broadcast_position(Dim position, const Shape& target, const Shape& shape);

struct Array {
  explicit Array(Shape dimensions)
      : shape(std::move(dimensions)), data(large_list<std::vector<Real>>(element_count(shape))) {}

  Shape shape;
  std::vector<Real> data;
  /// Other whole results whose elements are as right as those of `data`; see Resize.
  std::vector<std::vector<Real>> alternatives;

  [[nodiscard]] Dim size() const { return std::ssize(data); }
  /// Its values, rounded.
  [[nodiscard]] Values stored_as(DType dtype) const;
  Real& operator[](Dim position) { return data[position]; }
  Real operator[](Dim position) const { return data[position]; }
};
using Arrays = std::vector<Array>;

/// The scale or zero point that applies to each element of an operand.
class QuantParameter {
 public:
  QuantParameter(const Operand& operand, const std::optional<Tensor>& parameter, const ValuesByName& values);

  explicit operator bool() const { return values_ != nullptr; }
  double operator[](Dim position) const {
    Dim own = 0;
    for (const auto& [run, count] : varying_axes_) {
      const Dim step = run == 1 ? position : position / run;
      own = own * count + (step < count ? step : step % count);
    }
    return (*values_)[own];
  }

  /// How many values it has along an axis; 1 if it is absent.
  [[nodiscard]] Dim count_along(Dim axis) const { return values_ != nullptr ? shape_[axis] : 1; }

 private:
  struct Axis {
    Dim run;  ///< Consecutive positions of the operand that share a value.
    Dim count;
  };

  const Values* values_ = nullptr;
  Shape shape_;
  std::vector<Axis> varying_axes_;
};

/// For inputs that earlier layers have computed: the error of each element, in the units in which it is
/// stored.
using ErrorsByName = std::map<std::string, std::vector<double>, std::less<>>;

/// An operand's stored values, read as the real numbers that they stand for.
class Input {
 public:
  Input(const Operand& operand, const ValuesByName& values, const ErrorsByName& inherited);

  const Shape& shape;
  const Values& stored;
  QuantParameter scale;
  QuantParameter zero_point;
  const double* errors = nullptr;  ///< Null while every element is exact.

  /// Whether each element is exactly what is stored.
  [[nodiscard]] bool is_plain() const { return !scale && !zero_point && errors == nullptr; }
  [[nodiscard]] double error_at(Dim position) const { return errors != nullptr ? errors[position] : 0; }
  Real operator[](Dim position) const { return real_of(stored[position], position); }
  /// The same, where the stored value has been read already.
  [[nodiscard]] Real real_of(double value, Dim position) const {
    const Real q{value, error_at(position)};
    return scale || zero_point ? dequantized(q, position) : q;
  }

  /// The element that broadcasts to `position` in `target`.
  [[nodiscard]] Real broadcast(Dim position, const Shape& target) const {
    return (*this)[broadcast_position(position, target, shape)];
  }

 private:
  [[nodiscard]] Real dequantized(Real q, Dim position) const;
};

}  // namespace ulpbench::naive
