#include "harness/run/placed_problem.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <utility>

#include "harness/run/bulk.h"
#include "harness/run/float_state.h"
#include "harness/run/other_data.h"
#include "harness/run/storage.h"
#include "harness/support/clock.h"
#include "reference/layers/gradients.h"

namespace ulpbench {
namespace {

bool is_all_elements(const Tensor& tensor) {
  return tensor.bytes() * 8 == element_count(tensor.shape) * traits(tensor.dtype).bits;
}

void store_other_data(const Problem& problem, const Operand& input, const Values& own) {
  if (!is_array_of_codes(input)) return store_values(other_data(problem, input, own), input);
  write_other_data(problem, input, own, {reinterpret_cast<Code*>(input.data), own.codes.size()});
}

}  // namespace

PlacedProblem::PlacedProblem(Problem problem, const ValuesByName& inputs, Placement placement,
                             DeviceMemory* twins)
    : problem_(std::move(problem)), inputs_(inputs), placement_(placement), twins_(twins) {
  for (Tensor* tensor : problem_.tensors_read()) {
    if (!inputs.contains(tensor->name)) continue;
    place(*tensor, is_all_elements(*tensor));
    store_input(*tensor);
  }
  for (Operand& output : problem_.outputs) {
    if (problem_.in_place && &output == &problem_.output()) {
      output.data = problem_.input(0).data;
      first_input_.assign(output.data, output.data + output.bytes());
    } else {
      place(output, false);
    }
  }
  if (twins_ == nullptr) return;
  const auto move_to_twin = [&](Tensor& tensor, bool is_output) {
    tensor.data = device_buffers_.emplace_back(&twins_->twin_of(tensor, is_output))->data();
  };
  // Outputs come first, as one may be in an input's place.
  Problem& moved = on_device_.emplace(problem_);
  for (Operand& output : moved.outputs) move_to_twin(output, true);
  for (Tensor* tensor : moved.tensors_read()) move_to_twin(*tensor, false);
}

void PlacedProblem::store_input(const Tensor& tensor) {
  store_values(inputs_.at(tensor.name), tensor);
  if (!problem_.in_place || &tensor != &problem_.input(0))
    as_stored_[tensor.name] = digest_of_bytes(tensor.memory());
}

void PlacedProblem::copy_to_device() const {
  if (twins_ == nullptr) return;
  twins_->device().wait();
  for (const Tensor* tensor : problem_.tensors_read()) twins_->copy_in(*tensor);
  for (const Operand& output : problem_.outputs) twins_->copy_in(output);
}

void PlacedProblem::copy_from_device() const {
  if (twins_ == nullptr) return;
  twins_->device().wait();
  for (const Operand& output : problem_.outputs) twins_->copy_out(output);
  for (const Tensor* tensor : problem_.tensors_read()) {
    if (inputs_.contains(tensor->name)) twins_->copy_out(*tensor);
  }
}

void PlacedProblem::run(Kernel& kernel) const {
  copy_to_device();
  kernel.run();
  copy_from_device();
}

void PlacedProblem::place(Tensor& tensor, bool writes_all) {
  const size_t element_bytes = ceil_div(traits(tensor.dtype).bits, 8);
  tensor.data = buffers_.emplace_back(tensor.name, tensor.bytes(), element_bytes, placement_, writes_all)
                    .bytes()
                    .data();
  zero_padding(tensor);
}

std::byte* PlacedProblem::allocate(Dim bytes) {
  constexpr size_t kCacheLine = 64;
  const Stopwatch stopwatch;
  std::byte* const data =
      twins_ != nullptr
          ? device_buffers_.emplace_back(&twins_->scratch(bytes))->data()
          : buffers_.emplace_back("scratch memory", bytes, kCacheLine, placement_).bytes().data();
  allocation_ns_ += stopwatch.nanoseconds();
  return data;
}

void PlacedProblem::restore_first_input() const {
  std::ranges::copy(first_input_, problem_.output().data);
  if (twins_ == nullptr) return;
  twins_->device().wait();
  twins_->copy_in(problem_.output());
}

void PlacedProblem::alter(Altered altered) {
  // The harness computes the same data, and a kernel may have changed this thread's modes.
  const FloatModes kernels_modes;
  std::fesetenv(FE_DFL_ENV);
  const std::vector<const Operand*> inputs = alterable_inputs(problem_);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto own = inputs_.find(inputs[i]->name);
    if (own == inputs_.end()) {
      if (includes(altered, i)) borrowed_.emplace_back(inputs[i], load_values(*inputs[i]));
      continue;
    }
    // A run in place has overwritten it, and set_up has put back its own data.
    const bool is_altered = includes(altered_, i) && (!problem_.in_place || inputs[i] != &problem_.input(0));
    if (includes(altered, i) && !is_altered) store_other_data(problem_, *inputs[i], own->second);
    if (!includes(altered, i) && is_altered) store_values(own->second, *inputs[i]);
  }
  for (const auto& [tensor, values] : borrowed_) store_other_data(problem_, *tensor, values);
  altered_ = altered;
  kernels_modes.restore();
}

void PlacedProblem::give_back_borrowed() {
  for (const auto& [tensor, values] : std::exchange(borrowed_, {})) store_values(values, *tensor);
}

void PlacedProblem::run_forward(Kernel& kernel) const {
  if (backward_in(problem_) == nullptr) return;
  std::vector<std::pair<std::byte*, std::vector<std::byte>>> hidden;
  for (const Operand* operand : problem_.operands()) {
    if (!problem_.port_of(*operand).is_gradient) continue;
    hidden.emplace_back(operand->data, std::vector(operand->data, operand->data + operand->bytes()));
    fill_bytes(operand->memory(), placement_.poison);
  }
  copy_to_device();
  kernel.run_forward();
  // What it may have changed must show, and not be undone by the next copy.
  copy_from_device();
  for (const auto& [data, bytes] : hidden) std::ranges::copy(bytes, data);
  copy_to_device();
}

void PlacedProblem::set_up(const Call& call, Kernel& kernel) {
  for (const Operand& output : problem_.outputs) {
    if (problem_.in_place && &output == &problem_.output()) {
      restore_first_input();
    } else if (call.poisons) {
      fill_bytes(output.memory(), placement_.poison);
      zero_padding(output);
    }
  }
  if (call.altered != altered_ || problem_.in_place) {
    alter(call.altered);
    run_forward(kernel);
  }
  kernel.reload();
}

Digest PlacedProblem::digest_of_outputs() const {
  size_t digest = 0;
  const auto add = [&](std::span<const std::byte> bytes) {
    boost::hash_combine(digest, digest_of_bytes(bytes));
  };
  for (const Operand& output : problem_.outputs) {
    // What lies between the elements depends on the poison.
    if (is_all_elements(output)) {
      add(output.memory());
    } else {
      const Values values = load_values(output);
      add(std::as_bytes(std::span(values.codes)));
    }
  }
  return digest;
}

std::optional<Damage> PlacedProblem::find_damage_between_elements(const Tensor& tensor,
                                                                  bool is_output) const {
  const std::optional<Dim> offset = find_damaged_filler(tensor, placement_.poison);
  if (!offset) return std::nullopt;
  if (tensor.layout.blocks.empty()) {
    return Damage{Fault::out_of_bounds,
                  fmt::format("wrote into a stride gap of {}, at offset {}", tensor.name, *offset)};
  }
  return Damage{is_output ? Fault::padding : Fault::changed_input,
                fmt::format("left the padding of {} not zero, at offset {}", tensor.name, *offset)};
}

std::optional<std::string> PlacedProblem::find_stray_write() const {
  for (const GuardedBuffer& buffer : buffers_) {
    std::array<char, 200> text{};
    if (const std::byte* address = buffer.damaged_slack()) return std::string(buffer.describe(address, text));
  }
  for (const DeviceBuffer* buffer : device_buffers_) {
    if (auto place = buffer->find_stray_write()) return place;
  }
  return std::nullopt;
}

std::optional<Damage> PlacedProblem::find_damage() {
  if (const auto place = find_stray_write())
    return Damage{Fault::out_of_bounds, fmt::format("wrote outside a buffer, {}", *place)};
  for (const Operand& output : problem_.outputs) {
    if (auto damage = find_damage_between_elements(output, true)) return damage;
  }
  if (altered_ != kNoInput) return std::nullopt;
  std::optional<Damage> damage;
  for (const Tensor* tensor : problem_.tensors_read()) {
    const auto stored = as_stored_.find(tensor->name);
    if (stored == as_stored_.end() || stored->second == digest_of_bytes(tensor->memory())) continue;
    const Values& before = inputs_.at(tensor->name);
    if (const Values after = load_values(*tensor); after != before) {
      const Dim i = std::ranges::mismatch(before.codes, after.codes).in1 - before.codes.begin();
      store_values(before, *tensor);
      if (!damage)
        damage = {Fault::changed_input,
                  fmt::format("changed its input: element {} of {} was {:.9g} and is now {:.9g}", i,
                              tensor->name, before[i], after[i])};
    }
    if (!damage) damage = find_damage_between_elements(*tensor, false);
  }
  return damage;
}

bool is_poison(DType dtype, Code code, Placement placement) {
  const bool upper_half = traits(dtype).bits == 4 && code == repeated_code(dtype, placement.poison >> 4);
  return upper_half || code == repeated_code(dtype, placement.poison);
}

}  // namespace ulpbench
