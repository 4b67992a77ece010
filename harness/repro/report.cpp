#include "harness/repro/report.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/repro/standalone.h"
#include "harness/results/markdown.h"
#include "harness/support/files.h"

namespace ulpbench {
namespace {

/// The distinct values of `key` among the reruns, in their order.
template <class Key>
std::vector<std::string> distinct(const std::vector<Rerun>& reruns, const Key& key) {
  std::vector<std::string> values;
  for (const Rerun& rerun : reruns) {
    std::string value = fmt::format("{}", std::invoke(key, rerun));
    if (std::ranges::count(values, value) == 0) values.push_back(std::move(value));
  }
  return values;
}

}  // namespace

std::string describe_reruns(const std::vector<Rerun>& reruns) {
  std::vector<Rerun> failed;
  std::vector<Rerun> passed;
  for (const Rerun& rerun : reruns) {
    if (rerun.status != Status::unsupported)
      (is_failure(rerun.status, false) ? failed : passed).push_back(rerun);
  }
  const auto isas = [](const auto& some) { return distinct(some, &Rerun::isa); };
  const auto threads = [](const auto& some) { return distinct(some, &Rerun::threads); };
  const auto list = [](const std::vector<std::string>& words) {
    return fmt::format("{}", fmt::join(words, ", "));
  };
  const auto disjoint = [](const auto& a, const auto& b) {
    return std::ranges::find_first_of(a, b) == a.end();
  };
  if (failed.empty()) return "it did not fail again under any instruction set or thread count";
  if (passed.empty())
    return fmt::format("it fails under {}, with {} thread(s) alike", list(isas(failed)),
                       list(threads(failed)));
  if (disjoint(isas(failed), isas(passed))) {
    return fmt::format("it fails under {} and passes under {}, whatever the thread count", list(isas(failed)),
                       list(isas(passed)));
  }
  if (disjoint(threads(failed), threads(passed))) {
    return fmt::format("it fails with {} thread(s) and passes with {}, whatever the instruction set",
                       list(threads(failed)), list(threads(passed)));
  }
  return "it fails only under " + list(distinct(failed, [](const Rerun& rerun) {
           return fmt::format("{} with {} thread(s)", rerun.isa, rerun.threads);
         }));
}

std::string replay_command(const Row& row, const BackendInfo& backend, const WorkerOptions& options) {
  std::string command = fmt::format("ulpbench run {} --backend {}", kBundleCase, shell_word(backend.name));
  if (options.plugins.contains(backend.name))
    command += " --plugin=" + shell_word(options.plugins.at(backend.name).filename().string());
  if (backend.name == "onednn" && !options.onednn_library.empty())
    command += " --onednn-library " +
               shell_word(shown_path(std::filesystem::absolute(options.onednn_library)), true);
  if (backend.threads > 0) command += fmt::format(" --threads {}", backend.threads);
  if (std::ranges::count(available_isa_names(), backend.isa) > 0) command += " --isa " + backend.isa;
  return row.failed_in_timing ? command : command + " --no-timing";
}

std::string report_markdown(const Results& record, const std::string& case_text,
                            const std::optional<Transcript>& transcript, bool has_program) {
  using markdown::block;
  using markdown::code;
  const Row& row = record.rows.at(0);
  const BackendInfo& backend = record.backends.at(0);
  const std::string library =
      backend.library.empty() ? backend.name : backend.library + " " + backend.version;
  std::string text =
      fmt::format("# {}: a failure of kind {} in {}\n\n", row.fused.empty() ? row.layer : code(row.fused),
                  code(name_of(row.verdict.fault.value())), markdown::text(library));
  text += markdown::text(row.verdict.message) + ".\n\n";
  if (!row.reruns.empty()) text += "Run again, " + markdown::text(describe_reruns(row.reruns)) + ".\n\n";
  for (const std::string& warning : transcript ? transcript->warnings : std::vector<std::string>())
    text += "**Warning:** the case breaks a documented restriction: " + markdown::text(warning) + ".\n\n";

  const auto item = [&](std::string_view label, const std::string& value) {
    text += fmt::format("- {}: {}\n", label, value);
  };
  item("Case", fmt::format("{}, seed {}", code(row.case_name), row.seed));
  if (!row.implementation.empty()) item("Implementation", code(row.implementation));
  if (transcript && !transcript->commit.empty()) item("Commit", markdown::text(transcript->commit));
  if (backend.threads > 0)
    item("Instruction set", fmt::format("{}, with {} thread(s)", code(backend.isa), backend.threads));
  item("Machine", markdown::text(fmt::format("{} ({}, {}), {}", record.machine.cpu, record.machine.cpu_id,
                                             record.machine.architecture, record.machine.system)));
  item("Found by", fmt::format("ulpbench {}, built with {}", program_version(), compiler_version()));

  if (transcript && !transcript->log.empty())
    text += "\nThe library's verbose output on creating it:\n\n" + block("text", transcript->log);
  text +=
      "\n## Case\n\nIts layer follows ONNX. Any values under `outputs` are those that the kernel gave. "
      "Expected values are the formula's in f64, and unless the case states another rule, the tolerance "
      "follows from the roundings of that formula in f32.\n\n" +
      block("json", case_text);
  text += "\n## Reproducing it\n\n";
  if (has_program) {
    text +=
        fmt::format("`repro.cpp` needs only {}, and exits non-zero on the fault:\n\n{}\n",
                    markdown::text(backend.library), block("sh", build_command(*transcript) + " && ./repro"));
  } else if (transcript && !shows_in_one_call(*row.verdict.fault)) {
    text += "There is no standalone program, since one call does not show this fault.\n\n";
  } else if (transcript) {
    text += "The tensors are too large for a standalone program; `ulpbench shrink` gives one.\n\n";
  }
  if (transcript && !transcript->command.empty()) {
    text +=
        "The same primitive in benchdnn, which uses inputs, scales, zero points and limits of its own, and "
        "so may pass:\n\n" +
        block("sh", transcript->command) + "\n";
  }
  return text + "With ulpbench, in the bundle's folder:\n\n" + block("sh", row.command) +
         "\nOn a CPU that does not show the fault, `--backend recorded` judges the saved outputs.\n";
}

}  // namespace ulpbench
