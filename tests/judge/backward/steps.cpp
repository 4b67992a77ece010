// What the kernels share.
#include <cmath>

#include "tests/judge/backward/variants.h"

namespace ulpbench::planted_backward {

float in_bf16(float value) { return static_cast<float>(round_to(DType::bf16, value)); }

Dim Input::source_of(Dim position, const Shape& target) const {
  const Shape own = with_rank(shape, rank(target));
  Dim source = 0;
  for (Dim axis = rank(target) - 1, stride = 1; axis >= 0; --axis) {
    source += position % target[axis] % own[axis] * stride;
    position /= target[axis];
    stride *= own[axis];
  }
  return source;
}

float Call::saved(float y) const { return on("output saved in bf16") ? in_bf16(y) : narrow(y); }

float Call::sum(Floats terms) const {
  if (terms.empty()) return 0;
  if (on("terms overwrite each other")) return terms.back();
  if (on("last term dropped") && terms.size() > 1) terms.pop_back();
  if (on("sums backwards")) std::ranges::reverse(terms);
  if (on("sums in eight lanes") && terms.size() > 8) {
    for (size_t i = 8; i < terms.size(); ++i) terms[i % 8] += terms[i];
    terms.resize(8);
  }
  while (on("sums in pairs") && terms.size() > 1) {
    if (terms.size() % 2 == 1) terms.push_back(0);
    for (size_t i = 0; i < terms.size() / 2; ++i) terms[i] = terms[2 * i] + terms[2 * i + 1];
    terms.resize(terms.size() / 2);
  }
  float total = 0;
  for (const float term : terms) total = on("partial sums in bf16") ? in_bf16(total + term) : total + term;
  return total;
}

Floats Call::sums(const Terms& terms) const {
  Floats totals;
  for (const Floats& each : terms) totals.push_back(sum(each));
  return totals;
}

float Call::dot(const Floats& a, const Floats& b) const {
  Floats products = a;
  for (size_t i = 0; i < a.size(); ++i) products[i] *= b[i];
  return sum(std::move(products));
}

float Call::log_sum_exp(const Floats& row) const {
  const float peak = std::ranges::max(row);
  Floats powers;
  for (const float x : row) powers.push_back(std::exp(x - peak));
  return peak + std::log(sum(powers));
}

Floats Call::softmax(Floats row) const {
  const bool is_direct = on("weights from the log-sum-exp");
  const float shift = is_direct ? log_sum_exp(row) : std::ranges::max(row);
  for (float& x : row) x = std::exp(x - shift);
  const float total = is_direct ? 1 : sum(row);
  for (float& x : row) x /= total;
  return row;
}

Floats Call::shares(const Floats& candidates) const {
  const float peak = std::ranges::max(candidates);
  std::vector<size_t> ties;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (candidates[i] == peak) ties.push_back(i);
  }
  Floats result(candidates.size());
  if (on("no tie gets any gradient") && ties.size() > 1) return result;
  result[on("last of the ties") ? ties.back() : ties.front()] = 1;
  for (const size_t tie : ties) {
    if (on("ties share evenly")) result[tie] = 1 / static_cast<float>(ties.size());
    if (on("every tie gets the whole gradient")) result[tie] = 1;
  }
  return result;
}

}  // namespace ulpbench::planted_backward
