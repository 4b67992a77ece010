#include "reference/support/error.h"

#include <algorithm>
#include <cctype>
#include <numeric>

namespace ulpbench {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

void reject_unknown(std::string_view what, std::string_view word,
                    const std::vector<std::string_view>& known) {
  constexpr size_t kLongestQuoted = 80;
  constexpr size_t kLongestList = 80;
  word = word.substr(0, kLongestQuoted);
  require(!known.empty(), "unknown {} \"{}\"; none is expected here", what, word);

  const auto distance = [&](std::string_view name) { return edit_distance(folded(word), folded(name)); };
  const std::string_view nearest = std::ranges::min(known, {}, distance);
  if (distance(nearest) <= std::max<size_t>(2, word.size() / 3) || known.size() > kLongestList) {
    reject("unknown {} \"{}\"; did you mean \"{}\"?", what, word, nearest);
  }
  reject("unknown {} \"{}\"; expected one of: {}", what, word, fmt::join(known, ", "));
}

std::string folded(std::string_view word) {
  std::string result;
  for (const char letter : word) {
    if (letter != '_') result += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return result;
}

}  // namespace ulpbench
