// What a bundle says of the run that it was saved from.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "reference/judge/status.h"

namespace ulpbench {

constexpr std::string_view kBundleCase = "case.json";
/// A results file with the one row.
constexpr std::string_view kBundleFailure = "failure.json";

struct Origin {
  std::string cpu;
  std::string architecture;
  std::string program_version;
  std::string backend;
  std::string library_version;
  std::string isa;
  int threads = 0;
  std::string implementation;
  Status status = Status::fail;
  Fault fault = Fault::wrong_value;
  std::string message;
};

/// Nothing unless the file is a bundle's case. Throws InvalidInput.
std::optional<Origin> read_origin(const std::filesystem::path& case_file);

}  // namespace ulpbench
