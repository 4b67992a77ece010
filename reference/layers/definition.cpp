#include "reference/layers/definition.h"

#include "reference/support/error.h"

namespace ulpbench {

Signature product_signature(std::vector<Port> inputs, Axes axes, Layouts layouts) {
  inputs[1].role = Port::Role::weights;
  return {.inputs = std::move(inputs),
          .post_ops = PostOps::fused,
          .family = Family::product,
          .axes = axes,
          .layouts = layouts,
          .multiplies = true,
          .sums = true,
          .has_dot_products = true};
}

void require_shape(std::string_view input, const std::optional<Shape>& shape, const Shape& wanted) {
  if (shape) require(*shape == wanted, "input {} has shape {}, but must have {}", input, *shape, wanted);
}

void require_broadcasts_to(std::string_view input, const std::optional<Shape>& shape, const Shape& target) {
  if (!shape) return;
  require(broadcasts_to(*shape, target), "input {} has shape {}, which does not broadcast to {}", input,
          *shape, target);
}

Dim axis_parameter(Dim axis, const Shape& x) {
  return within("params.axis", [&] { return resolve_axis(axis, rank(x)); });
}

void require_parameter(std::string_view parameter, Dim value, Dim least) {
  require(value >= least && value <= (Dim{1} << 31), "params.{} must be from {} to 2^31, not {}", parameter,
          least, value);
}

}  // namespace ulpbench
