#pragma once

#include "reference/layers/definition.h"

namespace ulpbench {

/// A stack of recurrent layers for each direction. The two stacks meet only in Y.
///   X [T, N, I]   W [L, D, I, G, H]   R [L, D, S, G, H]   B [L, D, G, H]   initial_h [L, D, N, S]
///   initial_c [L, D, N, H]   P [L, D, 3, H]   projection [L, D, H, O]
///   ->   Y [T, N, O or 2 O]   Y_h [L, D, N, O]   Y_c [L, D, N, H]
/// Without a projection O is H. An LSTM's G gates are input, forget, cell and output, and a GRU's update,
/// reset and output. lbr_gru resets after its product, to which it adds a fourth row of B.
struct Recurrent {
  enum class Cell : uint8_t { tanh, relu, sigmoid, lstm, gru, lbr_gru };
  enum class Direction : uint8_t { forward, reverse, concat, sum };
  enum Input : uint8_t { kX, kW, kR, kB, kInitialH, kInitialC, kPeepholes, kProjection };

  struct Sizes {
    Dim steps;
    Dim batch;
    Dim features;
    Dim layers;
    Dim directions;
    Dim state;
    Dim hidden;
    Dim result;
  };

  Cell cell = Cell::tanh;
  Direction direction = Direction::forward;
  float alpha = 0;  ///< The slope of relu below 0.

  static std::string_view name() { return "recurrent"; }
  Fields fields();
  [[nodiscard]] Signature signature() const;
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  [[nodiscard]] double operations(const InputShapes& inputs, const Shape& output) const;

  [[nodiscard]] Sizes sizes(const InputShapes& inputs) const;
  [[nodiscard]] bool is_gru() const { return cell >= Cell::gru; }
  [[nodiscard]] Dim gates() const { return cell == Cell::lstm ? 4 : (is_gru() ? 3 : 1); }
  [[nodiscard]] Dim biases() const { return cell == Cell::lbr_gru ? 4 : gates(); }
  [[nodiscard]] Dim directions() const { return direction >= Direction::concat ? 2 : 1; }
};

}  // namespace ulpbench
