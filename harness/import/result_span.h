#pragma once

#include "harness/suite/case.h"

namespace ulpbench::importing {

/// Where nearly all of a tensor's values lie.
struct Span {
  double low = 0;
  double high = 0;

  [[nodiscard]] double middle() const { return (low + high) / 2; }
  [[nodiscard]] double reach() const { return std::max(-low, high); }
};

/// `data` has a source for every tensor that the problem reads.
Span stored_span(const Tensor& tensor, const Sources& data);
/// With the scale and the zero point.
Span real_span(const Operand& operand, const Sources& data);
/// A rough estimate, from the spans alone: of the layer's result, or of that after its post-ops.
Span layer_span(const Problem& problem, const Sources& data);
Span result_span(const Problem& problem, const Sources& data);

}  // namespace ulpbench::importing
