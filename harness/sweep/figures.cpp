#include "harness/sweep/figures.h"

#include <fmt/format.h>

#include <sstream>

namespace ulpbench {

void SweepPart::merge(const SweepPart& other) {
  inputs += other.inputs;
  mismatches += other.mismatches;
  not_judged += other.not_judged;
  ulp.offer(other.ulp);
}

void Sweep::merge(const Sweep& other) {
  for (const auto part :
       {&Sweep::finite, &Sweep::subnormal, &Sweep::nan, &Sweep::plus_infinity, &Sweep::minus_infinity}) {
    (this->*part).merge(other.*part);
  }
  ulp_of_normals.offer(other.ulp_of_normals);
  tolerance_used.offer(other.tolerance_used);
  flushed += other.flushed;
  for (const auto& [binade, part] : other.binades) binades[binade].merge(part);
  for (size_t i = 0; i < histogram.size(); ++i) histogram[i] += other.histogram[i];
}

SweepPart Sweep::total() const {
  SweepPart all = finite;
  for (const SweepPart& part : {nan, plus_infinity, minus_infinity}) all.merge(part);
  return all;
}

std::string hex_float(double value) { return (std::ostringstream() << std::hexfloat << value).str(); }

std::string input_text(DType dtype, Code input) {
  return fmt::format("{} (0x{:0{}x})", hex_float(decode(dtype, input)), input, traits(dtype).bits / 4);
}

}  // namespace ulpbench
