#include "harness/import/lines.h"

#include <cstring>

#include "reference/support/error.h"
#include "reference/support/parallel.h"

namespace ulpbench::importing {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 20;

}  // namespace

Lines::Lines(const std::string& source) : file_(source == "-" ? stdin : std::fopen(source.c_str(), "rbe")) {
  require(file_ != nullptr, "cannot be read: {}", std::strerror(errno));
  refill();
}

Lines::~Lines() {
  if (file_ != stdin) std::fclose(file_);
}

bool Lines::refill() {
  throw_if_stopped();
  const size_t kept = buffer_.size();
  buffer_.resize(kept + kChunkBytes);
  buffer_.resize(kept + std::fread(&buffer_[kept], 1, kChunkBytes, file_));
  require(std::ferror(file_) == 0, "cannot be read: {}", std::strerror(errno));
  return buffer_.size() > kept;
}

void Lines::for_each(const std::function<void(std::string_view, size_t)>& take) {
  size_t number = 1;
  const auto give = [&](std::string_view line) {
    take(line.substr(0, line.find_last_not_of('\r') + 1), number);
  };
  do {
    std::string_view rest = buffer_;
    for (size_t end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n'), ++number) {
      give(rest.substr(0, end));
      rest.remove_prefix(end + 1);
    }
    // The second half stays, so that no entry at the end of a long line is cut.
    if (rest.size() > 2 * kChunkBytes) {
      give(rest.substr(0, kChunkBytes));
      rest.remove_prefix(kChunkBytes);
    }
    buffer_.erase(0, buffer_.size() - rest.size());
  } while (refill());
  if (!buffer_.empty()) give(buffer_);
}

}  // namespace ulpbench::importing
