// The verdict on outputs that were computed elsewhere, as the program's `recorded` back end gives it.
#pragma once

#include "harness/results/results.h"

namespace ulpbench::python {

/// A valid case whose data is still to come. Throws InvalidInput, also if it would not fit in memory.
Case case_without_data(const std::string& text);

/// Row-major elements of the tensor's type, each in whole bytes.
Values values_from(std::span<const std::byte> bytes, const Tensor& tensor);

/// What a kernel did that its outputs alone do not show.
struct Conduct {
  std::optional<Fault> fault;
  std::string cause;
};

class Judgement {
 public:
  /// `given` has the case's first inputs; any others are stated in it.
  Judgement(const Case& described, std::vector<Values> given, std::vector<Values> outputs,
            const std::string& library);

  [[nodiscard]] const Row& row() const { return outcome_.row; }
  void add_conduct(const Conduct& conduct);
  /// The time of one call in each sample of that many.
  void add_times(const std::vector<double>& nanoseconds, Dim calls);

  /// A results file with this one row.
  [[nodiscard]] std::string results_text(const std::string& name) const;
  /// A failure as a bundle. With `makes_folder`, in a new one that is named after it. Returns the folder.
  std::filesystem::path save(const std::filesystem::path& folder, const std::string& name, bool makes_folder);

 private:
  [[nodiscard]] Results results(const std::string& name) const;

  Case test_;
  BackendInfo backend_;
  ValuesByName inputs_;
  Outcome outcome_;
};

/// The rows of those results files as one run, in a file.
void write_results(const std::filesystem::path& file, const std::vector<std::string>& parts, bool complete,
                   double seconds);

}  // namespace ulpbench::python
