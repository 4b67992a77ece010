#include "tests/support.h"

#include <sys/wait.h>

#include "harness/results/text.h"
#include "harness/suite/case_reader.h"
#include "harness/support/files.h"
#include "reference/naive/reference.h"

namespace ulpbench::testing {

namespace fs = std::filesystem;

Case parse_case(std::string_view json) { return read_case(Document(json).root(), {}); }

naive::Arrays reference_of(std::string_view json, naive::Bound bound) {
  const Case test = parse_case(json);
  return naive::compute_reference(test.problem(), test.input_values(0), {bound});
}

Verdict verdict_on(std::string_view json, const TestKernel& kernel) {
  const Case test = parse_case(json);
  const ValuesByName inputs = test.input_values(0);
  Values output{test.problem().output().dtype};
  for (const double value : kernel(inputs)) output.codes.push_back(encode(output.dtype, value));
  BOOST_REQUIRE_EQUAL(output.size(), element_count(test.problem().output().shape));
  return test.judge(inputs).judge({output});
}

Verdict verdict_on(std::string_view json, const std::vector<double>& output) {
  return verdict_on(json, TestKernel([&](const ValuesByName&) { return output; }));
}

std::string rejection_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const InvalidInput& error) {
    return error.what();
  }
  return "(accepted)";
}

boost::test_tools::predicate_result contains(std::string_view text, std::string_view part) {
  boost::test_tools::predicate_result result(text.find(part) != std::string_view::npos);
  result.message() << "wanted <" << part << "> in <" << text << ">";
  return result;
}

fs::path sample(std::string_view name) { return fs::path(ULPBENCH_TESTS) / "samples" / name; }

Sandbox::Sandbox() {
  std::string pattern = fs::temp_directory_path() / "ulpbench-test-XXXXXX";
  BOOST_REQUIRE(mkdtemp(pattern.data()) != nullptr);
  folder_ = pattern;
}

Sandbox::~Sandbox() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void Sandbox::write(std::string_view name, std::string_view content) const {
  fs::create_directories(path(name).parent_path());
  write_atomically(path(name), content);
}

std::string Sandbox::read(std::string_view name) const { return read_file(path(name), kMaxElements); }

Outcome Sandbox::shell(const std::string& command) const {
  const std::string programs = fs::read_symlink("/proc/self/exe").parent_path();
  const std::string line =
      fmt::format("cd {} && PATH={}:\"$PATH\" bash -c {} >.out 2>.err", shell_word(folder_.string()),
                  shell_word(programs), shell_word(command));
  const int status =
      std::system(line.c_str());  // NOLINT(bugprone-command-processor): the shell is the point.
  return {WEXITSTATUS(status), read(".out"), read(".err")};
}

}  // namespace ulpbench::testing
