// Text as people paste it from a terminal or an issue.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ulpbench::importing {

std::string without_colours(std::string_view text);

/// benchdnn's commands in the text, each as "benchdnn ARGUMENTS" on the line where it stood. If the text
/// holds the lines that benchdnn prints for its problems, it is those instead. Nothing if it has neither.
std::optional<std::string> pasted_commands(std::string_view text);

}  // namespace ulpbench::importing
