// A failure as a folder that replays anywhere. docs/reproducing.md lists its files.
#pragma once

#include "harness/results/results.h"
#include "harness/support/files.h"

namespace ulpbench {

/// Those that are named as a bundle's or a dump's are.
std::vector<std::filesystem::path> bundle_files_in(const std::filesystem::path& folder);

/// Adds the inputs, the expected outputs and the tolerances as .npy.
void add_arrays(const std::filesystem::path& folder, Trial& trial, FileSet& files);

/// Throws InvalidInput if a bundle cannot be written there, or would replace files that are no bundle's.
void require_bundle_folder(const std::filesystem::path& folder);

/// `run` describes the run, and `transcript` is the back end's, if it gives one. An earlier bundle in the
/// folder is replaced.
void write_bundle(const std::filesystem::path& folder, const std::string& case_name, Trial& trial,
                  const Outcome& failure, const std::optional<Transcript>& transcript, const Results& run);

/// Writes a bundle into a new folder under `parent` that is named after `name`, and returns that folder.
std::filesystem::path add_bundle(const std::filesystem::path& parent, const std::string& name, Trial& trial,
                                 const Outcome& failure, const std::optional<Transcript>& transcript,
                                 const Results& run);

}  // namespace ulpbench
