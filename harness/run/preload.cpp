#include "harness/run/preload.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "harness/run/protocol.h"
#include "reference/support/error.h"

namespace ulpbench {

// LD_PRELOAD splits at spaces and colons, so the worker reaches the folder through an inherited descriptor.
Preload::Preload(const std::filesystem::path& library) {
  std::error_code error;
  const std::filesystem::path file = std::filesystem::canonical(library, error);
  require(!error, "{}", error.message());
  require(std::filesystem::is_regular_file(file),
          "is not a file; name the library itself, such as libdnnl.so.3");
  require(file.filename().string().find_first_of(" :") == std::string::npos,
          "the loader takes no space or colon in a library's own name");
  const int opened = open(file.parent_path().c_str(), O_PATH | O_CLOEXEC);
  folder_ = fcntl(opened, F_DUPFD, kWorkerSocket + 1);
  close(opened);
  require(folder_ >= 0, "{}", std::strerror(errno));
  name_for_worker_ = fmt::format("/proc/self/fd/{}/{}", folder_, file.filename().string());
}

Preload::~Preload() { close(folder_); }

std::vector<std::string> Preload::environment() const {
  const char* others = std::getenv("LD_PRELOAD");
  // A function that the library lacks shows at the start, and not as a crash in some case.
  return {fmt::format("LD_PRELOAD={} {}", others != nullptr ? others : "", name_for_worker_),
          "LD_BIND_NOW=1"};
}

}  // namespace ulpbench
