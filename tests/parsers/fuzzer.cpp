// libFuzzer's entry point, for the parser that ULPBENCH_PARSER names. scripts/fuzz-parsers runs it.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>

#include "harness/support/files.h"
#include "tests/parsers/parsers.h"

namespace ulpbench::testing {
namespace {

class Subject {
 public:
  Subject() {
    const char* name = std::getenv("ULPBENCH_PARSER");
    const auto found = std::ranges::find(all_parsers(), name != nullptr ? name : "", &Parser::name);
    if (found == all_parsers().end()) throw std::invalid_argument("ULPBENCH_PARSER names no parser");
    parser_ = *found;
    std::filesystem::create_directory(folder_);
  }
  ~Subject() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }
  Subject(const Subject&) = delete;
  Subject& operator=(const Subject&) = delete;

  void feed(std::string_view text) const { static_cast<void>(parser_.accepts(text, folder_ / "input")); }

 private:
  Parser parser_{};
  std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / ("ulpbench-fuzz-" + random_suffix());
};

}  // namespace
}  // namespace ulpbench::testing

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const ulpbench::testing::Subject subject;
  subject.feed({reinterpret_cast<const char*>(data), size});
  return 0;
}
