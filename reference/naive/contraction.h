// Dot products between two operands that may be quantized: the heart of conv and matmul.
#pragma once

#include "reference/naive/kernels.h"
#include "reference/naive/tile.h"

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

  /// Two rows that meet, and what is known of their products.
  struct Meeting {
    const Row& a;
    const Row& b;
    std::optional<Moments> terms;
  };

  /// Calls `visit(i, j, meeting)` for each row i of `a` and each row j of `b`.
  template <class Visit>
  void for_each_meeting(std::span<const Row> a, std::span<const Row> b, const Visit& visit) const {
    constexpr size_t kMostRows = 1020;
    for (size_t first = 0; first < a.size(); first += kMostRows) {
      const std::span<const Row> some = a.subspan(first, std::min(kMostRows, a.size() - first));
      const std::optional<ProductTile> tile = tile_of(some, b);
      for (size_t i = 0; i < some.size(); ++i) {
        for (size_t j = 0; j < b.size(); ++j) {
          visit(static_cast<Dim>(first + i), static_cast<Dim>(j),
                Meeting{some[i], b[j], tile ? std::optional(tile->at(i, j)) : std::nullopt});
        }
      }
    }
  }

  /// alpha * (a . b) + bias. The bias counts as a term of the sum, since many kernels start from it.
  [[nodiscard]] Real dot(const Meeting& meeting, const std::optional<Real>& bias, double alpha = 1) const;

 private:
  /// The same, with what few cases need.
  [[nodiscard]] Real any_dot(const Meeting& meeting, const std::optional<Real>& bias, double alpha) const;
  /// Whether a sum's magnitudes count for more than to tell that it cannot overflow.
  [[nodiscard]] bool needs_magnitudes() const;
  [[nodiscard]] std::optional<ProductTile> tile_of(std::span<const Row> a, std::span<const Row> b) const;
  [[nodiscard]] Sum sum_by_groups(const Row& a, const Row& b) const;

  [[nodiscard]] double lost_in_pairs(const Row& a, const Row& b) const;

  Bound bound_;
  Pairs pairs_;
  MayRound may_round_;
  std::optional<Accumulator> accumulator_;
  bool exact_;
  bool has_zero_point_;
  std::array<double, 2> unscaled_;  ///< How much larger each operand is without its second scale.
  /// Whether a dot product is just a sum in f32, by the typical bound. It is set from the members above.
  bool is_plain_;
};

}  // namespace ulpbench::naive
