// What must hold of each parser, whatever it is given: it refuses the text with InvalidInput, or what it has
// read survives being written and read again. libFuzzer and the seeded tests share these.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace ulpbench::testing {

struct Parser {
  std::string_view name;  ///< Also of its folder in tests/samples.
  /// Says whether the file was accepted. Throws std::logic_error if a property does not hold.
  bool (*read)(const std::filesystem::path& file, std::string_view text);

  /// `file` is overwritten.
  [[nodiscard]] bool accepts(std::string_view text, const std::filesystem::path& file) const;
};

std::span<const Parser> all_parsers();

}  // namespace ulpbench::testing
