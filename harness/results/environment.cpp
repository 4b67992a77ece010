#include "harness/results/environment.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <fstream>
#include <map>

#include "harness/support/cgroup.h"
#include "kernels/isa.h"
#include "reference/support/error.h"
#include "reference/support/parallel.h"

namespace ulpbench {
namespace {

void read_cpu(Machine& machine) {
  std::map<std::string, std::string> fields;
  std::ifstream table("/proc/cpuinfo");
  for (std::string line; std::getline(table, line) && !line.empty();) {
    const size_t value = line.find(": ");
    if (value != std::string::npos)
      fields[line.substr(0, line.find_last_not_of("\t :", value) + 1)] = line.substr(value + 2);
  }
  const bool is_arm = fields.contains("CPU part");
  machine.cpu =
      is_arm ? "Arm part " + fields["CPU part"] : fields.try_emplace("model name", "unknown").first->second;
  machine.cpu_id = is_arm ? "implementer " + fields["CPU implementer"]
                          : fmt::format("family {} model {}", fields["cpu family"], fields["model"]);
}

std::optional<double> container_quota() {
  std::optional<double> least;
  for (const std::filesystem::path& folder : cgroup_folders("cpu")) {
    double quota = 0;
    double period = 0;
    const bool stated = (std::ifstream(folder / "cpu.max") >> quota >> period) ||
                        (std::ifstream(folder / "cpu.cfs_quota_us") >> quota &&
                         std::ifstream(folder / "cpu.cfs_period_us") >> period);
    if (stated && quota > 0) least = std::min(quota / period, least.value_or(quota / period));
  }
  return least;
}

}  // namespace

Machine Machine::detect() {
  utsname system{};
  uname(&system);
  const double bytes =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  const std::vector<std::string_view> isas = available_isa_names();
  Machine machine{.architecture = system.machine,
                  .system = std::string(system.sysname) + " " + system.release,
                  .cores = available_cores(),
                  .memory_gib = std::round(bytes / 0x1p30 * 10) / 10,
                  .isas = {isas.begin(), isas.end()},
                  .caches = detect_caches(),
                  .cpu_quota = container_quota()};
  read_cpu(machine);
  std::ifstream("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor") >> machine.governor;
  if (double load = 0; std::ifstream("/proc/loadavg") >> load) machine.load = load;
  return machine;
}

const Roofline* Machine::roofline_for(int threads) const {
  const auto found = std::ranges::find(rooflines, threads, &Roofline::threads);
  return found != rooflines.end() ? &*found : nullptr;
}

std::string Machine::caches_text() const {
  std::vector<std::string> parts;
  for (const Cache& cache : caches)
    parts.push_back(fmt::format("L{} {} KiB", cache.level, cache.bytes / 1024));
  return fmt::format("{}", fmt::join(parts, ", "));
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
