#include "harness/results/text.h"

#include <algorithm>

#include "harness/support/json_node.h"

namespace ulpbench {

std::string printable(std::string_view text) {
  const std::string valid = valid_utf8(text);
  std::string result;
  for (size_t i = 0; i < valid.size(); ++i) {
    const auto byte = static_cast<unsigned char>(valid[i]);
    const std::string_view rest = std::string_view(valid).substr(i);
    if (rest.starts_with("\uFFFE") || rest.starts_with("\uFFFF")) {  // XML forbids these two.
      result += "\uFFFD";
      i += 2;
    } else {
      result += byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, valid[i]);
    }
  }
  return result;
}

std::string duration_text(double nanoseconds) {
  const char* unit = "ns";
  for (const char* larger : {"us", "ms", "s"}) {
    if (nanoseconds < 999.5) break;
    nanoseconds /= 1000;
    unit = larger;
  }
  return fmt::format("{:.3g} {}", nanoseconds, unit);
}

std::string shell_word(std::string_view text, bool is_path) {
  if (is_path && text.starts_with("~/")) return "~/" + shell_word(text.substr(2));
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("_-+=.,/:").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace ulpbench
