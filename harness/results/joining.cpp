#include "harness/results/joining.h"

#include <algorithm>

#include "harness/results/differences.h"
#include "harness/results/results_reader.h"
#include "harness/support/files.h"

namespace ulpbench {
namespace {

void require_no(const Differences& differences, std::string_view other) {
  for (const Difference& difference : differences)
    reject("it differs from {} in {}", other, difference.text());
}

void require_same_run(const Results& part, const Results& whole, std::string_view other, bool per_machine) {
  require(part.selection_digest == whole.selection_digest, "it is of other cases than {}", other);
  require_no(setup_differences(part, whole, per_machine), other);
  require(part.build == whole.build,
          "its verdicts are on another build of the program, a plugin, a plugin's library or oneDNN than "
          "those of {}",
          other);
  require(part.gate.digest == whole.gate.digest, "it has other known issues or another baseline than {}",
          other);
}

}  // namespace

Results merge_shards(const std::vector<std::filesystem::path>& files) {
  std::map<int, Results> parts;
  std::map<int, std::string> names;
  for (const std::filesystem::path& file : files) {
    Results part = read_results(file);
    within(shown_path(file), [&] {
      require(part.shard.has_value(), "it is not a shard: it was run without --shard");
      const Shard shard = *part.shard;
      require(part.complete, "shard {} is incomplete; finish it with run --resume", shard.index);
      require(part.is_whole() && part.rows.size() == part.cases_selected * part.backends.size(),
              "it has {} row(s), which is not one for each of its {} case(s) on each back end",
              part.rows.size(), part.cases_selected);
      if (!parts.empty()) {
        const auto& [index, other] = *parts.begin();
        require(other.shard->count == shard.count, "it is one of {} shards, but {} is one of {}", shard.count,
                names[index], other.shard->count);
        require_same_run(part, other, names[index], false);
      }
      require(!parts.contains(shard.index), "shard {} is repeated: it is also in {}", shard.index,
              names[shard.index]);
      names[shard.index] = shown_path(file);
      parts.emplace(shard.index, std::move(part));
    });
  }
  Results whole = parts.begin()->second.without_rows();
  const int count = whole.shard->count;
  for (int index = 1; index <= count; ++index)
    require(parts.contains(index), "shard {} of {} is missing; there are files for {}", index, count,
            parts.size());
  whole.shard.reset();
  whole.complete = true;
  for (auto& [index, part] : parts) {
    whole.started = std::min(whole.started, part.started);
    whole.seconds += part.seconds;
    whole.cases_selected += part.cases_selected;
    whole.shard_machines.push_back(part.machine);
    for (Row& row : part.rows) whole.rows.emplace_back(std::move(row)).shard = index;
  }
  return whole;
}

void resume_from(const std::filesystem::path& file, const std::vector<Case>& cases, Results& run) {
  Results earlier = read_results(file);
  within("cannot resume " + shown_path(file), [&] {
    require(earlier.shard == run.shard && earlier.shard_machines.empty(), "it is of another --shard");
    require_same_run(earlier, run, "this run", true);
    require_no(hardware_differences(earlier.machine, run.machine), "this machine");
    require(earlier.libraries == run.libraries, "a library that a plugin links has changed");
    const size_t width = run.backends.size();
    bool fits = earlier.rows.size() % width == 0 && earlier.rows.size() <= cases.size() * width;
    for (size_t i = 0; fits && i < earlier.rows.size(); ++i)
      fits = earlier.rows[i].case_name == valid_utf8(cases[i / width].name) &&
             earlier.rows[i].backend == run.backends[i % width].name;
    require(fits, "its rows are not those of this run's first cases");
  });
  run.started = earlier.started;
  run.seconds = earlier.seconds;
  run.rows = std::move(earlier.rows);
}

}  // namespace ulpbench
