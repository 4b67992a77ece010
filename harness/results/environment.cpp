#include "harness/results/environment.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <ctime>
#include <fstream>

#include "kernels/isa.h"
#include "reference/support/parallel.h"

namespace ulpbench {
namespace {

std::string cpu_model() {
  std::ifstream table("/proc/cpuinfo");
  for (std::string line; std::getline(table, line);) {
    const size_t value = line.find(": ");
    if (value == std::string::npos) continue;
    if (line.starts_with("model name")) return line.substr(value + 2);
    if (line.starts_with("CPU part")) return "Arm part " + line.substr(value + 2);
  }
  return "unknown";
}

}  // namespace

Machine Machine::detect() {
  utsname system{};
  uname(&system);
  const double bytes =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  return {.cpu = cpu_model(),
          .architecture = system.machine,
          .system = std::string(system.sysname) + " " + system.release,
          .cores = available_cores(),
          .memory_gib = std::round(bytes / 0x1p30 * 10) / 10,
          .isas = available_isa_names()};
}

std::string_view program_version() { return ULPBENCH_VERSION; }
std::string_view compiler_version() { return ULPBENCH_COMPILER; }

std::string time_now(std::string_view format) {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 64> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), std::string(format).c_str(), gmtime_r(&now, &parts))};
}

}  // namespace ulpbench
