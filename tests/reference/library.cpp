// Links only with the judge's library, and judges a graph that is made in code.
#include <cstdio>

#include "reference/judge/judge.h"

int main() {
  using namespace ulpbench;
  const auto floats = [](std::initializer_list<double> numbers) {
    Values values;
    for (const double number : numbers) values.codes.push_back(encode(DType::f32, number));
    return values;
  };
  GraphBuilder builder;
  const std::string x = builder.input("x", {2, 2});
  const std::string product = builder.apply(MatMul{}, {x, builder.input("w", {2, 1})});
  builder.add_output(builder.apply(Unary(Unary::Op::relu), {product}));

  const ValuesByName inputs = {{"x", floats({1, 2, 3, -4})}, {"w", floats({5, 6})}};
  Judge judge(builder.graph(), {inputs});
  const Verdict wrong = judge.judge({floats({17, -9})});
  std::puts(wrong.message.c_str());
  return judge.judge({floats({17, 0})}).status == Status::pass && wrong.status == Status::fail ? 0 : 1;
}
