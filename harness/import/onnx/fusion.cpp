// A quantized model states each product in f32, between conversions. Runtimes run it on the integers.
#include <algorithm>

#include "harness/import/onnx/builder.h"
#include "reference/layers/validation.h"

namespace ulpbench::importing {
namespace {

bool converts(const Made& made, const Operand& stored, const Operand& real) {
  return std::holds_alternative<Reorder>(made.test.problem().layer) && stored.scale &&
         traits(stored.dtype).bits <= 8 && !real.quantized() && real.dtype == DType::f32;
}

/// Gives `to` the operand of `from` in place of its own, with its link and the sources of its values.
void take_operand(const Made& from, const Operand& taken, Made& to, Operand& replaced) {
  const std::string role = replaced.name;
  replaced = taken;
  replaced.name = role;
  to.links.erase(role);
  if (from.links.contains(taken.name)) to.links[role] = from.links.at(taken.name);
  for (const char* suffix : {"", "_scale", "_zero_point"}) {
    if (const auto source = from.test.sources.find(taken.name + suffix); source != from.test.sources.end())
      to.test.sources[role + suffix] = source->second;
  }
}

class Fuser {
 public:
  Fuser(std::vector<Made>& layers, const std::vector<std::string>& needed) : layers_(layers) {
    for (const std::string& name : needed) readers_[name].push_back(nullptr);
    for (Made& made : layers) {
      for (const auto& [role, name] : made.links) {
        role.starts_with("output_") ? void(givers_[name] = &made) : readers_[name].push_back(&made);
      }
    }
  }

  void fuse() {
    for (Made& made : layers_) {
      Problem& problem = made.test.problem();
      if (!is_contraction(problem.layer) || dequantizer(made, 0) == nullptr ||
          dequantizer(made, 1) == nullptr)
        continue;
      take_input(made, 0);
      take_input(made, 1);
      problem.inputs[1]->layout.any = !made.links.contains("input_1");
      take_output(made);
      problem = validated(std::move(problem));
    }
    std::vector<Made> kept;
    for (Made& made : layers_) {
      if (!absorbed_.contains(&made)) kept.push_back(std::move(made));
    }
    layers_ = std::move(kept);
  }

 private:
  [[nodiscard]] const Made* dequantizer(const Made& product, size_t input) const {
    const auto link = product.links.find(product.test.problem().input(input).name);
    if (link == product.links.end() || !givers_.contains(link->second)) return nullptr;
    const Made& giver = *givers_.at(link->second);
    return converts(giver, giver.test.problem().input(0), giver.test.problem().output()) ? &giver : nullptr;
  }

  [[nodiscard]] const Made* only_reader(const Made& giver) {
    const std::vector<const Made*>& readers = readers_[giver.links.at("output_0")];
    return readers.size() == 1 ? readers[0] : nullptr;
  }

  void take_input(Made& product, size_t input) {
    const Made& giver = *dequantizer(product, input);
    take_operand(giver, giver.test.problem().input(0), product, product.test.problem().inputs[input].value());
    std::vector<const Made*>& readers = readers_[giver.links.at("output_0")];
    readers.erase(std::ranges::find(readers, &product));
    if (readers.empty()) absorbed_.insert(&giver);
  }

  /// With any activation before the conversion as a post-op.
  void take_output(Made& product) {
    const Made* next = only_reader(product);
    const Unary* unary = next == nullptr ? nullptr : std::get_if<Unary>(&next->test.problem().layer);
    const Made* last = unary == nullptr ? next : only_reader(*next);
    if (last == nullptr || !converts(*last, last->test.problem().output(), last->test.problem().input(0)))
      return;
    Problem& problem = product.test.problem();
    if (unary != nullptr) problem.post_ops.push_back({*unary});
    take_operand(*last, last->test.problem().output(), product, problem.outputs[0]);
    absorbed_.insert({next, last});
  }

  std::vector<Made>& layers_;
  std::map<std::string, const Made*> givers_;
  std::map<std::string, std::vector<const Made*>> readers_;  ///< Null for one that is no layer.
  std::set<const Made*> absorbed_;
};

}  // namespace

void fuse_quantized(std::vector<Made>& layers, const std::vector<std::string>& needed) {
  Fuser(layers, needed).fuse();
}

}  // namespace ulpbench::importing
