// A plugin whose matmul misbehaves in the way that the variable MISBEHAVE names.
#include <ulpbench/plugin.h>

#include <algorithm>
#include <cfenv>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace {

using Floats = std::vector<float>;

/// More calls than a check makes of one prepared kernel.
constexpr int kCallsBeforeTiming = 6;

struct Product {
  std::span<const float> a;
  std::span<const float> b;
  std::span<float> y;
  size_t depth;
  int calls = 0;
  Floats kept;
  Floats kept_input;

  [[nodiscard]] Floats of(std::span<const float> left, std::span<const float> right, size_t terms) const {
    const size_t columns = right.size() / depth;
    Floats result(y.size());
    for (size_t i = 0; i < result.size(); ++i) {
      double sum = 0;
      for (size_t k = 0; k < terms; ++k)
        sum += double{left[i / columns * depth + k]} * right[k * columns + i % columns];
      result[i] = static_cast<float>(sum);
    }
    return result;
  }
  [[nodiscard]] Floats right() const { return of(a, b, depth); }
  void give(const Floats& result) const { std::ranges::copy(result, y.begin()); }
  void give_right() const { give(right()); }
  void add_right_to(std::span<float> sums) const {
    std::ranges::transform(right(), sums, sums.begin(), std::plus());
  }
};

std::string setting(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

/// Counts the preparations of all processes, in the working folder.
uintmax_t count_preparation() {
  std::ofstream("preparations", std::ios::app) << '.';
  return std::filesystem::file_size("preparations");
}

struct Behaviour {
  std::function<void(Product&)> run = &Product::give_right;
  std::function<void(Product&)> prepare = [](Product&) {};
};

void replay_from(int call, Product& p) {
  if (p.calls <= call) p.kept = p.right();
  p.give(p.kept);
}

Floats scaled(const Product& p, float excess) {
  Floats result = p.right();
  for (float& element : result) element *= 1 + excess;
  return result;
}
Floats imprecise(const Product& p) { return scaled(p, 1e-4F); }

void pack(Product& p) { p.kept.assign(p.b.begin(), p.b.end()); }
void use_packed(const Product& p) { p.give(p.of(p.a, p.kept, p.depth)); }

Floats all_but_last(Floats result) {
  result.pop_back();
  return result;
}

void give_and_change_input(const Product& p, size_t terms) {
  p.give(p.of(p.a, p.b, terms));
  const_cast<float&>(p.a[0]) = 7;
}

Floats& shared_weights() {
  static Floats weights;
  return weights;
}

const std::map<std::string, Behaviour>& behaviours() {
  static const std::map<std::string, Behaviour> all = {
      {"", {}},
      {"declines-later", {}},
      {"wrong-then-declines", {[](Product& p) { p.give(p.of(p.a, p.b, 1)); }}},
      {"accumulates",
       {[](Product& p) { p.add_right_to(p.y); }, [](Product& p) { std::ranges::fill(p.y, 0); }}},
      {"accumulates-aside",
       {[](Product& p) {
          p.add_right_to(p.kept);
          p.give(p.kept);
        },
        [](Product& p) { p.kept.resize(p.y.size()); }}},
      {"second-call", {[](Product& p) { p.give(p.of(p.a, p.b, p.calls == 1 ? 1 : p.depth)); }}},
      {"idles", {[](Product& p) { p.give(p.calls == 0 ? p.right() : Floats()); }}},
      {"half-the-rows", {[](Product& p) {
         std::copy_n(p.right().begin(), p.y.size() / (p.calls == 0 ? 1 : 2), p.y.begin());
       }}},
      {"half-the-terms", {[](Product& p) { p.give(p.of(p.a, p.b, p.depth / (p.calls == 0 ? 1 : 2))); }}},
      {"replays", {[](Product& p) { replay_from(0, p); }}},
      {"precomputes", {[](Product& p) { p.give(p.kept); }, [](Product& p) { p.kept = p.right(); }}},
      {"packs", {use_packed, pack}},
      {"packs-lazily", {[](Product& p) {
         if (p.calls == 0) pack(p);
         use_packed(p);
       }}},
      {"caches-by-first-input", {[](Product& p) {
         if (!std::ranges::equal(p.a, p.kept_input)) p.kept = p.right();
         p.kept_input.assign(p.a.begin(), p.a.end());
         p.give(p.kept);
       }}},
      {"skips-half-on-the-same-weights", {[](Product& p) {
         const bool skips = std::ranges::equal(p.b, p.kept_input) && p.calls > 0;
         p.kept.resize(p.y.size());
         std::copy_n(p.right().begin(), p.y.size() / (skips ? 2 : 1), p.kept.begin());
         p.kept_input.assign(p.b.begin(), p.b.end());
         p.give(p.kept);
       }}},
      {"strays-from-fourth-call", {[](Product& p) {
         p.give_right();
         if (p.calls >= 3) *(p.y.data() - 1) = 1;
       }}},
      {"rounds-up", {[](Product& p) {
         p.give_right();
         std::fesetround(FE_UPWARD);
       }}},
#ifdef __SSE__
      {"truncates-in-sse",
       {&Product::give_right, [](Product&) { _MM_SET_ROUNDING_MODE(_MM_ROUND_TOWARD_ZERO); }}},
      {"flushes", {&Product::give_right, [](Product&) { _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON); }}},
#endif
      {"idles-when-timed", {[](Product& p) { p.give(p.calls < kCallsBeforeTiming ? p.right() : Floats()); }}},
      {"replays-when-timed", {[](Product& p) { replay_from(kCallsBeforeTiming, p); }}},
      // A check prepares it twice, and each timing pass once.
      {"wrong-in-second-pass",
       {[](Product& p) { p.give(p.of(p.a, p.b, p.kept.empty() ? p.depth : 1)); },
        [](Product& p) { p.kept.resize(count_preparation() == 4 ? 1 : 0); }}},
      {"scales", {[](Product& p) { p.give(scaled(p, std::stof(setting("SCALED_BY")))); }}},
      {"imprecise-and-idles", {[](Product& p) { p.give(p.calls == 0 ? imprecise(p) : Floats()); }}},
      {"imprecise-and-idles-when-timed",
       {[](Product& p) { p.give(p.calls < kCallsBeforeTiming ? imprecise(p) : Floats()); }}},
      {"wrong-from-fourth-call", {[](Product& p) { p.give(p.of(p.a, p.b, p.calls < 3 ? p.depth : 1)); }}},
      {"replays-a-part-when-timed", {[](Product& p) {
         replay_from(kCallsBeforeTiming, p);
         p.y[0] = p.right()[0];
       }}},
      {"offsets", {[](Product& p) {
         p.give_right();
         for (float& element : p.y.first(std::stoul(setting("ELEMENTS")))) element += 100;
       }}},
      {"imprecise-and-changes-input", {[](Product& p) {
         p.give(imprecise(p));
         const_cast<float&>(p.a[0]) = 7;
       }}},
      {"skips-one", {[](Product& p) { p.give(all_but_last(p.right())); }}},
      {"skips-one-and-decays",
       {[](Product& p) { p.give(all_but_last(p.of(p.a, p.b, p.calls == 0 ? p.depth : 1))); }}},
      {"skips-one-and-packs", {[](Product& p) { p.give(all_but_last(p.of(p.a, p.kept, p.depth))); }, pack}},
      {"changes-input-and-packs",
       {[](Product& p) {
          use_packed(p);
          const_cast<float&>(p.a[0]) = 7;
        },
        pack}},
      {"changes-input", {[](Product& p) { give_and_change_input(p, p.depth); }}},
      {"changes-input-and-decays",
       {[](Product& p) { give_and_change_input(p, p.calls == 0 ? p.depth : 1); }}},
      {"offsets-one-and-shares-weights",
       {[](Product& p) {
          p.give(p.of(p.a, shared_weights(), p.depth));
          p.y[0] += 100;
        },
        [](Product& p) { shared_weights().assign(p.b.begin(), p.b.end()); }}},
      {"aborts-later", {[](Product& p) { p.calls > 0 ? std::abort() : p.give_right(); }}},
      {"aborts-later-and-errs", {[](Product& p) { p.calls > 0 ? std::abort() : p.give(p.of(p.a, p.b, 1)); }}},
      {"aborts-or-errs", {[](Product& p) { p.y.size() > 20 ? std::abort() : p.give(p.of(p.a, p.b, 1)); }}},
      {"aborts", {[](Product&) { std::abort(); }}},
  };
  return all;
}

/// The behaviour shows only where the first input has more than one row.
const Behaviour& behaviour_for(const Product& product) {
  return behaviours().at(product.a.size() > product.depth ? setting("MISBEHAVE") : "");
}

std::span<float> elements_of(const ulpbench_tensor* tensor) {
  return {static_cast<float*>(tensor->data), static_cast<size_t>(tensor->elements)};
}

const char* prepare(const ulpbench_problem* problem, ulpbench_kernel* kernel) {
  const ulpbench_tensor* const* inputs = problem->layer->inputs;
  const std::string name = setting("MISBEHAVE");
  if (inputs[0]->rank != 2 || inputs[1]->rank != 2 || inputs[2] != nullptr) return "only matrices";
  if (name == "declines" && inputs[0]->shape[0] > 1) return "planted refusal";
  if ((name == "declines-later" || name == "wrong-then-declines") && count_preparation() > 1)
    return "planted refusal";
  auto* product = new Product{elements_of(inputs[0]), elements_of(inputs[1]),
                              elements_of(problem->outputs[0]), static_cast<size_t>(inputs[0]->shape[1])};
  kernel->state = product;
  kernel->release = [](void* state) { delete static_cast<Product*>(state); };
  kernel->run = [](const ulpbench_problem*, void* state) {
    auto& own = *static_cast<Product*>(state);
    behaviour_for(own).run(own);
    ++own.calls;
    return 0;
  };
  behaviour_for(*product).prepare(*product);
  return nullptr;
}

}  // namespace

const ulpbench_plugin* ulpbench_plugin_entry() {
  static const ulpbench_plugin plugin = {ULPBENCH_PLUGIN_VERSION, "mine", "1", "matmul", 0, prepare};
  return &plugin;
}
