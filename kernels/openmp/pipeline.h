// The one elementwise loop: it runs unary and binary layers, post-ops, and every conversion. Work goes in
// runs that stay in the L1 cache from one stage to the next, so a chain makes one pass over memory.
#pragma once

#include "kernels/openmp/convert.h"
#include "reference/layers/elementwise.h"

namespace ulpbench::openmp {

struct Stage {
  std::variant<Unary, Binary> layer;
  std::optional<View> operand;  ///< A binary layer's second operand.
  simd::Clamp clamp;            ///< What a binary layer has taken over from the stage after it.
};
using Stages = std::vector<Stage>;

inline Stage binary_stage(Binary::Op op, View operand) { return {Binary{op}, std::move(operand)}; }

/// For a relu or a clip.
std::optional<simd::Clamp> as_clamp(const Stage& stage);

template <class T>
class Pipeline {
 public:
  /// The source and the operands broadcast to the destination's shape.
  Pipeline(const View& source, Stages stages, View destination);

  /// Everything, on all threads.
  void run() const;

  /// The elements [begin, end) in the destination's memory order, on this thread.
  void run(Dim begin, Dim end) const;

 private:
  struct Cursor;

  std::vector<View*> views();
  void simplify_axes();
  [[nodiscard]] std::optional<Dim> transposed_axis() const;
  void transpose(Dim axis) const;

  void write(const T* values, const Cursor& at, T* buffer) const;

  View source_;
  Stages stages_;
  View destination_;
};

}  // namespace ulpbench::openmp
