#include "kernels/openmp/backward/pass.h"

namespace ulpbench::openmp {
namespace {

/// Operands that tie get equal parts.
void add_choice_gradients(const Binary& binary, const Pass& pass) {
  using enum Binary::Op;
  const View dy = pass.dy();
  const size_t count = pass.layer.forward_inputs();
  Stages others;
  for (size_t i = 1; i < count; ++i) others.push_back({binary, pass.input(i)});
  View y;
  pass.plan.in_forward_pass([&] { y = pass.computed(pass.input(0), others, dy); });
  std::vector<View> wins;
  Stages other_wins;
  for (size_t i = 0; i < count; ++i) {
    wins.push_back(pass.computed(pass.input(i), {binary_stage(equal, y)}, dy));
    if (i > 0) other_wins.push_back(binary_stage(add, wins[i]));
  }
  const View winners = pass.computed(wins[0], other_wins, dy);
  for (size_t i = 0; i < count; ++i) pass.give(i, dy, {binary_stage(div, winners), gate_stage(wins[i])}, dy);
}

void add_operand_gradient(const Binary& binary, size_t input, const Pass& pass) {
  using enum Binary::Op;
  const View dy = pass.dy();
  const View a = pass.input(0);
  const View b = pass.input(1);
  const Stage negated{Unary(Unary::Op::neg)};
  const Stage times_dy = binary_stage(mul, dy);
  const auto give = [&](const View& source, Stages stages) {
    pass.give(input, source, std::move(stages), dy);
  };
  switch (binary.op) {
    case add: return give(dy, {});
    case sub: return give(dy, input == 0 ? Stages{} : Stages{negated});
    case mul: return give(input == 0 ? b : a, {times_dy});
    case div:
      return input == 0 ? give(dy, {binary_stage(div, b)})
                        : give(a, {binary_stage(div, b), binary_stage(div, b), times_dy, negated});
    case pow:
      if (input == 0)
        return give(
            a, {binary_stage(pow, pass.computed(b, {pass.with(sub, 1)}, b)), binary_stage(mul, b), times_dy});
      return give(a, {binary_stage(pow, b), binary_stage(mul, pass.computed(a, {{Unary(Unary::Op::log)}}, a)),
                      times_dy});
    case prelu:
      if (input == 1) return give(a, {pass.with(min, 0), times_dy});
      return give(b, {times_dy, gate_stage(pass.computed(a, {pass.with(less_or_equal, 0)}, a)),
                      binary_stage(add, pass.computed(dy, {gate_stage(a)}, dy))});
    case mod:
      if (input == 0) return give(dy, {});
      return give(a, {binary_stage(div, b),
                      {Unary(binary.fmod ? Unary::Op::trunc : Unary::Op::floor)},
                      times_dy,
                      negated});
    default: __builtin_unreachable();  // The rest choose an operand, or have no gradient.
  }
}

}  // namespace

void add_gradients(const Unary& unary, const Pass& pass) {
  pass.plan.add(pass.dy(), {slope_stage(unary, pass.input(0))}, pass.gradient(0));
}

void add_gradients(const Binary& binary, const Pass& pass) {
  if (binary.op == Binary::Op::min || binary.op == Binary::Op::max) return add_choice_gradients(binary, pass);
  for (const size_t input : pass.layer.wanted()) add_operand_gradient(binary, input, pass);
}

void add_gradients(const Where& /*where*/, const Pass& pass) {
  const Stage opposite{Unary(Unary::Op::logical_not)};
  const View condition = pass.input(0);
  for (const size_t input : pass.layer.wanted()) {
    const View is_taken = pass.computed(condition, Stages(input == 1 ? 2 : 1, opposite), condition);
    pass.give(input, pass.dy(), {gate_stage(is_taken)}, pass.dy());
  }
}

}  // namespace ulpbench::openmp
