// benchdnn's command lines and batch files.
#pragma once

#include <filesystem>

#include "harness/import/collection.h"

namespace ulpbench::importing {

constexpr Dim kLongestBatch = Dim{64} << 20;

/// Whether the text starts as a command line or a batch file does.
bool looks_like_benchdnn(std::string_view text);

/// `file` is where the text came from, if anywhere. `driver` may be empty, as in a batch file that names its
/// own.
/// Returns the batch files that it has read besides.
std::vector<std::filesystem::path> read_benchdnn(std::string_view text, const std::filesystem::path& file,
                                                 const std::string& driver, Collection& collection);

}  // namespace ulpbench::importing
