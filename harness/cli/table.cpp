#include "harness/cli/table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "harness/cli/terminal.h"
#include "harness/repro/reruns.h"
#include "harness/suite/graph.h"

namespace ulpbench::cli {
namespace {

constexpr size_t kWidestName = 72;

Colour colour_of(Status status) {
  if (is_failure(status, false)) return Colour::red;
  if (status == Status::unsupported) return Colour::dim;
  return status == Status::pass ? Colour::green : Colour::yellow;
}

std::string figure_text(double value) {
  return fmt::format(value < 99999.5 ? fmt::runtime("{:.1f}") : fmt::runtime("{:.1e}"), value);
}

std::string accuracy_columns(std::string_view ulp, std::string_view used) {
  return fmt::format(" {:>8} {:>7}", ulp, used);
}

std::string timing_columns(std::string_view time, std::string_view gflops, std::string_view gbps) {
  return fmt::format(" {:>8} {:>7} {:>6}", time, gflops, gbps);
}

/// How many times as fast as one of a case's rows another is.
std::optional<double> speed_ratio(std::span<const Row> rows, size_t base = 0, size_t other = 1) {
  if (rows.size() <= other) return std::nullopt;
  const auto& first = rows[base].timing;
  const auto& second = rows[other].timing;
  return first && second ? std::optional(first->median_ns() / second->median_ns()) : std::nullopt;
}

std::string describe(const Operand& operand) {
  const Layout& layout = operand.layout;
  std::string text = fmt::format("{}[{}]", name_of(operand.dtype), fmt::join(operand.shape, ","));
  if (operand.scale) text += "*scale";
  if (operand.zero_point) text += "-zero";
  if (layout == Layout::row_major(operand.shape)) return text;
  if (layout.any) return text + ":any";
  return text + ":" + (layout.tag.empty() ? "strided" : layout.tag);
}

/// Rows that share a reason are counted rather than listed.
void print_reasons(const Results& results, Status status) {
  std::map<std::pair<std::string, std::string>, size_t> counts;
  for (const Row& row : results.rows) {
    if (row.verdict.status != status) continue;
    ++counts[{row.backend, status == Status::xfail ? row.known_issue : row.verdict.message}];
  }
  if (!counts.empty()) print_line("");
  for (const auto& [reason, count] : counts) {
    print_line(
        fmt::format("{:>5} {} on {}: {}", count, name_of(status), reason.first, printable(reason.second)));
  }
}

/// Of the back end in column `other` against that in column `base`.
void print_mean_speed(const Results& results, size_t base, size_t other) {
  const size_t backends = results.backends.size();
  double logarithms = 0;
  int count = 0;
  for (size_t first = 0; first < results.rows.size(); first += backends) {
    if (const auto ratio = speed_ratio(std::span(results.rows).subspan(first, backends), base, other)) {
      logarithms += std::log(*ratio);
      ++count;
    }
  }
  if (count == 0) return;
  const auto label = [&](size_t column) {
    return results.label_of(results.backends[column].name, results.backends[column].threads);
  };
  print_line(fmt::format("{} runs at {:.2f} times the speed of {} (geometric mean of {} case(s))",
                         label(other), std::exp(logarithms / count), label(base), count));
}

}  // namespace

void print_details(const Row& row) {
  const Verdict& verdict = row.verdict;
  print_line("");
  print_line(fmt::format("{} {} on {}{}", coloured(colour_of(verdict.status), name_of(verdict.status)),
                         printable(row.case_name), row.backend,
                         row.implementation.empty() || row.implementation == row.backend
                             ? ""
                             : fmt::format(" ({})", printable(row.implementation))));
  const auto detail = [](std::string_view label, std::string_view text) {
    if (!text.empty()) print_line(fmt::format("  {}{}", label, printable(text)));
  };
  detail("", verdict.message);
  detail("", row.reruns.empty() ? "" : describe_reruns(row.reruns));
  detail("", row.replay);
  detail("repeat: ", row.command);
  detail("saved: ", row.bundle);
}

std::string describe(const Problem& problem) {
  std::string text(name_of(problem.layer));
  for (const auto& input : problem.inputs) {
    if (input) text += " " + describe(*input);
  }
  text += " ->";
  for (const Operand& output : problem.outputs) text += " " + describe(output);
  for (const PostOp& post_op : problem.post_ops) {
    text += fmt::format(" + {}", post_op.name());
  }
  return problem.in_place ? text + ", in place" : text;
}

std::string describe_counts(const std::function<size_t(Status)>& count_of) {
  std::vector<std::string> counts;
  for (size_t i = 0; i < kStatusNames.size(); ++i) {
    const auto status = static_cast<Status>(i);
    const size_t count = count_of(status);
    if (count > 0)
      counts.push_back(coloured(colour_of(status), fmt::format("{} {}", count, name_of(status))));
  }
  return counts.empty() ? "no results" : fmt::format("{}", fmt::join(counts, ", "));
}

std::string describe(const BackendInfo& backend) {
  if (backend.library.empty()) return backend.name;
  return fmt::format("{}: {} {}, {}, {} thread(s)", backend.name, backend.library, backend.version,
                     backend.isa, backend.threads);
}

Table::Table(const Results& results, const std::vector<Case>& cases) : timed_(results.options.timing) {
  const auto fit = [&](size_t width) { name_width_ = std::max(name_width_, std::min(width, kWidestName)); };
  for (const Case& test : cases) {
    fit(test.name.size());
    if (!test.graph) continue;
    for (const GraphNode& node : test.graph->nodes)
      fit(node.test.name.size() + std::string_view("   (reorder of input_0)").size());
  }
  std::string heading = fmt::format("{:{}}", "case", name_width_);
  for (const BackendInfo& backend : results.backends) {
    if (!backend.library.empty()) print_line(describe(backend));
    heading += fmt::format(" | {:12}{}{}", results.label_of(backend.name, backend.threads),
                           accuracy_columns("max ULP", "of tol"),
                           timed_ ? timing_columns("time", "GFLOP/s", "GB/s") : "");
  }
  print_line(heading + (timed_ && results.backends.size() > 1 ? " | speed" : ""));
}

std::string Table::cell(const Row& row) const {
  const Verdict& verdict = row.verdict;
  std::string text = coloured(colour_of(verdict.status), fmt::format("{:12}", name_of(verdict.status)));
  if (const auto& accuracy = verdict.accuracy) {
    const double used = accuracy->tolerance_used;
    text += accuracy_columns(figure_text(accuracy->max_ulp),
                             used < 1000 ? fmt::format("{:.2f}", used) : figure_text(used));
  } else {
    text += accuracy_columns("", "");
  }
  if (const auto& timing = row.timing) {
    return text + timing_columns(duration_text(timing->median_ns()), figure_text(timing->gflops()),
                                 figure_text(timing->gbps()));
  }
  return timed_ ? text + timing_columns("", "", "") : text;
}

/// The back ends have the same nodes in the same order, but each has reorders of its own between them.
void Table::print_nodes(std::span<const Row> rows) const {
  const std::string blank =
      fmt::format("{:12}{}{}", "", accuracy_columns("", ""), timed_ ? timing_columns("", "", "") : "");
  std::vector<size_t> next(rows.size());
  for (;;) {
    const std::string* name = nullptr;
    for (size_t i = 0; i < rows.size(); ++i) {
      // A reorder's name is its consumer's and more.
      if (next[i] < rows[i].nodes.size() &&
          (name == nullptr || rows[i].nodes[next[i]].case_name.starts_with(*name)))
        name = &rows[i].nodes[next[i]].case_name;
    }
    if (name == nullptr) return;
    std::string line = fmt::format("{:{}}", "  " + printable(*name), name_width_);
    for (size_t i = 0; i < rows.size(); ++i) {
      const bool has_it = next[i] < rows[i].nodes.size() && rows[i].nodes[next[i]].case_name == *name;
      line += " | " + (has_it ? cell(rows[i].nodes[next[i]++]) : blank);
    }
    print_line(line);
  }
}

void Table::print_case(std::span<const Row> rows) const {
  std::string line = fmt::format("{:{}}", printable(rows.front().case_name), name_width_);
  for (const Row& row : rows) line += " | " + cell(row);
  if (const auto ratio = speed_ratio(rows)) line += fmt::format(" | {:.2f}x", *ratio);
  print_line(line);
  print_nodes(rows);
  for (const Row& row : rows) {
    if (!row.end_to_end) continue;
    print_line(fmt::format(
        "  {}: {}; end to end, the rms error is {:.2g} of the outputs' and the largest is {:.2g}",
        row.backend, row.implementation, row.end_to_end->relative_rms, row.end_to_end->max_error));
  }
}

void print_summary(const Results& results) {
  for (const Row& row : results.rows) {
    const Status status = row.verdict.status;
    // Someone who runs a single case wants to see all that is known about it.
    const bool counted =
        status == Status::unsupported || (status == Status::xfail && results.cases_selected > 1);
    if ((!counted && !row.verdict.message.empty()) || !row.replay.empty()) print_details(row);
  }
  if (results.cases_selected > 1) print_reasons(results, Status::xfail);
  print_reasons(results, Status::unsupported);

  const size_t finished = results.rows.size() / results.backends.size();
  print_line("");
  // Each back end against the first, and at each further thread count against itself.
  for (size_t column = 1; column < results.backends.size(); ++column) {
    const size_t own =
        std::ranges::find(results.backends, results.backends[column].name, &BackendInfo::name) -
        results.backends.begin();
    print_mean_speed(results, own < column ? own : 0, column);
  }
  for (const BackendInfo& backend : results.backends) {
    const auto total = results.weighted_total(backend);
    if (!total || total->timed_calls == 0) continue;
    print_line(fmt::format("{}: weighted total time {}, for {} of {} call(s)",
                           results.label_of(backend.name, backend.threads), duration_text(total->nanoseconds),
                           total->timed_calls, total->calls));
  }
  print_line(fmt::format("{}{} case(s) in {:.1f} s: {}", finished,
                         results.complete ? "" : fmt::format(" of {} (incomplete)", results.cases_selected),
                         results.seconds,
                         describe_counts([&](Status status) { return results.count(status); })));
}

}  // namespace ulpbench::cli
