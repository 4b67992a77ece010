#include "harness/import/pasted.h"

#include <algorithm>
#include <sstream>

#include "harness/import/descriptor.h"

namespace ulpbench::importing {
namespace {

using Tokens = std::vector<std::string>;

/// Up to a comment, and without Markdown's backticks.
Tokens tokens_of(std::string line) {
  std::ranges::replace(line, '`', ' ');
  std::istringstream stream(line);
  Tokens tokens;
  for (std::string token; stream >> token;) {
    // A root's prompt looks like a comment.
    if (token.starts_with('#') && (token != "#" || !tokens.empty())) break;
    tokens.push_back(token);
  }
  return tokens;
}

bool names_benchdnn(std::string_view token) {
  return is_among(token.substr(token.find_last_of("/\\$#>'\"") + 1), "benchdnn benchdnn.exe");
}

bool opens_problem(std::string_view token) { return token.ends_with("__REPRO:") || token == "run:"; }

/// The arguments after the last token that `opens` them.
std::optional<Tokens> arguments_after(const Tokens& tokens, bool (*opens)(std::string_view)) {
  for (auto first = tokens.end(); first != tokens.begin() && --first != tokens.begin();) {
    if (opens(first[-1]) && (first->starts_with('-') || *first == "\\")) return Tokens(first, tokens.end());
  }
  return std::nullopt;
}

/// Without a pipe, a redirection or a further command.
std::string own_arguments(const Tokens& tokens) {
  std::string text;
  for (const std::string& token : tokens) {
    if (token.find_first_of("|&;<>") == 0 || token.starts_with("2>") || token.starts_with("1>")) break;
    text += " " + token.substr(0, token.find_last_not_of(';') + 1);
    if (token.ends_with(';')) break;
  }
  return text;
}

/// For a line that an editor or a mail program has wrapped.
bool looks_like_arguments(const Tokens& tokens) {
  return !tokens.empty() && (tokens[0].starts_with("--") ? tokens[0].find_first_not_of('-') == 2
                                                         : looks_like_problem(tokens[0]));
}

std::optional<std::string> commands_after(const std::vector<std::string>& lines,
                                          bool (*opens)(std::string_view)) {
  std::string text;
  bool is_found = false;
  bool goes_on = false;
  for (const std::string& line : lines) {
    const Tokens tokens = tokens_of(line);
    const bool is_comment =
        !tokens.empty() && tokens[0] == "#" && (tokens.size() < 2 || !tokens[1].ends_with("/benchdnn"));
    if (const auto arguments = is_comment ? std::nullopt : arguments_after(tokens, opens)) {
      text += "benchdnn" + own_arguments(*arguments);
      is_found = true;
    } else if (goes_on || (is_found && looks_like_arguments(tokens))) {
      text += own_arguments(tokens);
    }
    goes_on = text.ends_with('\\');
    text += '\n';
  }
  return is_found ? std::optional(text) : std::nullopt;
}

}  // namespace

std::string without_colours(std::string_view text) {
  constexpr std::string_view kEscape = "\x1b[";
  std::string plain;
  for (size_t at = text.find(kEscape); at != std::string_view::npos; at = text.find(kEscape)) {
    plain += text.substr(0, at);
    text.remove_prefix(std::min(text.find_first_not_of("0123456789;", at + kEscape.size()), text.size() - 1) +
                       1);
  }
  return plain.append(text);
}

std::optional<std::string> pasted_commands(std::string_view text) {
  const std::vector<std::string> lines = split(text, '\n');
  const auto problems = commands_after(lines, opens_problem);
  return problems ? problems : commands_after(lines, names_benchdnn);
}

}  // namespace ulpbench::importing
