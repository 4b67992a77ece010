#pragma once

#include "reference/layers/definition.h"

namespace ulpbench {

/// One LSTM layer with sigmoid and tanh; gates are in the order input, output, forget, cell.
///   X [T, N, I]   W [D, 4H, I]   R [D, 4H, H]   B [D, 8H]   sequence_lens [N]
///   initial_h, initial_c [D, N, H]   P [D, 3H]   ->   Y [T, D, N, H]   Y_h, Y_c [D, N, H]
/// Past the end of a sequence, Y is 0.
struct Lstm {
  enum class Direction : uint8_t { forward, reverse, bidirectional };
  enum Input : uint8_t { kX, kW, kR, kB, kSequenceLens, kInitialH, kInitialC, kPeepholes };
  enum Gate : uint8_t { kInputGate, kOutputGate, kForgetGate, kCellGate, kGates };

  struct Sizes {
    Dim steps;
    Dim batch;
    Dim features;
    Dim hidden;
    Dim directions;
  };

  Dim hidden_size = 0;  ///< 0 takes it from R.
  Direction direction = Direction::forward;

  static std::string_view name() { return "lstm"; }
  Fields fields();
  static Signature signature();
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  static double operations(const InputShapes& inputs, const Shape& output);

  static std::optional<WholeRange> range_of(size_t input, const InputShapes& inputs);
  [[nodiscard]] Sizes sizes(const Shape& x, const Shape& r) const;
  [[nodiscard]] bool runs_backwards(Dim pass) const { return direction == Direction::reverse || pass == 1; }
};

}  // namespace ulpbench
