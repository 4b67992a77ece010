// A plugin with the backward pass of div, which misbehaves in the way that the variable MISBEHAVE names.
#include <ulpbench/plugin.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

namespace {

bool misbehaves(std::string_view way) {
  const char* stated = std::getenv("MISBEHAVE");
  return stated != nullptr && stated == way;
}

/// Empty for a gradient that is not wanted.
std::span<float> floats_of(const ulpbench_tensor* tensor) {
  if (tensor == nullptr) return {};
  return {static_cast<float*>(tensor->data), static_cast<size_t>(tensor->elements)};
}

struct Division {
  std::span<float> a;
  std::span<float> b;
  std::span<float> dy;
  std::span<float> da;
  std::span<float> db;
  std::vector<float> quotient;
  std::vector<float> early_dy;

  void save_quotient() {
    quotient.resize(a.size());
    std::ranges::transform(a, b, quotient.begin(), [](float top, float bottom) { return top / bottom; });
  }
  void give_gradients(std::span<const float> given) const {
    const size_t signed_right = misbehaves("loses-sign-from-fifth") ? 4 : db.size();
    for (size_t i = 0; i < da.size(); ++i) da[i] = given[i] / b[i];
    for (size_t i = 0; i < db.size(); ++i)
      db[i] = (i < signed_right ? -given[i] : given[i]) * quotient[i] / b[i];
  }
};

int forward(const ulpbench_problem* /*problem*/, void* state) {
  auto& division = *static_cast<Division*>(state);
  if (!misbehaves("saves-in-prepare")) division.save_quotient();
  if (misbehaves("works-in-forward")) division.give_gradients(division.dy);
  if (misbehaves("copies-in-forward")) division.early_dy.assign(division.dy.begin(), division.dy.end());
  if (misbehaves("slow-forward")) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  if (misbehaves("forward-changes-input")) division.a[0] = 7;
  if (misbehaves("forward-strays")) *(division.da.data() - 1) = 7;
  if (misbehaves("forward-aborts")) std::abort();
  return misbehaves("forward-fails") ? 3 : 0;
}

int run(const ulpbench_problem* /*problem*/, void* state) {
  auto& division = *static_cast<Division*>(state);
  if (!misbehaves("works-in-forward"))
    division.give_gradients(misbehaves("copies-in-forward") ? division.early_dy : division.dy);
  return 0;
}

const char* prepare(const ulpbench_problem* problem, ulpbench_kernel* kernel) {
  const ulpbench_tensor* const* inputs = problem->layer->inputs;
  if (!std::ranges::equal(std::span(inputs[0]->shape, inputs[0]->rank),
                          std::span(inputs[1]->shape, inputs[1]->rank)))
    return "no broadcasts";
  auto* division =
      new Division{floats_of(inputs[0]), floats_of(inputs[1]), floats_of(problem->output_gradients[0]),
                   floats_of(problem->outputs[0]), floats_of(problem->outputs[1])};
  if (misbehaves("saves-in-prepare")) division->save_quotient();
  *kernel = {.run = run,
             .state = division,
             .release = [](void* state) { delete static_cast<Division*>(state); },
             .forward = forward};
  return nullptr;
}

}  // namespace

const ulpbench_plugin* ulpbench_plugin_entry() {
  static const ulpbench_plugin plugin = {
      misbehaves("first-version") ? 1U : ULPBENCH_PLUGIN_VERSION, "mine", "1", "div_backward", 0, prepare};
  return &plugin;
}
