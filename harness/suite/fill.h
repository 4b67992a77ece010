// Seeded inputs. Element i depends only on the seed, the tensor's role and i, through integer mixing and
// IEEE arithmetic with no library function, so the bits are the same on every machine and in every release.
#pragma once

#include <array>
#include <cstdint>

#include "reference/tensor/tensor.h"

namespace ulpbench {

struct Fill {
  enum class Kind : uint8_t { normal, uniform, log_uniform, integers, constant, special };
  static constexpr std::array<std::string_view, 6> kNames = {"normal",   "uniform",  "log_uniform",
                                                             "integers", "constant", "special"};
  /// What becomes of a drawn value's sign.
  enum class Sign : uint8_t { as_drawn, positive, random, nonzero };
  static constexpr std::array<std::string_view, 4> kSignNames = {"as_drawn", "positive", "random", "nonzero"};
  static constexpr Dim kSpecialValues = 29;

  Kind kind = Kind::normal;
  double mean = 0;
  double deviation = 1;
  double min = 0;
  double max = 0;
  double value = 0;
  double step = 1;  ///< For `integers`: the distance between the values, from `min` on.
  Sign sign = Sign::as_drawn;
  /// For `special`: each stretch of this many elements holds every special value once, and normal ones
  /// besides.
  Dim every = kSpecialValues + 2;

  /// The kind with its default parameters for this type.
  static Fill of(Kind kind, DType dtype);

  /// The keys that a case may state for this kind.
  [[nodiscard]] std::vector<std::string_view> keys() const;

  [[nodiscard]] bool random() const { return kind != Kind::constant && kind != Kind::special; }
};

Values generate(const Fill& fill, const Tensor& tensor, uint64_t seed);

}  // namespace ulpbench
