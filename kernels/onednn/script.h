// The binding's calls to oneDNN, written down as C++ while it makes them. A standalone reproducer therefore
// makes the very same calls, whatever the layer.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <span>

#include "kernels/onednn/memory.h"
#include "reference/layers/problem.h"

namespace ulpbench::onednn {

/// By DNNL_ARG_ number.
using Arguments = std::map<int, Memory>;

class Script {
 public:
  explicit Script(const Problem& problem);

  /// What the statements rely on, for the top of the file.
  static std::string_view declarations();
  /// Once every primitive has been added.
  [[nodiscard]] std::string statements() const;

  /// Adds `object.method(arguments...);`.
  template <class... Args>
  void call(std::string_view object, std::string_view method, const Args&... arguments) {
    const std::string spelled = spell_all(arguments...);
    lines_ += fmt::format("  {}.{}({});\n", object, method, spelled);
  }

  /// Declares a default-constructed variable, and returns its name.
  std::string declare(std::string_view type, std::string_view stem);
  void add_scratch(std::span<const std::byte> bytes);
  void add_run(const std::string& descriptor, const Arguments& inputs, const Arguments& outputs);

  template <class... Args>
  std::string spell_all(const Args&... arguments) {
    return fmt::format("{}", fmt::join(std::vector<std::string>{spell(arguments)...}, ", "));
  }

  /// Text that is C++ already.
  struct Verbatim {
    std::string code;
  };
  static Verbatim argument(int number);
  static std::string name_of(const std::type_info& type);

 private:
  struct Buffer {
    std::string name;
    std::span<const std::byte> scratch;
    bool written = false;
  };

  std::string spell(const Desc& desc);
  std::string spell(const std::vector<Desc>& descs);
  static std::string spell(const Verbatim& verbatim) { return verbatim.code; }
  static std::string spell(bool value) { return value ? "true" : "false"; }
  static std::string spell(int value) { return std::to_string(value); }
  static std::string spell(Dim value) { return std::to_string(value); }
  static std::string spell(float value);
  static std::string spell(const Dims& dims);
  static std::string spell(const std::vector<float>& values);
  static std::string spell(Type type);
  static std::string spell(dnnl::algorithm algorithm);
  static std::string spell(dnnl::prop_kind kind);
  static std::string spell(dnnl::fpmath_mode mode);
  static std::string spell(dnnl::rnn_direction direction);
  static std::string spell(dnnl::rnn_flags /*none*/) { return "dnnl::rnn_flags::undef"; }
  static std::string spell(dnnl::normalization_flags flags);
  std::string spell_arguments(const Arguments& arguments, bool are_written);

  std::map<const std::byte*, Buffer> buffers_;
  std::map<std::string, std::string> desc_names_;
  std::map<std::string, int, std::less<>> declared_;
  std::string lines_;
};

}  // namespace ulpbench::onednn
