#include "harness/import/pasted.h"

#include <algorithm>
#include <span>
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
  token = token.substr(0, token.find_last_not_of("'\"") + 1);
  return is_among(token.substr(token.find_last_of("/\\$#>'\"") + 1), "benchdnn benchdnn.exe");
}

bool opens_problem(std::string_view token) { return token.ends_with("__REPRO:") || token == "run:"; }

/// Without a pipe, a redirection or a further command.
std::string own_arguments(std::span<const std::string> tokens) {
  std::string text;
  for (const std::string& token : tokens) {
    if (token.starts_with("2>") || token.starts_with("1>")) break;
    const bool is_text = token.starts_with("--match") || token.find_first_of("'\"") != std::string::npos;
    const size_t end = is_text ? token.find(';', token.size() - 1) : token.find_first_of("|&;<>");
    text += " " + token.substr(0, end);
    if (end != std::string::npos) break;
  }
  return text;
}

/// Each command of a line, whose arguments follow a token that `opens` them.
std::string commands_in(const Tokens& tokens, bool (*opens)(std::string_view)) {
  std::string text;
  for (size_t i = 1; i < tokens.size(); ++i) {
    if (opens(tokens[i - 1]) && (tokens[i].starts_with('-') || tokens[i] == "\\"))
      text += " benchdnn" + own_arguments(std::span(tokens).subspan(i));
  }
  return text;
}

/// As a batch file's lines do, or the rest of a command that an editor has wrapped.
bool looks_like_arguments(const Tokens& tokens) {
  if (tokens.empty()) return false;
  if (tokens.size() == 1 && tokens[0].find_first_not_of("0123456789") == std::string::npos) return true;
  return tokens[0].starts_with("--") ? tokens[0].find_first_not_of('-') == 2 : looks_like_problem(tokens[0]);
}

/// Whether some line has arguments of its own, so that # begins a comment and is no prompt.
bool is_batch(const std::vector<Tokens>& lines) {
  for (size_t i = 0; i < lines.size(); ++i) {
    const bool goes_on = i > 0 && !lines[i - 1].empty() && lines[i - 1].back().ends_with('\\');
    if (!goes_on && looks_like_arguments(lines[i])) return true;
  }
  return false;
}

std::optional<std::string> commands_after(const std::vector<Tokens>& lines, bool (*opens)(std::string_view)) {
  const bool has_comments = is_batch(lines);
  std::string text;
  bool is_found = false;
  bool goes_on = false;
  for (const Tokens& tokens : lines) {
    const bool is_comment = has_comments && !tokens.empty() && tokens[0] == "#";
    if (const std::string commands = is_comment ? "" : commands_in(tokens, opens); !commands.empty()) {
      text += commands;
      is_found = true;
    } else if (!tokens.empty() && (goes_on || (is_found && looks_like_arguments(tokens)))) {
      // A shell prompts for the rest of a command with >.
      text += own_arguments(std::span(tokens).subspan(tokens[0] == ">" ? 1 : 0));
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
  std::vector<Tokens> lines;
  for (const std::string& line : split(text, '\n')) lines.push_back(tokens_of(line));
  const auto problems = commands_after(lines, opens_problem);
  return problems ? problems : commands_after(lines, names_benchdnn);
}

}  // namespace ulpbench::importing
