#include "harness/suite/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <memory>
#include <optional>

#include "reference/support/error.h"

namespace ulpbench {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<FILE, CloseFile>;

/// Such as /dev/null or a pipe, which must be written in place.
bool is_special(const fs::path& file) {
  std::error_code ignored;
  return fs::is_other(file, ignored);
}

fs::path temporary_beside(const fs::path& file) {
  return fs::weakly_canonical(fs::absolute(file)).parent_path() / fmt::format(".ulpbench-{}.tmp", getpid());
}

std::optional<fs::path> relative_inside(const fs::path& path, const fs::path& folder) {
  fs::path relative = path.lexically_relative(folder);
  if (relative.empty() || *relative.begin() == ".." || folder == folder.root_path()) return std::nullopt;
  return relative;
}

}  // namespace

std::string read_file(const fs::path& file, Dim max_bytes) {
  const File stream(std::fopen(file.c_str(), "rbe"));
  require(stream != nullptr, "cannot be read: {}", std::strerror(errno));
  const auto require_fits = [&](uintmax_t bytes) {
    require(bytes <= static_cast<uintmax_t>(max_bytes), "is longer than the limit of {} bytes", max_bytes);
  };
  if (fs::is_regular_file(file)) require_fits(fs::file_size(file));
  std::string content;
  std::array<char, 65536> piece{};
  while (std::feof(stream.get()) == 0) {
    content.append(piece.data(), std::fread(piece.data(), 1, piece.size(), stream.get()));
    require(std::ferror(stream.get()) == 0, "cannot be read: {}", std::strerror(errno));
    require_fits(content.size());
  }
  return content;
}

void require_writable(const fs::path& file) {
  within(fmt::format("cannot write {}", shown_path(file)), [&] {
    std::error_code error;
    require(file.has_filename() && !fs::is_directory(file, error), "it is a folder");
    require(access(file.c_str(), W_OK) == 0 || errno == ENOENT, "{}", std::strerror(errno));
    if (is_special(file)) return;
    fs::create_directories(fs::absolute(file).parent_path(), error);
    require(!error, "{}", error.message());
    const fs::path probe = temporary_beside(file);
    require(File(std::fopen(probe.c_str(), "wbe")) != nullptr, "{}", std::strerror(errno));
    fs::remove(probe);
  });
}

void write_atomically(const fs::path& file, std::string_view content) {
  const bool in_place = is_special(file);
  const fs::path written = in_place ? file : temporary_beside(file);
  const File stream(std::fopen(written.c_str(), "wbe"));
  const bool done = stream &&
                    std::fwrite(content.data(), 1, content.size(), stream.get()) == content.size() &&
                    std::fflush(stream.get()) == 0 &&
                    (in_place || (fsync(fileno(stream.get())) == 0 &&
                                  std::rename(written.c_str(), fs::weakly_canonical(file).c_str()) == 0));
  if (done) return;
  const int cause = errno;
  if (!in_place) unlink(written.c_str());
  throw std::system_error(cause, std::generic_category(), "cannot write " + shown_path(file));
}

std::string plain_file_name(std::string_view name) {
  constexpr size_t kLongest = 100;
  std::string result;
  for (const char c : name.substr(0, kLongest)) {
    const bool joins = !result.empty() && std::string_view("-.,=+").find(c) != std::string_view::npos;
    result += joins || std::isalnum(static_cast<unsigned char>(c)) != 0 ? c : '_';
  }
  return result;
}

std::string shown_path(const fs::path& path) {
  if (path.is_relative()) return path.string();
  std::error_code ignored;
  if (const auto relative = relative_inside(path.lexically_normal(), fs::current_path(ignored)))
    return *relative;
  const char* home = std::getenv("HOME");
  if (const auto relative = relative_inside(path.lexically_normal(), home != nullptr ? home : "")) {
    return "~" / *relative;
  }
  return path.string();
}

}  // namespace ulpbench
