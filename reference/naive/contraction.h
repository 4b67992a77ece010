// Dot products between two operands that may be quantized: the heart of conv and matmul.
#pragma once

#include "reference/naive/kernels.h"

namespace ulpbench::naive {

class Contraction {
 public:
  /// The elements of one operand that meet in a dot product, in the order of the sum.
  struct Row {
    /// What the form that factors zero points out of the sum works with.
    struct Quantized {
      double stored = 0;
      double scale = 1;
      double zero_point = 0;
    };

    Factors factors;
    std::optional<double> common_scale;  ///< Only where the sum is exact.
    std::vector<Quantized> quantized;
    size_t channel_step = 1;  ///< From an element to that of the next channel.
  };

  /// Stands for a padded element, which is zero, in a list of positions.
  static constexpr Dim kPadding = -1;

  /// `scales_factor_out` says that neither operand's scale varies within any one dot product.
  Contraction(const Input& a, const Input& b, bool scales_factor_out, const Context& context);

  /// Fills `row` with the elements of `input` at `positions`.
  void gather(const Input& input, std::span<const Dim> positions, Row& row) const;
  /// The same, where `row.factors.values` already has what is stored there.
  void interpret(const Input& input, std::span<const Dim> positions, Row& row) const;
  /// For what one part of a composition gives to the next.
  [[nodiscard]] Row computed_row(const Input& input, Dim first, std::span<const Dim> offsets) const;

  /// alpha * (a . b) + bias. The bias counts as a term of the sum, since many kernels start from it.
  [[nodiscard]] Real dot(const Row& a, const Row& b, std::optional<Real> bias, double alpha = 1) const;

 private:
  [[nodiscard]] Sum sum_by_groups(const Row& a, const Row& b) const;

  [[nodiscard]] double lost_in_pairs(const Row& a, const Row& b) const;

  Bound bound_;
  Pairs pairs_;
  MayRound may_round_;
  std::optional<Accumulator> accumulator_;
  bool exact_;
  bool has_zero_point_;
  std::array<double, 2> unscaled_;  ///< How much larger each operand is without its second scale.
};

}  // namespace ulpbench::naive
