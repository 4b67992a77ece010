#include "harness/results/markdown.h"

#include <fmt/format.h>

#include "harness/results/text.h"

namespace ulpbench::markdown {
namespace {

/// More backticks than stand together anywhere in the text.
std::string fence_for(std::string_view content, size_t least) {
  std::string fence(least, '`');
  while (content.find(fence) != std::string_view::npos) fence += '`';
  return fence;
}

}  // namespace

std::string text(std::string_view plain) {
  std::string escaped;
  for (const char c : printable(plain)) {
    if (std::string_view("\\`*_[]<>&|~#$@!").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string code(std::string_view plain) {
  const std::string content = printable(plain);
  const std::string fence = fence_for(content, 1);
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", content);
}

std::string block(std::string_view language, std::string_view lines) {
  return fmt::format("{0}{1}\n{2}{3}{0}\n", fence_for(lines, 3), language, lines,
                     lines.ends_with('\n') ? "" : "\n");
}

}  // namespace ulpbench::markdown
