// A graph as the formula of one kernel. To all other code it is a layer, so it is run, guarded, timed, saved
// and shrunk like any other. reference/graph/formula.h defines it.
#pragma once

#include <memory>

#include "reference/layers/definition.h"

namespace ulpbench {

struct Formula;

class Fused {
 public:
  explicit Fused(Formula formula);
  Fused(const Fused& other);
  Fused& operator=(const Fused& other) { return *this = Fused(other); }
  Fused(Fused&&) noexcept = default;
  Fused& operator=(Fused&&) noexcept = default;
  ~Fused() = default;

  /// With the shapes that it was made for; a problem's may have changed since.
  [[nodiscard]] const Formula& formula() const { return *formula_; }
  Formula& formula() { return *formula_; }

  static std::string_view name() { return "fused"; }
  static std::vector<Fused> forms() { return {}; }
  /// Those of its nodes, as NODE.NAME.
  Fields fields();
  [[nodiscard]] Signature signature() const;
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  [[nodiscard]] double operations(const InputShapes& inputs, const Shape& output) const;
  [[nodiscard]] std::optional<WholeRange> range_of(size_t input, const InputShapes& inputs) const;
  [[nodiscard]] double intermediates(const InputShapes& inputs) const;

 private:
  /// What does not change with the shapes, and so is shared by copies.
  struct Interface;

  std::shared_ptr<Formula> formula_;  ///< Never shared; unlike unique_ptr, it needs no complete type here.
  std::shared_ptr<const Interface> interface_;
};

}  // namespace ulpbench
