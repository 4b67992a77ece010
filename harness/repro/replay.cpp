#include "harness/repro/replay.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace ulpbench {

void note_replay(const Origin& origin, const Results& run, std::vector<Outcome>& outcomes) {
  std::vector<std::string> differences;
  const auto compare = [&](std::string_view what, const auto& here, const auto& there) {
    if (here != there) differences.push_back(fmt::format("{} is {} here and was {}", what, here, there));
  };
  compare("the CPU", run.machine.cpu, origin.cpu);
  compare("the architecture", run.machine.architecture, origin.architecture);
  compare("ulpbench", program_version(), origin.program_version);

  const auto backend = std::ranges::find(run.backends, origin.backend, &BackendInfo::name);
  const bool ran_again = backend != run.backends.end();
  Row& row = outcomes[ran_again ? backend - run.backends.begin() : 0].row;
  if (ran_again) {
    compare(backend->library, backend->version, origin.library_version);
    compare("the instruction set", backend->isa, origin.isa);
    compare("the thread count", backend->threads, origin.threads);
    if (!row.implementation.empty()) compare("the implementation", row.implementation, origin.implementation);
  }
  row.replay = fmt::format("recorded as {} ({}) on {}; ", name_of(origin.status), name_of(origin.fault),
                           origin.backend);
  if (!ran_again)
    row.replay +=
        fmt::format("that back end is not in this run{}; otherwise ",
                    origin.library_version.empty() ? "" : " (it had version " + origin.library_version + ")");
  row.replay += differences.empty() ? "this machine matches the recorded one"
                                    : fmt::format("this machine differs: {}", fmt::join(differences, "; "));
  if (!row.failed() && row.backend != kRecordedBackend)
    row.replay += "; --backend recorded shows the original failure";
}

}  // namespace ulpbench
