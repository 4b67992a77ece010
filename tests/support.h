#pragma once

#include <boost/test/unit_test.hpp>
#include <filesystem>
#include <functional>

#include "harness/suite/case.h"
#include "harness/support/json_node.h"

namespace ulpbench::testing {

Case parse_case(std::string_view json);

naive::Arrays reference_of(std::string_view json, naive::Bound bound = naive::Bound::typical);

/// The verdict on a case with one output, where `kernel` computes that output from the case's inputs.
using TestKernel = std::function<std::vector<double>(const ValuesByName&)>;
Verdict verdict_on(std::string_view json, const TestKernel& kernel);
Verdict verdict_on(std::string_view json, const std::vector<double>& output);

/// The message of the InvalidInput that `action` throws, or "(accepted)".
std::string rejection_of(const std::function<void()>& action);

boost::test_tools::predicate_result contains(std::string_view text, std::string_view part);

/// A file or folder under tests/samples.
std::filesystem::path sample(std::string_view name);

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

/// A temporary folder in which to run the programs.
class Sandbox {
 public:
  Sandbox();
  ~Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;

  [[nodiscard]] std::filesystem::path path(std::string_view name) const { return folder_ / name; }
  void write(std::string_view name, std::string_view content) const;
  [[nodiscard]] std::string read(std::string_view name) const;
  [[nodiscard]] Document json(std::string_view name) const { return Document(read(name)); }

  /// A text field of a row in a results file.
  [[nodiscard]] std::string result(std::string_view name, size_t row, std::string_view key) const {
    return json(name).root().at("results").item(row).at(key).text();
  }

  /// Runs a shell command there, with ulpbench, ulpbench_faulty and ulpbench_judge on PATH.
  [[nodiscard]] Outcome shell(const std::string& command) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace ulpbench::testing
