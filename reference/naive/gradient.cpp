#include "reference/naive/gradient.h"

#include <deque>

namespace ulpbench::naive {
namespace {

bool is_exactly(Real x, double value) { return x.value == value && x.is_exact(); }
bool is_number(Real x) { return std::isfinite(x.value) && x.bounded(); }

}  // namespace

BackwardContext::BackwardContext(const Backward& backward, const Context& whole)
    : Context(whole.for_part(
          {whole.inputs.begin(), whole.inputs.begin() + static_cast<Dim>(backward.forward_inputs())},
          infer_shapes(backward.forward().layer, backward.forward_shapes(whole.input_shapes())))),
      pass(backward),
      output_gradients(whole.inputs.begin() + static_cast<Dim>(backward.forward_inputs()),
                       whole.inputs.end()),
      saved(whole.may_round_like(whole.saved_type)) {}

Term chain(Real dy, const Term& slope) {
  return slope.map([&](Real each) {
    if (is_exactly(each, 0)) return Real{0, is_number(dy) ? 0 : kNotJudged};
    if (is_exactly(abs(each), 1)) return each.value < 0 ? -dy : dy;
    return held_in_f32(each) * dy;
  });
}

Total::Sums& Total::Sums::root() {
  Sums* at = this;
  while (at->tied_to != nullptr) {
    if (at->tied_to->tied_to != nullptr) at->tied_to = at->tied_to->tied_to;
    at = at->tied_to;
  }
  return *at;
}

Total::Total(const Shape& shape, const Context& context)
    : bound_(context.evaluation.bound), array_(shape), sums_(array_.size()) {}

void Total::add(Dim position, const Term& term) {
  std::unique_ptr<Sums>& sums = sums_[position];
  if (!term.ends && is_exactly(term.value, 0)) return;
  if (!sums) {
    const Real first = array_[position];
    if (!term.ends && is_exactly(first, 0)) {
      array_.set(position, term.value);
      return;
    }
    sums = std::make_unique<Sums>(Sums{Sum(bound_)});
    if (!is_exactly(first, 0)) sums->usual.add(first);
  }
  const auto [one, other] = term.ends.value_or(std::array{term.value, term.value});
  const bool has_range = term.ends && is_number(one) && is_number(other);
  sums->usual.add(term.ends && !has_range ? Real{term.value.value, kNotJudged} : term.value);
  if (!has_range) return;
  ++sums->choices;
  sums->fall += term.value.value - std::min(one.value, other.value);
  sums->rise += std::max(one.value, other.value) - term.value.value;
  sums->error += std::max(one.error, other.error);
  sums->size += std::max(std::abs(one.value), std::abs(other.value));
}

Array Total::take() {
  array_.alternatives.are_ends = true;
  for (Dim i = 0; i < array_.size(); ++i) {
    if (!sums_[i]) continue;
    const Sums& sums = *sums_[i];
    const Real usual = sums.usual.total();
    array_.set(i, usual);
    if (sums.choices == 0 || !is_number(usual)) continue;
    const Real end = usual.with_more_error(
        sums.size > kLargestF32 ? kUnbounded
                                : sums.error + kUnitRoundoff * (1 + std::sqrt(sums.choices)) * sums.size);
    array_.alternatives.set(
        i, std::array{end.with_value(usual.value - sums.fall), end.with_value(usual.value + sums.rise)});
  }
  return std::move(array_);
}

Totals::Totals(const BackwardContext& context) : context_(context), totals_(context.inputs.size()) {
  for (const size_t input : context.pass.wanted())
    totals_[input].emplace(context.input(input).shape, context);
}

void Totals::add_broadcast(size_t input, Dim position, const Shape& target, const Term& term) {
  if (totals_[input]) add({input, broadcast_position(position, target, context_.input(input).shape)}, term);
}

void Totals::share(std::span<const Place> places, Real dy) {
  if (places.size() == 1) return add(places[0], dy);
  Total::Sums* tie = nullptr;
  bool is_open = false;
  for (const Place& place : places) {
    add(place, {&place == places.data() ? dy : Real{}, {}, dy});
    std::optional<Total>& total = totals_[place.input];
    is_open = is_open || !total;
    if (!total) continue;
    Total::Sums& root = total->sums_[place.position]->root();
    root.is_tie = true;
    is_open = is_open || root.is_open;
    if (tie == nullptr) tie = &root;
    if (tie != &root) root.tied_to = tie;
  }
  if (tie != nullptr) tie->is_open = is_open;
}

std::vector<Real> Totals::elements_at(std::span<const Place> places) const {
  std::vector<Real> elements;
  elements.reserve(places.size());
  for (const auto& [input, position] : places) elements.push_back(context_.input(input)[position]);
  return elements;
}

void Totals::give_to_extreme(std::span<const Place> places, bool largest, Real dy) {
  const std::vector<Real> elements = elements_at(places);
  Real extreme{largest ? -kInfinity : kInfinity};
  for (const Real& x : elements) extreme = largest ? max(extreme, x) : min(extreme, x);
  // Kernels find the winner by comparing with the result, and may multiply dy by that.
  const bool is_clear = is_number(extreme) && is_number(dy);
  std::vector<Place> winners;
  for (size_t i = 0; i < places.size(); ++i) {
    if (elements[i].value == extreme.value || may_tie(elements[i], extreme)) {
      winners.push_back(places[i]);
      if (is_number(extreme)) continue;
    }
    if (!is_clear) add(places[i], Real{0, kNotJudged});
  }
  share(winners, dy);
}

void Totals::give_to_factors(std::span<const Place> places, Real dy) {
  const std::vector<Real> elements = elements_at(places);
  std::vector<Real> factors = elements;
  const size_t zeros = std::erase_if(factors, [](Real x) { return x.value == 0; });
  Real product = context_.saved(product_of(factors, context_.evaluation.bound));
  if (!std::isfinite(product.value)) product.error = kNotJudged;
  for (size_t i = 0; i < places.size(); ++i) {
    const bool is_only_zero = zeros == 1 && elements[i].value == 0;
    const Real others = zeros == 0 ? product / elements[i] : is_only_zero ? product : product * Real{};
    add(places[i], chain(dy, others));
  }
}

Arrays Totals::take() {
  Arrays gradients;
  Dim ties = 0;
  for (const size_t input : context_.pass.wanted()) {
    Total& total = totals_[input].value();
    Array& gradient = gradients.emplace_back(total.take());
    for (Dim i = 0; i < gradient.size(); ++i) {
      if (!total.sums_[i]) continue;
      Total::Sums& root = total.sums_[i]->root();
      if (!root.is_tie || root.is_open) continue;
      if (root.number < 0) root.number = ties++;
      gradient.alternatives.ties.push_back({i, root.number});
    }
  }
  return gradients;
}

Array bias_gradient(size_t input, const Shape& aligned, const BackwardContext& context, float factor) {
  const Input& dy = context.dy();
  const MayRound may_round = context.may_round_factors();
  Total total(context.input(input).shape, context);
  for (Dim i = 0, count = element_count(dy.shape); i < count && factor != 0; ++i)
    total.add(broadcast_position(i, dy.shape, aligned), chain(may_round(dy[i]), Real{factor}));
  return total.take();
}

Arrays differentiate_moves(const std::function<Arrays(const Context&)>& forward,
                           const BackwardContext& context) {
  // No f32, such as what a layer pads with, is among these numbers.
  constexpr double kFirstNumber = 0x1p30 + 0.5;
  const Signature signature = signature_of(context.pass.forward().layer);
  std::deque<Array> numbers;
  std::vector<std::optional<Input>> inputs;
  std::vector<double> firsts = {kFirstNumber};
  for (const std::optional<Input>& input : context.inputs) {
    const double first = firsts.back();
    const bool is_moved = signature.port(inputs.size()).has_gradient();
    if (is_moved) {
      numbers.push_back(
          tabulate(input.value().shape, 0, [&](Dim i) { return Real{first + static_cast<double>(i)}; }));
    }
    inputs.push_back(is_moved ? Input(numbers.back()) : input);
    firsts.push_back(first + (is_moved ? static_cast<double>(numbers.back().size()) : 0));
  }
  const Array moved = std::move(forward(context.for_part(std::move(inputs), context.output_shapes))[0]);
  numbers.clear();

  Totals totals(context);
  std::vector<Place> sources;
  const auto note_source = [&](Real number) {
    if (!(number.value >= kFirstNumber) || number.value == std::floor(number.value)) return;
    const size_t input = std::ranges::upper_bound(firsts, number.value) - firsts.begin() - 1;
    sources.push_back({input, static_cast<Dim>(number.value - firsts[input])});
  };
  for (Dim i = 0; i < moved.size(); ++i) {
    sources.clear();
    note_source(moved[i]);
    for (const Real& other : moved.alternatives.at(i)) {
      if (other.value != moved[i].value) note_source(other);
    }
    totals.share(sources, context.dy()[i]);
  }
  return totals.take();
}

}  // namespace ulpbench::naive
