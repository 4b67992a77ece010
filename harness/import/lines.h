#pragma once

#include <cstdio>
#include <functional>
#include <string>
#include <string_view>

namespace ulpbench::importing {

/// A file, or standard input for "-", line by line in bounded memory.
class Lines {
 public:
  /// Throws InvalidInput.
  explicit Lines(const std::string& source);
  ~Lines();
  Lines(const Lines&) = delete;
  Lines& operator=(const Lines&) = delete;

  /// Up to the first MiB, without consuming it.
  [[nodiscard]] std::string_view head() const { return buffer_; }

  /// Calls `take(line, number)`, without the line's ending. A line of over a MiB comes in pieces.
  void for_each(const std::function<void(std::string_view, size_t)>& take);

 private:
  bool refill();

  std::FILE* file_;
  std::string buffer_;
};

}  // namespace ulpbench::importing
