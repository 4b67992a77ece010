#include "harness/support/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <memory>
#include <optional>
#include <random>

#include "reference/support/error.h"

namespace ulpbench {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<FILE, CloseFile>;

/// A descriptor that the shell has opened on this file, and whose content a new file must not replace: as in
/// `--json /dev/stdout >> log`.
std::optional<int> inherited_descriptor(const fs::path& file) {
  struct stat wanted{};
  if (stat(file.c_str(), &wanted) != 0 || !S_ISREG(wanted.st_mode)) return std::nullopt;
  std::error_code ignored;
  for (const fs::path& entry : fs::directory_iterator("/proc/self/fd", ignored)) {
    const int descriptor = std::stoi(entry.filename());
    const int flags = fcntl(descriptor, F_GETFL);
    struct stat found{};
    if (fcntl(descriptor, F_GETFD) == 0 && (flags & O_ACCMODE) != O_RDONLY &&
        fstat(descriptor, &found) == 0 && found.st_dev == wanted.st_dev && found.st_ino == wanted.st_ino &&
        ((flags & O_APPEND) != 0 || fs::is_symlink(file, ignored)))
      return descriptor;
  }
  return std::nullopt;
}

fs::path temporary_beside(const fs::path& file) {
  return fs::weakly_canonical(fs::absolute(file)).parent_path() / (".ulpbench-" + random_suffix() + ".tmp");
}

void require_written(bool done, const fs::path& file) {
  const int cause = errno;
  if (!done) throw std::system_error(cause, std::generic_category(), "cannot write " + shown_path(file));
}

std::optional<fs::path> relative_inside(const fs::path& path, const fs::path& folder) {
  fs::path relative = path.lexically_relative(folder);
  if (relative.empty() || *relative.begin() == ".." || folder == folder.root_path()) return std::nullopt;
  return relative;
}

}  // namespace

bool is_stream(const fs::path& file) {
  std::error_code ignored;
  return fs::is_other(file, ignored) || inherited_descriptor(file);
}

std::string read_file(const fs::path& file, Dim max_bytes) {
  const File stream(std::fopen(file.c_str(), "rbe"));
  require(stream != nullptr, "cannot be read: {}", std::strerror(errno));
  const auto require_fits = [&](uintmax_t bytes) {
    require(bytes <= static_cast<uintmax_t>(max_bytes), "is longer than the limit of {} bytes", max_bytes);
  };
  std::string content;
  if (fs::is_regular_file(file)) {
    require_fits(fs::file_size(file));
    content.reserve(fs::file_size(file));
  }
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
    if (is_stream(file)) return;
    fs::create_directories(fs::absolute(file).parent_path(), error);
    require(!error, "{}", error.message());
    const fs::path probe = temporary_beside(file);
    require(File(std::fopen(probe.c_str(), "wbe")) != nullptr, "{}", std::strerror(errno));
    fs::remove(probe);
  });
}

FileSet::~FileSet() {
  for (const Staged& each : staged_) {
    if (!each.temporary.empty()) unlink(each.temporary.c_str());
  }
}

void FileSet::add(const fs::path& file, std::string_view content) {
  const bool in_place = is_stream(file);
  const Staged& staged = staged_.emplace_back(Staged{file, in_place ? fs::path() : temporary_beside(file)});
  const std::optional<int> inherited = inherited_descriptor(file);
  if (in_place) std::fflush(stdout);
  const File stream(inherited ? fdopen(dup(*inherited), "wb")
                              : std::fopen((in_place ? file : staged.temporary).c_str(), "wbe"));
  require_written(stream && std::fwrite(content.data(), 1, content.size(), stream.get()) == content.size() &&
                      std::fflush(stream.get()) == 0 && (in_place || fsync(fileno(stream.get())) == 0),
                  file);
}

std::vector<fs::path> FileSet::paths() const {
  std::vector<fs::path> files(staged_.size());
  std::ranges::transform(staged_, files.begin(), &Staged::file);
  return files;
}

void FileSet::commit() {
  for (auto& [file, temporary] : staged_) {
    require_written(
        temporary.empty() || std::rename(temporary.c_str(), fs::weakly_canonical(file).c_str()) == 0, file);
    temporary.clear();
  }
}

void write_atomically(const fs::path& file, std::string_view content) {
  FileSet files;
  files.add(file, content);
  files.commit();
}

std::string random_suffix() { return fmt::format("{:08x}", std::random_device()()); }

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
