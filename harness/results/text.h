// Users' text made safe for where it is going.
#pragma once

#include <string>
#include <string_view>

namespace ulpbench {

/// `text` with control characters and bytes that are not UTF-8 spelled out, for a terminal or for XML.
std::string printable(std::string_view text);

/// As "1.25 ms".
std::string duration_text(double nanoseconds);

/// One word of a POSIX shell command. A leading ~/ stays expandable if `is_path`.
std::string shell_word(std::string_view text, bool is_path = false);

}  // namespace ulpbench
