#include <random>

#include "harness/results/text.h"
#include "harness/support/files.h"
#include "tests/parsers/parsers.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

constexpr std::string_view kAwkwardNumbers[] = {
    "0",     "1",   "2", "-1", "7", "0.5", "2147483647", "2147483648", "1099511627776", "9223372036854775807",
    "1e308", "null"};

/// Mostly in a number, since a text with any other change seldom gets past the syntax.
void mutate(std::string& text, std::mt19937& random) {
  const auto below = [&](size_t end) { return random() % end; };
  const size_t at = below(text.size() + 1);
  const size_t digit = std::min(text.find_first_of("0123456789", at), text.size());
  switch (below(8)) {
    case 0: text.erase(at, 1 + below(12)); break;
    case 1: text.insert(at, text.substr(below(text.size() + 1), 1 + below(12))); break;
    case 2: text.replace(at, 1, 1, static_cast<char>(below(256))); break;
    default:
      text.replace(digit, text.find_first_not_of("0123456789.", digit) - digit,
                   kAwkwardNumbers[below(std::size(kAwkwardNumbers))]);
  }
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(mutation_test, Sandbox)

BOOST_AUTO_TEST_CASE(a_changed_sample_is_refused_or_read_soundly) {
  constexpr int kMutants = 300;
  for (const Parser& parser : all_parsers()) {
    for (const std::filesystem::path& file : std::filesystem::directory_iterator(sample(parser.name))) {
      const std::string original = read_file(file, kMaxElements);
      BOOST_TEST(parser.accepts(original, path("input")), file);
      std::mt19937 random(original.size());
      for (int i = 0; i < kMutants; ++i) {
        std::string text = original;
        for (int changes = 1 + i % 2; changes > 0; --changes) mutate(text, random);
        try {
          static_cast<void>(parser.accepts(text, path("input")));
        } catch (const std::exception& error) {
          BOOST_ERROR(error.what() << ", given " << printable(text));
        }
      }
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
