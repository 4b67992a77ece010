#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "reference/tensor/shape.h"

namespace ulpbench {

/// Throws InvalidInput if the file cannot be read or is longer than `max_bytes`.
std::string read_file(const std::filesystem::path& file, Dim max_bytes);

/// Creates the file's folder. Throws InvalidInput, and changes no file, if write_atomically could not
/// succeed.
void require_writable(const std::filesystem::path& file);

/// Readers see the old file or the new one, never a part. Throws std::system_error.
void write_atomically(const std::filesystem::path& file, std::string_view content);

/// A name that any file system takes, and that no shell reads as anything else.
std::string plain_file_name(std::string_view name);

/// A path for messages and results: relative if it is in the working folder, and with ~ for the home folder,
/// so that it names no user.
std::string shown_path(const std::filesystem::path& path);

}  // namespace ulpbench
