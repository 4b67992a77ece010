// The error of a unary layer over every input. The figures merge in any order to the same result.
#pragma once

#include <map>

#include "reference/judge/ulp_bins.h"
#include "reference/tensor/tensor.h"

namespace ulpbench {

/// The input at which some figure is largest; of several, the lowest bit pattern.
struct Extreme {
  double figure = -1;  ///< Negative while there is none.
  Code input = 0;
  double expected = 0;
  double actual = 0;

  explicit operator bool() const { return figure >= 0; }
  void offer(const Extreme& other) {
    if (other.figure > figure || (other.figure == figure && other.input < input)) *this = other;
  }
};

struct SweepPart {
  Dim inputs = 0;
  Dim mismatches = 0;
  Dim not_judged = 0;
  Extreme ulp;

  void merge(const SweepPart& other);
};

/// The inputs from 2^exponent up to the next power of two, or their negatives. Zero and the subnormal numbers
/// have the exponent below the lowest.
struct Binade {
  bool negative;
  int exponent;

  bool operator<(const Binade& other) const { return key() < other.key(); }

 private:
  [[nodiscard]] std::pair<bool, int> key() const { return {!negative, negative ? -exponent : exponent}; }
};

struct Sweep {
  DType dtype = DType::f32;
  SweepPart finite;
  SweepPart subnormal;  ///< The inputs, among the finite ones, that are subnormal or zero.
  SweepPart nan;
  SweepPart plus_infinity;
  SweepPart minus_infinity;
  Extreme ulp_of_normals;  ///< Where the input and the exact result are both normal numbers.
  Extreme tolerance_used;  ///< Over the finite inputs.
  Dim flushed = 0;         ///< Results that are 0 where a subnormal number is due.
  std::map<Binade, SweepPart> binades;
  UlpHistogram histogram{};  ///< Of the finite inputs.

  void merge(const Sweep& other);
  [[nodiscard]] SweepPart total() const;
};

std::string hex_float(double value);
/// As "0x1.8p+1 (0x40400000)".
std::string input_text(DType dtype, Code input);

}  // namespace ulpbench
