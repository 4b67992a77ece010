// Users' text as Markdown that renders as that text and nothing else.
#pragma once

#include <string>
#include <string_view>

namespace ulpbench::markdown {

/// For running text or a table cell, on one line.
std::string text(std::string_view plain);
std::string code(std::string_view plain);
std::string block(std::string_view language, std::string_view lines);

}  // namespace ulpbench::markdown
