#include "kernels/plugin/loader.h"

#include <dlfcn.h>

#include <algorithm>
#include <sstream>

#include "kernels/plugin/c_problem.h"
#include "reference/support/error.h"

namespace ulpbench::plugin {
namespace {

std::optional<std::string> undeclared_need(const Problem& problem, uint32_t takes) {
  const std::vector<const Operand*> operands = problem.operands();
  const auto any = [&](const auto& holds) {
    return std::ranges::any_of(operands, [&](const Operand* operand) { return holds(*operand); });
  };
  const auto is_blocked = [](const Operand& each) {
    return !each.layout.blocks.empty() || each.layout.dims != each.shape;
  };
  for (const auto& [flag, needed, what] :
       {std::tuple{ULPBENCH_TAKES_TYPES, any([](const Operand& each) { return each.dtype != DType::f32; }),
                   "types other than f32"},
        {ULPBENCH_TAKES_QUANTIZATION, any([](const Operand& each) { return each.quantized(); }),
         "scales or zero points"},
        {ULPBENCH_TAKES_BLOCKS, any(is_blocked), "blocked layouts"},
        {ULPBENCH_TAKES_STRIDES,
         any([&](const Operand& each) { return !each.is_row_major() && !is_blocked(each); }),
         "layouts other than row-major"},
        {ULPBENCH_TAKES_POST_OPS, !problem.post_ops.empty(), "post-ops"},
        {ULPBENCH_TAKES_IN_PLACE, problem.in_place, "an output in place"}}) {
    if (needed && (takes & flag) == 0) return fmt::format("the plugin does not take {}", what);
  }
  return std::nullopt;
}

class PluginKernel final : public Kernel {
 public:
  PluginKernel(const Problem& problem, std::optional<Isa> cap, Arena& arena)
      : problem_(problem, cap, arena) {}
  ~PluginKernel() override {
    if (kernel_.release != nullptr) kernel_.release(kernel_.state);
  }
  PluginKernel(const PluginKernel&) = delete;
  PluginKernel& operator=(const PluginKernel&) = delete;

  /// The reason, if the problem is unsupported.
  std::optional<std::string> prepare(const ulpbench_plugin& plugin) {
    if (const char* reason = plugin.prepare(problem_.get(), &kernel_)) return reason;
    if (kernel_.run == nullptr)
      throw std::runtime_error("the plugin's prepare() returned NULL, but set no run()");
    return std::nullopt;
  }

  void run() override {
    if (const int code = kernel_.run(problem_.get(), kernel_.state); code != 0) {
      throw std::runtime_error(fmt::format("the plugin's run() returned {}", code));
    }
  }

  [[nodiscard]] std::string implementation() const override {
    return kernel_.implementation != nullptr ? kernel_.implementation : "plugin";
  }

 private:
  CProblem problem_;
  ulpbench_kernel kernel_{};
};

class PluginBackend final : public Backend {
 public:
  PluginBackend(const ulpbench_plugin& plugin, std::optional<Isa> cap) : plugin_(plugin), cap_(cap) {
    std::istringstream words(plugin.layers);
    for (std::string word; words >> word;)
      layers_.emplace_back(name_of(within("its list of layers", [&] { return find_layer(word); })));
  }

  [[nodiscard]] std::string library() const override { return plugin_.name; }
  [[nodiscard]] std::string version() const override {
    return plugin_.library_version != nullptr ? plugin_.library_version : "unknown";
  }
  [[nodiscard]] std::string isa() const override { return cap_ ? std::string(name_of(*cap_)) : "native"; }
  [[nodiscard]] std::vector<std::string> declared_layers() const override { return layers_; }

  Prepared prepare(const Problem& problem, Arena& arena) override {
    if (std::ranges::count(layers_, name_of(problem.layer)) == 0)
      return Unsupported{"the plugin lacks this layer"};
    if (const auto need = undeclared_need(problem, plugin_.takes)) return Unsupported{*need};
    auto kernel = std::make_unique<PluginKernel>(problem, cap_, arena);
    if (const auto reason = kernel->prepare(plugin_)) return Unsupported{*reason};
    return kernel;
  }

 private:
  const ulpbench_plugin& plugin_;
  std::optional<Isa> cap_;
  std::vector<std::string> layers_;
};

bool is_plain_name(std::string_view name) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-' || c == '.';
  };
  return !name.empty() && name.front() != '-' && std::ranges::all_of(name, is_plain);
}

}  // namespace

std::unique_ptr<Backend> load_backend(const std::string& file, std::optional<Isa> cap) {
  // With RTLD_NOW a function that the plugin lacks shows here, and not as a crash in some case.
  void* const library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) reject("{}", dlerror());
  const auto entry =
      reinterpret_cast<decltype(&ulpbench_plugin_entry)>(dlsym(library, "ulpbench_plugin_entry"));
  require(entry != nullptr, "it lacks the symbol ulpbench_plugin_entry");
  const ulpbench_plugin* const plugin = entry();
  require(plugin != nullptr, "its ulpbench_plugin_entry() returned NULL");
  require(plugin->version >= 1 && plugin->version <= ULPBENCH_PLUGIN_VERSION,
          "it is built for version {} of the plugin interface, but this release has version {}",
          plugin->version, ULPBENCH_PLUGIN_VERSION);
  require(plugin->name != nullptr && is_plain_name(plugin->name),
          "its name must be letters, digits, '_', '-' and '.'");
  require(plugin->layers != nullptr && plugin->prepare != nullptr, "it must set layers and prepare");
  return std::make_unique<PluginBackend>(*plugin, cap);
}

}  // namespace ulpbench::plugin
