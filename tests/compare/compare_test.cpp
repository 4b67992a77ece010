#include "harness/suite/case_writer.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

/// A made-up row, whose six passes lie within 1% of `time`.
struct MadeUp {
  std::string name = "a";
  double time = 100;
  std::string definition = "1";
  std::string status = "pass";
  int threads = 2;
  double calibration = 50;
  double used = 0.1;
  std::string implementation = "jit";
  std::string passes = "[0, 1, 2, 3, 4, 5]";
  double cpu_share = 1;
  double traffic = 0;

  [[nodiscard]] std::string json() const {
    std::vector<double> times;
    for (const double factor : {0.99, 1.01, 1.0, 0.995, 1.005, 1.0}) times.push_back(time * factor);
    const std::string timing = fmt::format(
        R"(, "timing": {{"samples_ns": {}, "passes": {}, "calibration_ns": {}, "cpu_ns": {}, "traffic_ns": {}}})",
        times, passes, std::vector(6, calibration), std::vector(6, time * cpu_share),
        std::vector(6, traffic));
    return fmt::format(
        R"({{"case": {}, "definition": "{}", "backend": "b", "status": "{}", "threads": {}, "implementation": "{}", "accuracy": {{"tolerance_used": {}}}{}}})",
        json_string(name), definition, status, threads, implementation, used, status == "pass" ? timing : "");
  }
};

struct Comparisons : Sandbox {
  void save(std::string_view file, const std::vector<MadeUp>& rows, std::string_view head = "") const {
    std::vector<std::string> texts;
    for (const MadeUp& row : rows) texts.push_back(row.json());
    write(file, fmt::format(R"({{"version": 1, {} "results": [{}]}})", head, fmt::join(texts, ", ")));
  }

  [[nodiscard]] Outcome compare(const std::vector<MadeUp>& before, const std::vector<MadeUp>& after,
                                std::string_view new_head = "", const std::string& options = "") const {
    save("old.json", before);
    save("new.json", after, new_head);
    return shell("ulpbench compare old.json new.json --json c.json --markdown c.md " + options);
  }

  [[nodiscard]] std::string said(size_t row, std::string_view key) const {
    return json("c.json").root().at("rows").item(row).at(key).text();
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(compare_test, Comparisons)

BOOST_AUTO_TEST_CASE(only_a_slowdown_beyond_the_threshold_exits_1) {
  for (const auto& [time, verdict] :
       {std::pair{105.0, "same"}, {50, "faster"}, {110, "too_noisy"}, {120, "slower"}}) {
    BOOST_TEST(compare({{}}, {{.time = time}}).status == (time == 120 ? 1 : 0));
    BOOST_TEST(said(0, "verdict") == verdict);
    BOOST_TEST(json("c.json").root().at("rows").item(0).at("ratio").number() == time / 100,
               boost::test_tools::tolerance(1e-9));
  }
  for (const char* same : {"25%", "25", "0.25"})
    BOOST_TEST(compare({{}}, {{.time = 120}}, "", std::string("--threshold ") + same).status == 0);
  BOOST_TEST(contains(compare({{}}, {{}}, "", "--threshold 1.1").err, "a ratio or a percentage"));
}

BOOST_AUTO_TEST_CASE(samples_back_to_back_or_a_slower_machine_prove_nothing) {
  const Outcome one_pass = compare({{}}, {{.time = 200, .passes = "[0, 0, 0, 0, 0, 0]"}});
  BOOST_TEST((one_pass.status == 0 && contains(one_pass.out, "more --passes")));
  BOOST_TEST(compare({{}}, {{.time = 200, .calibration = 100}}).status == 0);
  BOOST_TEST(said(0, "verdict") == "same");
  BOOST_TEST(compare({{}}, {{.calibration = 25}}).status == 0);
  BOOST_TEST(said(0, "verdict") == "too_noisy");
  BOOST_TEST(compare({{}}, {{.time = 400, .calibration = 100}}).status == 1);
}

BOOST_AUTO_TEST_CASE(slower_memory_excuses_only_a_case_that_waits_for_memory) {
  BOOST_TEST(compare({{.traffic = 100}}, {{.time = 200, .traffic = 200}}).status == 0);
  BOOST_TEST(said(0, "verdict") == "same");
  BOOST_TEST(compare({{.traffic = 100}}, {{.time = 200, .traffic = 100}}).status == 1);
  BOOST_TEST(compare({{.traffic = 2}}, {{.time = 200, .traffic = 4}}).status == 1);
  // A run from before traffic was measured.
  BOOST_TEST(compare({{}}, {{.time = 200, .traffic = 200}}).status == 1);
}

BOOST_AUTO_TEST_CASE(cases_match_by_what_they_compute) {
  const Outcome outcome = compare({{"a", 100, "1"}, {"b", 100, "2"}, {"c", 100, "3"}},
                                  {{"z", 100, "1"}, {"b", 900, "4"}, {"d", 100, "5"}});
  BOOST_TEST(outcome.status == 0);
  BOOST_TEST((said(0, "match") == "renamed" && said(1, "match") == "changed" && said(2, "match") == "added" &&
              said(3, "match") == "missing"));
  BOOST_TEST(compare({{"a"}}, {{"z", 200}}).status == 1);
  BOOST_TEST(
      contains(compare({{"a", 100, "1"}}, {{"b", 100, "2"}}).err, "no case on the same back end in common"));
}

BOOST_AUTO_TEST_CASE(a_definition_depends_on_the_computation_alone) {
  const auto definition = [](std::string_view keys) {
    return definition_of(
        parse_case(fmt::format(R"({{"layer": "elu", "inputs": [{{"shape": [4]}}]{}}})", keys)));
  };
  BOOST_TEST(definition("") == "7209cf51c743b276");
  BOOST_TEST(definition(R"(, "name": "n", "tags": "t", "seed": 3, "params": {"alpha": 1})") ==
             definition(""));
  BOOST_TEST(definition(R"(, "params": {"alpha": 2})") != definition(""));
  BOOST_TEST(definition(R"(, "tolerance": {"ulp": 9})") != definition(""));
}

BOOST_AUTO_TEST_CASE(statuses_accuracy_and_implementations_are_reported) {
  BOOST_TEST(compare({{}}, {{.status = "crash"}}).status == 1);
  const Outcome outcome = compare({{}}, {{.used = 0.8, .implementation = "ref"}});
  BOOST_TEST((outcome.status == 0 && contains(outcome.out, "accuracy drift: 0.1 -> 0.8") &&
              contains(outcome.out, "implementation jit -> ref")));
}

BOOST_AUTO_TEST_CASE(other_hardware_is_no_regression_but_other_options_are) {
  const Outcome hardware = compare({{}}, {{.time = 300}}, R"("machine": {"cpu": "Slow"},)");
  BOOST_TEST((hardware.status == 0 && contains(hardware.out, "CPU: none -> Slow") &&
              said(0, "verdict") == "slower"));
  BOOST_TEST(compare({{}}, {{.status = "fail"}}, R"("machine": {"cpu": "Slow"},)").status == 1);
  const Outcome options = compare({{}}, {{.time = 300, .threads = 1}}, R"("options": {"isa": "sse4"},)");
  BOOST_TEST((options.status == 1 && contains(options.out, "--isa: none -> sse4") &&
              contains(options.out, "b threads: 2 -> 1")));
  BOOST_TEST(
      compare({{}}, {{.time = 300, .threads = 1}, {}}, R"("options": {"thread_counts": [1, 2]},)").status ==
      0);
  BOOST_TEST((said(0, "match") == "added" && said(1, "verdict") == "same"));
}

BOOST_AUTO_TEST_CASE(a_side_may_be_several_runs) {
  save("old/1.json", {{}});
  save("old/2.json", {{}});
  save("slow.json", {{.time = 130}});
  save("fast.json", {{.time = 95}});
  BOOST_TEST(shell("ulpbench compare old slow.json").status == 1);
  BOOST_TEST(shell("ulpbench compare old slow.json,fast.json").status == 0);
  BOOST_TEST(shell("ulpbench compare --old old/1.json old/2.json --new slow.json").status == 1);
  BOOST_TEST(contains(shell("ulpbench compare --old old old/1.json --new slow.json").err, "stands twice"));
  save("old/3.json", {{.status = "timeout"}});
  save("wrong.json", {{.status = "fail"}});
  for (const char* worse : {"slow.json", "wrong.json"})
    BOOST_TEST(shell(std::string("ulpbench compare old ") + worse).status == 1);
}

BOOST_AUTO_TEST_CASE(names_stay_text_in_markdown) {
  BOOST_TEST(compare({{"<b>|@x\n"}}, {{"<b>|@x\n", 200}}).status == 1);
  BOOST_TEST(contains(read("c.md"), R"(| \<b\>\|\@x\\x0a | b | 100 ns | 200 ns | 2.000 |)"));
}

BOOST_AUTO_TEST_CASE(a_wrong_file_exits_2_with_the_cause) {
  save("good.json", {{}});
  for (
      const auto& [text, cause] :
      {std::pair{R"({"version": 1, "results": [)", "not valid JSON"},
       {R"({"version": 2, "results": []})", "reads version 1, not 2"},
       {R"({"cases": []})", "is not a results file"},
       {R"({"version": 1, "results": [{"case": "a", "backend": "b"}]})",
        R"(results[0]: "status" is required)"},
       {R"({"version": 1, "results": [{"case": "a", "backend": "b", "status": "pass", "timing": {"samples_ns": [-1]}}]})",
        "above 0"}}) {
    write("bad.json", text);
    for (const char* command :
         {"compare good.json bad.json", "report bad.json --out r.html", "merge bad.json --out m.json"}) {
      const Outcome outcome = shell(std::string("ulpbench ") + command);
      BOOST_TEST((outcome.status == 2 && contains(outcome.err, "bad.json: ")));
      BOOST_TEST(contains(outcome.err, cause));
    }
  }
  BOOST_TEST(contains(shell("ulpbench compare good.json good.json --json good.json").err, "already reads"));
}

BOOST_AUTO_TEST_CASE(a_misplaced_output_replaces_no_data) {
  save("1.json", {{}});
  save("2.json", {{}});
  write("model.onnx", "a model");
  write("s.json", R"({"layer": "relu", "inputs": [{"shape": [3]}]})");
  BOOST_REQUIRE(shell("ulpbench dump s.json --out .").status == 0);
  write("s.json", R"({"name": "g", "inputs": [{"name": "x", "shape": [1]}], "outputs": ["y"],
    "nodes": [{"layer": "add", "inputs": ["x", {"shape": [3], "file": "input_0.npy"}], "outputs": ["y"]}]})");
  for (const auto& [command, file] : {std::pair{"report --out [12].json", "1.json"},
                                      {"import 'benchdnn --ip mb1ic1oc1' --out model.onnx", "model.onnx"},
                                      {"run s.json --no-timing --json input_0.npy", "input_0.npy"}}) {
    const std::string before = read(file);
    const Outcome outcome = shell(std::string("ulpbench ") + command);
    BOOST_TEST((outcome.status == 2 && contains(outcome.err, file)));
    BOOST_TEST((read(file) == before));
  }
}

BOOST_AUTO_TEST_CASE(ab_takes_each_kind_of_side) {
  write("s.json", R"({"name": "r", "layer": "relu", "inputs": [{"shape": [4, 64]}]})");
  const std::string ab =
      "ulpbench_faulty ab s.json --rounds 2 --sample-ms 0.2 --threshold 100000% --json c.json ";
  for (const std::string& sides : {std::string("--old onednn --new openmp"),
                                   std::string(R"code(--old openmp --new "openmp@$(type -P ulpbench)")code"),
                                   fmt::format("--old onednn --new '{}'", ULPBENCH_ONEDNN_LIBRARY)}) {
    BOOST_TEST(shell(ab + sides).status == 0);
    BOOST_TEST(json("c.json").root().at("rows").item(0).at("ratio").number() > 0);
  }
  const Outcome failure = shell(ab + "--old sound --new wrong");
  BOOST_TEST((failure.status == 1 && contains(failure.out, "NEW FAILURE")));
  BOOST_TEST(contains(shell(ab + "--old wrong --new wrong").err, "no case could be timed"));
  BOOST_TEST(contains(shell(ab + "--old openmp --new absent").err, "neither a back end nor a file"));
  BOOST_TEST(shell(ab + "--old openmp --new openmp@/bin/true").status == 2);
}

BOOST_AUTO_TEST_CASE(a_run_on_a_busy_machine_gets_a_warning) {
  BOOST_TEST(compare({{}}, {{.cpu_share = 0.9}}).out.find("busy") == std::string::npos);
  BOOST_TEST(
      contains(compare({{}}, {{.cpu_share = 0.5}}).out, "new.json: the kernels were often off their cores"));
}

BOOST_AUTO_TEST_CASE(many_missing_cases_are_counted_but_not_all_listed) {
  std::vector<MadeUp> many = {{}};
  for (int i = 0; i < 30; ++i)
    many.push_back({.name = fmt::format("gone-{}", i), .definition = fmt::format("d{}", i)});
  const std::string text = compare(many, {{}}).out;
  BOOST_TEST(contains(text, "1 same, 30 missing"));
  BOOST_TEST((contains(text, "gone-9 ") && text.find("gone-10") == std::string::npos));
  BOOST_TEST(json("c.json").root().at("rows").size() == 31);
}

BOOST_AUTO_TEST_CASE(a_new_run_that_proves_nothing_or_breaks_further_exits_1) {
  BOOST_TEST(compare({{}}, {{}}, R"("complete": false,)").status == 1);
  BOOST_TEST(compare({{}}, {}, R"("complete": false,)").status == 1);
  BOOST_TEST(compare({{}}, {{}}, R"("summary": {"cases": 2},)").status == 1);
  BOOST_TEST(compare({{}}, {{.status = "unsupported"}}).status == 1);
  const MadeUp other{"b", 100, "2"};
  const MadeUp wrong{.status = "fail", .used = 10};
  BOOST_TEST(compare({wrong, other}, {wrong, other}).status == 0);
  BOOST_TEST(compare({wrong, other}, {{.status = "crash"}, other}).status == 1);
  BOOST_TEST(compare({wrong, other}, {{.status = "fail", .used = 30}, other}).status == 1);
}

BOOST_AUTO_TEST_CASE(one_pass_is_enough_for_a_slowdown_that_no_noise_explains) {
  const std::string one_pass = "[0, 0, 0, 0, 0, 0]";
  BOOST_TEST(compare({{.passes = one_pass}}, {{.time = 221'500, .passes = one_pass}}).status == 1);
  BOOST_TEST(said(0, "verdict") == "slower");
  BOOST_TEST(compare({{.passes = one_pass}}, {{.time = 300, .passes = one_pass}}).status == 0);
}

BOOST_AUTO_TEST_CASE(what_was_not_compared_is_not_vouched_for_and_fails_strict) {
  const MadeUp other{"b", 100, "2"};
  BOOST_TEST(contains(compare({{}, other}, {{}, other}, "", "--strict").out, "No regression"));
  for (const std::vector<MadeUp>& after : std::vector<std::vector<MadeUp>>{
           {other}, {{.status = "unsupported"}, other}, {{.status = "inconclusive"}, other}}) {
    const Outcome lenient = compare({{}, other}, after);
    BOOST_TEST(lenient.status == 0);
    BOOST_TEST(lenient.out.find("No regression") == std::string::npos);
    BOOST_TEST(compare({{}, other}, after, "", "--strict").status == 1);
    BOOST_TEST(compare({{}, other}, after, "", "--strict --filter b").status == 0);
  }
  BOOST_TEST(compare({{}}, {{.used = 0.8}}, "", "--strict").status == 1);
  BOOST_TEST(compare({{.used = 0.8}}, {{}}, "", "--strict").status == 0);
  BOOST_TEST(contains(compare({{}}, {{}}, "", "--filter z").err, "matches no case"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
