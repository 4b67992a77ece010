#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "reference/tensor/shape.h"

namespace ulpbench {

/// Whether it is written in place and never replaced: a device, a pipe, or a file that the shell appends to.
bool is_stream(const std::filesystem::path& file);

/// Throws InvalidInput if the file cannot be read or is longer than `max_bytes`.
std::string read_file(const std::filesystem::path& file, Dim max_bytes);

/// Creates the file's folder. Throws InvalidInput, and changes no file, if write_atomically could not
/// succeed.
void require_writable(const std::filesystem::path& file);

/// Files that belong together. Each is written beside its place, and none is replaced before all are whole,
/// so that a full disk costs no earlier file. Its methods throw std::system_error.
class FileSet {
 public:
  FileSet() = default;
  ~FileSet();
  FileSet(const FileSet&) = delete;
  FileSet& operator=(const FileSet&) = delete;

  void add(const std::filesystem::path& file, std::string_view content);
  [[nodiscard]] std::vector<std::filesystem::path> paths() const;
  /// Moves them into place, in the order in which they were added.
  void commit();

 private:
  struct Staged {
    std::filesystem::path file;
    std::filesystem::path temporary;  ///< Empty once the file is in place.
  };

  std::vector<Staged> staged_;
};

/// A set of one file.
void write_atomically(const std::filesystem::path& file, std::string_view content);

/// For a name that no other run takes. Process numbers would not do, as containers repeat them.
std::string random_suffix();

/// A name that any file system takes, and that no shell reads as anything else.
std::string plain_file_name(std::string_view name);

/// A path for messages and results: relative if it is in the working folder, and with ~ for the home folder,
/// so that it names no user.
std::string shown_path(const std::filesystem::path& path);

}  // namespace ulpbench
