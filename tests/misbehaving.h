#pragma once

#include "tests/support.h"

namespace ulpbench::testing {

/// A folder with the plugin of tests/faulty as p.so, and with s.json. The plugin is always sound on the
/// second of its two cases.
struct Misbehaving : Sandbox {
  Misbehaving() {
    std::filesystem::copy_file(ULPBENCH_FAULTY_PLUGIN, path("p.so"));
    write("s.json", R"({"defaults": {"layer": "matmul"}, "cases": [
      {"name": "planted", "tags": ["big"], "inputs": [{"shape": [4, 8]}, {"shape": [8, 5]}]},
      {"name": "after", "inputs": [{"shape": [1, 8]}, {"shape": [8, 5]}]}]})");
  }

  /// `behaviour` may be followed by more variables.
  [[nodiscard]] Outcome with(std::string_view behaviour, std::string_view command) const {
    return shell(fmt::format("rm -f preparations; MISBEHAVE={} ulpbench {}", behaviour, command));
  }
  /// Checks the plugin alone, into r.json.
  [[nodiscard]] Outcome check(std::string_view behaviour, std::string_view options = "",
                              std::string_view suites = "s.json") const {
    return with(behaviour, fmt::format("run {} --plugin p.so --backend plugin --no-timing --json r.json {}",
                                       suites, options));
  }
};

}  // namespace ulpbench::testing
