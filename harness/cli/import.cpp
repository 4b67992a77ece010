#include "harness/cli/commands.h"

#include <cmath>

#include "harness/cli/reports.h"
#include "harness/cli/terminal.h"
#include "harness/import/benchdnn_batch.h"
#include "harness/import/benchdnn_options.h"
#include "harness/import/onnx/onnx_import.h"
#include "harness/import/verbose_log.h"
#include "harness/results/text.h"
#include "harness/suite/case_writer.h"
#include "harness/support/files.h"

namespace ulpbench::cli {
namespace {

/// Returns the files that the source has led to.
std::vector<std::filesystem::path> read_source(const Arguments& arguments,
                                               importing::Collection& collection) {
  const std::string& source = arguments.source;
  if (importing::is_onnx_source(source)) {
    require(arguments.driver.empty(), "--driver is for benchdnn's batch files");
    require(!arguments.full_range, "--full-range is for oneDNN's logs and benchdnn's problems");
    importing::read_onnx(source, {arguments.as_graph, arguments.real_weights, arguments.dims, arguments.out},
                         collection);
    return {};
  }
  require(!arguments.as_graph && !arguments.real_weights && arguments.dims.empty(),
          "--graph, --weights and --dim are for an ONNX file");
  std::error_code absent;
  if (!std::filesystem::exists(source, absent) && source.find(" --") != std::string::npos) {
    return importing::read_benchdnn(source, {}, arguments.driver, collection);
  }
  importing::Lines lines(source);
  if (importing::holds_execution(lines.head()) ||
      (arguments.driver.empty() && !importing::looks_like_benchdnn(lines.head()))) {
    return importing::read_benchdnn(importing::read_verbose_log(lines, collection), {}, "", collection);
  }
  std::string text;
  lines.for_each([&](std::string_view line, size_t) {
    text.append(line).append("\n");
    require(std::ssize(text) <= importing::kLongestBatch, "a batch file is past the limit of 64 MiB");
  });
  return importing::read_benchdnn(text, source == "-" ? "" : source, arguments.driver, collection);
}

/// Prints the remarks, and returns them for the suite's description.
std::string report_remarks(std::string_view verb, const importing::Collection::Remarks& remarks) {
  std::string description;
  for (const auto& [text, remark] : remarks) {
    print_line(printable(fmt::format("{} {} (first at {}): {}", verb, remark.count, remark.place, text)));
    description += fmt::format("; {} {}: {}", verb, remark.count, text);
  }
  return description;
}

/// Rounded down, so that 100% means all.
std::string share_text(double part, double whole) {
  return fmt::format("{:.1f}%", std::floor(1000 * (part / whole)) / 10);
}

void report_share(const importing::Collection& collection) {
  const auto [entries, milliseconds] = collection.seen();
  const importing::Collection::Tally& taken = collection.taken();
  if (entries == 0) return;
  print_line(fmt::format("took {} of {} problem(s), {}{}", taken.entries, entries,
                         share_text(static_cast<double>(taken.entries), static_cast<double>(entries)),
                         milliseconds > 0 ? fmt::format(", with {} of the logged time",
                                                        share_text(taken.milliseconds, milliseconds))
                                          : ""));
}

}  // namespace

int import_suite(const Arguments& arguments) {
  const std::string shown =
      arguments.source == "-" ? "standard input" : fmt::format("{:.200}", shown_path(arguments.source));
  if (!arguments.driver.empty())
    require(importing::is_driver(arguments.driver), "--driver: benchdnn has no driver \"{}\"",
            arguments.driver);
  const auto require_kept = [&](const std::filesystem::path& source) {
    std::error_code absent;
    require(!std::filesystem::equivalent(source, arguments.out, absent),
            "--out: the suite would replace its source {}", shown_path(source));
  };
  require_kept(arguments.source);
  const std::filesystem::path out = arguments.out;
  require(out.extension() == ".json" || !std::filesystem::is_regular_file(out),
          "--out: {} exists and is no .json file, so a suite will not replace it", shown_path(out));
  require_writable(out);
  require_only_an_import(out);
  importing::Collection collection(arguments.full_range ? importing::Range::full
                                                        : importing::Range::narrowed);
  for (const auto& nested : within(shown, [&] { return read_source(arguments, collection); }))
    require_kept(nested);

  std::string remarks = report_remarks("skipped", collection.skipped());
  remarks += report_remarks("changed", collection.changed());
  if (collection.cases().empty()) report_share(collection);
  require(!collection.cases().empty(), "{}: {}", shown,
          remarks.empty() && !importing::is_onnx_source(arguments.source)
              ? "it holds neither a primitive's execution under ONEDNN_VERBOSE=1 nor a problem "
                "of benchdnn that any --match admits, as uncompressed UTF-8 text"
              : "nothing in it is usable");

  FileSet files;
  const size_t arrays = within(shown, [&] { return collection.add_files(files); });
  Dim skipped = 0;
  for (const auto& [reason, remark] : collection.skipped()) skipped += remark.count;
  files.add(out, suite_text(collection.cases(), fmt::format("{}{}{}.", kImported, shown, remarks), skipped));
  files.commit();
  if (arrays > 0) {
    print_line(
        fmt::format("wrote {} .npy file(s) into {}", arrays,
                    printable(shown_path(std::filesystem::path(arguments.out).replace_extension(".data")))));
  }

  Dim calls = 0;
  for (const Case& test : collection.cases()) {
    calls += test.calls.value_or(1);
    if (test.cut) print_line(fmt::format("{} is {}", printable(test.name), test.cut->text()));
  }
  print_line(fmt::format("wrote {}: {} case(s) for {} call(s)", printable(shown_path(arguments.out)),
                         collection.cases().size(), calls));
  report_share(collection);
  if (!collection.skipped().contains(std::string(importing::kWrongRecording))) return kAllWell;
  print_error(std::string(importing::kWrongRecording));
  return kFailed;
}

}  // namespace ulpbench::cli
