#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ulpbench {

/// Makes a worker load a shared library in place of the one that the program was linked with.
class Preload {
 public:
  /// Throws InvalidInput if there is no such file.
  explicit Preload(const std::filesystem::path& library);
  ~Preload();
  Preload(const Preload&) = delete;
  Preload& operator=(const Preload&) = delete;

  /// NAME=VALUE entries for the worker.
  [[nodiscard]] std::vector<std::string> environment() const;

  /// Whether this is the file that a worker says it has loaded. The loader only warns if it cannot preload.
  [[nodiscard]] bool is(const std::string& loaded) const { return loaded == name_for_worker_; }

 private:
  int folder_;
  std::string name_for_worker_;
};

}  // namespace ulpbench
