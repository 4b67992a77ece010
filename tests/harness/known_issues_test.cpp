#include "harness/suite/known_issues.h"

#include "harness/suite/suite.h"

#include "tests/support.h"

namespace ulpbench::testing {
namespace {

struct ManifestExample {
  std::string_view backend;
  std::string_view entry;
  std::string_view status;
};

// The faulty back ends report version 1.2.3, sse4 and the implementation "planted".
constexpr ManifestExample kManifestExamples[] = {
    {"wrong", R"("case": "relu-*")", "xfail"},
    {"wrong", R"("case": "tanh-*")", "fail"},
    {"wrong", R"("layer": "relu", "implementation": "plant*", "kind": "wrong_value")", "xfail"},
    {"wrong", R"("layer": "tanh")", "fail"},
    {"wrong", R"("layer": "relu", "implementation": "jit*")", "fail"},
    {"wrong", R"("layer": "relu", "kind": ["precision", "unwritten"])", "fail"},
    {"wrong", R"("layer": "relu", "post_op": "add")", "fail"},
    {"wrong", R"("layer": "relu", "backend": "wrong", "isa": ["sse4", "avx2"])", "xfail"},
    {"wrong", R"("layer": "relu", "backend": "Wrong")", "xfail"},
    {"wrong", R"("layer": "relu", "backend": "onednn")", "fail"},
    {"wrong", R"("layer": "relu", "isa": "avx2")", "fail"},
    {"wrong", R"("layer": "relu", "versions": {"min": "1.2.3", "max": "1.2"})", "xfail"},
    {"wrong", R"("layer": "relu", "versions": {"min": "1.10"})", "fail"},
    {"wrong", R"("layer": "relu", "versions": {"max": "1.2.2"})", "fail"},
    {"wrong", R"("layer": "relu", "max_tolerance_used": 5)", "fail"},
    {"changes-input", R"("layer": "relu", "max_tolerance_used": 5)", "fail"},
    {"aborts", R"("layer": "relu", "kind": "crash")", "xfail"},
    {"throws", R"("case": "*")", "error"},
    {"sound", R"("case": "relu-*")", "xpass"},
    {"sound", R"("layer": "relu")", "pass"},
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(known_issues_test, Sandbox)

BOOST_AUTO_TEST_CASE(an_entry_matches_only_what_it_describes) {
  write("suites/s.json",
        R"({"known_issues": "../k.json", "cases": [{"layer": "relu", "inputs": [{"shape": [2, 3]}]}]})");
  for (const ManifestExample& example : kManifestExamples) {
    BOOST_TEST_CONTEXT(example.backend << " " << example.entry) {
      write("k.json", fmt::format(R"({{"issues": [{{"reason": "planted", {}}}]}})", example.entry));
      const Outcome outcome = shell(
          fmt::format("ulpbench_faulty run suites --backend {} --no-timing --json r.json", example.backend));
      BOOST_TEST(json("r.json").root().at("results").item(0).at("status").text() == example.status);
      // An excused crash verifies nothing, and there is no other case.
      const bool fails = example.status == "fail" || example.status == "error" || example.backend == "aborts";
      BOOST_TEST(outcome.status == (fails ? 1 : 0));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_back_end_without_a_version_lies_in_no_range) {
  write("s.json",
        R"({"layer": "abs", "inputs": [{"shape": [], "values": [1]}], "outputs": [{"values": [2]}]})");
  write("k.json", R"({"issues": [{"reason": "planted", "layer": "abs", "versions": {"max": "3"}}]})");
  BOOST_TEST(shell("ulpbench run s.json --backend recorded --known-issues k.json").status == 1);
}

BOOST_AUTO_TEST_CASE(an_entry_for_one_output_does_not_excuse_another) {
  write("s.json", R"({"layer": "layer_norm", "matrix": {"mean": [2, 77]}, "name": "$mean",
      "inputs": [{"shape": [1, 2], "values": [1, 3]}, {"shape": [2], "values": [1, 1]}],
      "outputs": [{"values": ["nan", "nan"]}, {"values": ["$mean"]}]})");
  write("k.json", R"({"issues": [{"reason": "planted", "layer": "layer_norm", "kind": "special_value"}]})");
  BOOST_TEST(shell("ulpbench run s.json --backend recorded --known-issues k.json --json r.json").status == 1);
  BOOST_TEST(result("r.json", 0, "status") == "xfail");
  BOOST_TEST(result("r.json", 1, "kind") == "wrong_value");
}

BOOST_AUTO_TEST_CASE(an_entry_for_a_graph_excuses_only_one_wrong_node) {
  write("s.json", R"({"name": "g", "inputs": [{"name": "x", "shape": [2, 3]}], "outputs": ["z"], "nodes": [
      {"layer": "relu", "inputs": ["x"], "outputs": ["y"]}, {"layer": "relu", "inputs": ["y"], "outputs": ["z"]}]})");
  for (const auto& [cases, status] : {std::pair{"g", 1}, {"g/y", 1}, {"g/?", 0}}) {
    write("k.json", fmt::format(R"({{"issues": [{{"reason": "planted", "case": "{}"}}]}})", cases));
    BOOST_TEST(shell("ulpbench_faulty run s.json --backend wrong --known-issues k.json --no-timing").status ==
                   status,
               cases);
  }
}

BOOST_AUTO_TEST_CASE(strict_fails_on_an_issue_that_did_not_show) {
  write("s.json", R"({"layer": "relu", "inputs": [{"shape": [2, 3]}]})");
  write("k.json", R"({"issues": [{"reason": "planted", "case": "*"}]})");
  const std::string run =
      "ulpbench_faulty run s.json --known-issues k.json --strict --no-timing --no-save --backend ";
  BOOST_TEST(shell(run + "wrong").status == 0);
  BOOST_TEST(shell(run + "sound").status == 1);
}

BOOST_AUTO_TEST_CASE(an_entry_needs_a_reason_and_a_subject) {
  write("s.json", R"({"layer": "relu", "inputs": [{"shape": [2, 3]}]})");
  for (const auto& [entry, message] :
       {std::pair{R"("case": "*")", R"(issues[0]: "reason" is required)"},
        {R"("reason": "x", "backend": "onednn")", "would excuse every failure"},
        {R"("reason": "x", "layer": "relu", "kind": "unwriten")", R"(did you mean "unwritten")"}}) {
    write("k.json", fmt::format(R"({{"issues": [{{{}}}]}})", entry));
    const Outcome outcome = shell("ulpbench run s.json --known-issues k.json");
    BOOST_TEST(outcome.status == 2);
    BOOST_TEST(contains(outcome.err, message));
  }
}

BOOST_AUTO_TEST_CASE(the_command_of_an_xpass_repeats_it) {
  write("s.json", R"({"layer": "SiLU", "inputs": [{"shape": [2, 3]}]})");
  write("k.json", R"({"issues": [{"reason": "gone", "case": "swish-2x3"}]})");
  BOOST_TEST(
      shell("ulpbench run s.json --backend openmp --no-timing --known-issues k.json --strict --json r.json")
          .status == 1);
  BOOST_TEST(shell(result("r.json", 0, "command") + " --json again.json").status == 1);
  BOOST_TEST(result("again.json", 0, "status") == "xpass");
}

BOOST_AUTO_TEST_CASE(the_shipped_manifest_has_a_short_name) {
  write("s.json", R"({"known_issues": "onednn", "cases": [{"layer": "relu", "inputs": [{"shape": [2]}]}]})");
  BOOST_TEST(load_cases({{path("s.json")}}).front().known_issues->front().backends.front() == "onednn");
  BOOST_TEST(shell("ulpbench run s.json --backend openmp --no-timing --known-issues onednn").status == 0);
  BOOST_TEST(shell("ulpbench run s.json --backend openmp --no-timing --known-issues other").status == 2);
}

BOOST_AUTO_TEST_CASE(a_manifest_takes_in_others_once_each) {
  write("a.json",
        R"({"include": ["b.json", "onednn-bounded"], "issues": [{"reason": "of a", "layer": "relu"}]})");
  write("b.json",
        R"({"include": ["a.json", "onednn-bounded"], "issues": [{"reason": "of b", "layer": "exp"}]})");
  const KnownIssues issues = read_known_issues(path("a.json"));
  BOOST_REQUIRE_EQUAL(issues.size(), read_known_issues(find_manifest("", "onednn-bounded")).size() + 2);
  BOOST_TEST(
      (issues.end()[-2].reason == "of b" && issues.back().reason == "of a" && issues.back().index == 0));
  write("c.json", R"({"include": "absent.json", "issues": []})");
  const Outcome refused = shell("ulpbench run smoke --known-issues c.json");
  BOOST_TEST((refused.status == 2 && refused.err.find("absent.json") != std::string::npos), refused.err);
}

BOOST_AUTO_TEST_CASE(the_shipped_manifest_names_real_cases_and_bounds_what_it_excuses) {
  KnownIssues issues = read_known_issues(find_manifest("", "onednn-bounded"));
  for (KnownIssue& issue : issues) {
    BOOST_TEST_CONTEXT(issue.reason) {
      const auto is_miss = [](Fault fault) {
        return fault == Fault::wrong_value || fault == Fault::precision;
      };
      const bool reads_astray =
          !issue.cases.empty() && std::ranges::count(issue.faults, Fault::out_of_bounds) > 0;
      BOOST_TEST(!issue.faults.empty());
      BOOST_TEST((issue.limit != Extent{} || std::ranges::none_of(issue.faults, is_miss) || reads_astray));
      BOOST_TEST(std::ranges::count(issue.isas, "avx512_bf16") == std::ranges::count(issue.isas, "amx"));
    }
    issue.file = "as/if/a/user's.json";
  }
  const std::vector<std::string> dead =
      describe_dead_entries(issues, load_suites({{"regression"}}).layers, {"onednn"});
  BOOST_TEST(fmt::format("{}", fmt::join(dead, "; ")) == "");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
