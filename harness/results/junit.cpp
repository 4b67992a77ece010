#include <fmt/format.h>

#include <pugixml.hpp>
#include <sstream>

#include "harness/results/results.h"

namespace ulpbench {
namespace {

/// The element inside a testcase that says how it went; null for a plain success.
const char* outcome_element(const Row& row, const Results& results) {
  const Status status = row.verdict.status;
  if (status == Status::crash || status == Status::timeout || status == Status::error) return "error";
  if (results.fails(row)) return "failure";
  return status == Status::pass || status == Status::xpass ? nullptr : "skipped";
}

void set(pugi::xml_node element, const char* attribute, std::string_view text) {
  element.append_attribute(attribute) = printable(text).c_str();
}

void add_testcase(pugi::xml_node suite, const Row& row, const Results& results) {
  pugi::xml_node testcase = suite.append_child("testcase");
  set(testcase, "name", fmt::format("{} [{}]", row.case_name, results.label_of(row.backend, row.threads)));
  set(testcase, "classname", row.backend + "." + row.layer);
  set(testcase, "time", fmt::format("{:.9f}", row.timing ? row.timing->median_ns() / 1e9 : 0));
  const Verdict& verdict = row.verdict;
  const char* element = outcome_element(row, results);
  if (element == nullptr) return;
  pugi::xml_node outcome = testcase.append_child(element);
  set(outcome, "message", fmt::format("{}: {}", name_of(verdict.status), row.message()));
  // GitLab shows only the element's text.
  outcome.text() = outcome.attribute("message").value();
  if (!results.fails(row)) return;
  set(outcome, "type", verdict.fault ? name_of(*verdict.fault) : name_of(verdict.status));
  outcome.text() = fmt::format("{}\nrepeat: {}", printable(row.message()), printable(row.command)).c_str();
}

/// A CI system that reads only this file must not show green where the run did not exit 0.
void add_objection(pugi::xml_node suite, const std::string& objection, size_t number) {
  pugi::xml_node testcase = suite.append_child("testcase");
  set(testcase, "name", number == 1 ? "the run as a whole" : fmt::format("the run as a whole ({})", number));
  set(testcase, "classname", "ulpbench");
  set(testcase, "time", "0");
  pugi::xml_node error = testcase.append_child("error");
  set(error, "message", objection);
  set(error, "type", "run");
  error.text() = error.attribute("message").value();
}

}  // namespace

std::string junit_xml(const Results& results) {
  pugi::xml_document document;
  pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  set(declaration, "version", "1.0");
  set(declaration, "encoding", "UTF-8");
  pugi::xml_node suite = document.append_child("testsuites").append_child("testsuite");
  pugi::xml_node complete = suite.append_child("properties").append_child("property");
  set(complete, "name", "complete");
  set(complete, "value", results.complete ? "true" : "false");

  std::map<std::string_view, size_t> counts;
  std::string output;
  for (const Row& row : results.rows) {
    add_testcase(suite, row, results);
    if (const char* element = outcome_element(row, results)) ++counts[element];
    if (row.cut)
      output += printable(fmt::format("{} on {} is {}", row.case_name, row.backend, row.cut->text())) + "\n";
  }
  const std::vector<std::string> objections = results.objections();
  for (size_t i = 0; i < objections.size(); ++i) add_objection(suite, objections[i], i + 1);
  counts["error"] += objections.size();
  set(suite, "name", "ulpbench");
  set(suite, "tests", std::to_string(results.rows.size() + objections.size()));
  set(suite, "failures", std::to_string(counts["failure"]));
  set(suite, "errors", std::to_string(counts["error"]));
  set(suite, "skipped", std::to_string(counts["skipped"]));
  set(suite, "time", fmt::format("{:.3f}", results.seconds));
  // Ant's schema allows no time zone, and requires the rest.
  set(suite, "timestamp", results.started.substr(0, results.started.find('Z')));
  set(suite, "package", "ulpbench");
  set(suite, "id", "0");
  set(suite, "hostname", "localhost");
  pugi::xml_node system_out = suite.append_child("system-out");
  if (!output.empty()) system_out.text() = output.c_str();
  suite.append_child("system-err");

  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace ulpbench
