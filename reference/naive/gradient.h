// One overload of differentiate for each layer, beside its evaluate. Each returns the gradients that are
// wanted.
#pragma once

#include "reference/naive/kernels.h"

namespace ulpbench::naive {

/// The forward layer's context, and what its backward pass adds.
struct BackwardContext : Context {
  /// `whole` is that of the backward pass, as a layer.
  BackwardContext(const Backward& backward, const Context& whole);

  const Backward& pass;
  std::vector<std::optional<Input>> output_gradients;
  /// For what a kernel keeps as a tensor between its steps, such as the forward result.
  MayRound saved;

  [[nodiscard]] const Input& dy() const { return output_gradients[0].value(); }
  [[nodiscard]] bool wants(size_t input) const { return pass.wants(input); }

  template <class GradientOf>
  [[nodiscard]] Arrays each_wanted(const GradientOf& gradient_of) const {
    Arrays gradients;
    for (const size_t input : pass.wanted()) gradients.push_back(gradient_of(input));
    return gradients;
  }
};

/// A slope, or a part of a gradient. At a kink or a tie, anything between the ends is as right as the value.
struct Term {
  Term(Real only) : value(only) {}
  Term(Real usual, Real one_end, Real other_end) : value(usual), ends({one_end, other_end}) {}

  Real value;
  std::optional<std::array<Real, 2>> ends;

  template <class Change>
  [[nodiscard]] Term map(const Change& change) const {
    return ends ? Term(change(value), change((*ends)[0]), change((*ends)[1])) : Term(change(value));
  }
};

/// dy times a slope. Where that is 0, a kernel may skip dy or multiply it out.
Term chain(Real dy, const Term& slope);

/// An element of an input.
struct Place {
  size_t input;
  Dim position;
};

/// One gradient, whose elements are sums of terms that come in any order. Threads may add to different
/// elements.
class Total {
 public:
  Total(const Shape& shape, const Context& context);

  void add(Dim position, const Term& term);
  /// Leaves this one empty.
  Array take();

 private:
  friend class Totals;

  /// Only for an element with several terms, or with a choice.
  struct Sums {
    Sum usual;
    // Of the terms with a choice: how many, how far they may fall and rise, and the error and size of their
    // ends.
    float choices = 0;
    double fall = 0;
    double rise = 0;
    double error = 0;
    double size = 0;
    Sums* tied_to = nullptr;
    bool is_tie = false;
    bool is_open = false;  ///< Some of the tie lies in a gradient that is not wanted.
    Dim number = -1;

    Sums& root();
  };

  Bound bound_;
  Array array_;
  std::vector<std::unique_ptr<Sums>> sums_;
};

/// The same for every input. What is added to one that is not wanted is dropped.
class Totals {
 public:
  explicit Totals(const BackwardContext& context);

  void add(Place place, const Term& term) {
    if (auto& total = totals_[place.input]) total->add(place.position, term);
  }
  /// To the element that broadcasts to `position` in `target`.
  void add_broadcast(size_t input, Dim position, const Shape& target, const Term& term);
  /// To any of the places, or in parts to several.
  void share(std::span<const Place> places, Real dy);
  /// To the place that holds the largest or the smallest element.
  void give_to_extreme(std::span<const Place> places, bool largest, Real dy);
  /// To each place, times the product of the others.
  void give_to_factors(std::span<const Place> places, Real dy);

  Arrays take();

 private:
  [[nodiscard]] std::vector<Real> elements_at(std::span<const Place> places) const;

  const BackwardContext& context_;
  std::vector<std::optional<Total>> totals_;
};

/// parallel_for, unless the items add to the same elements.
template <class Body>
void for_each_item(bool are_apart, Dim count, Dim cost, const Body& body) {
  if (are_apart) return parallel_for(count, cost, body);
  for (Dim i = 0; i < count; ++i) {
    throw_if_stopped();
    body(i);
  }
}

/// Of a product's bias, which has this shape once its axes are aligned with dy's.
Array bias_gradient(size_t input, const Shape& aligned, const BackwardContext& context, float factor = 1);

/// For a layer that only moves elements: `forward` is given numbered ones, to see where each comes from.
Arrays differentiate_moves(const std::function<Arrays(const Context&)>& forward,
                           const BackwardContext& context);

template <class Moving>
  requires std::derived_from<Moving, Movement> || std::same_as<Moving, Where>
Arrays differentiate(const Moving& layer, const BackwardContext& context) {
  return differentiate_moves([&](const Context& numbered) { return evaluate(layer, numbered); }, context);
}

/// `sum`, of softmax weights times something, with the error of the divisor that they all share.
Real with_shared_divisor(Real sum, std::span<const Real> weights);

Arrays differentiate(const Unary& unary, const BackwardContext& context);
Arrays differentiate(const Binary& binary, const BackwardContext& context);
Arrays differentiate(const Conv& conv, const BackwardContext& context);
Arrays differentiate(const ConvTranspose& conv, const BackwardContext& context);
Arrays differentiate(const MatMul& matmul, const BackwardContext& context);
Arrays differentiate(const Gemm& gemm, const BackwardContext& context);
Arrays differentiate(const GroupedMatMul& matmul, const BackwardContext& context);
Arrays differentiate(const Pool& pool, const BackwardContext& context);
Arrays differentiate(const Softmax& softmax, const BackwardContext& context);
Arrays differentiate(const LayerNorm& norm, const BackwardContext& context);
Arrays differentiate(const GroupNorm& norm, const BackwardContext& context);
Arrays differentiate(const BatchNorm& norm, const BackwardContext& context);
Arrays differentiate(const Lrn& lrn, const BackwardContext& context);
Arrays differentiate(const Reduce& reduce, const BackwardContext& context);
Arrays differentiate(const Resize& resize, const BackwardContext& context);
Arrays differentiate(const Lstm& lstm, const BackwardContext& context);
Arrays differentiate(const Attention& attention, const BackwardContext& context);
Arrays differentiate(const ScatterElements& scatter, const BackwardContext& context);
Arrays differentiate(const TopK& top, const BackwardContext& context);
Arrays differentiate(const CumSum& running, const BackwardContext& context);

}  // namespace ulpbench::naive
