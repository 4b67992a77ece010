#include "harness/suite/case_writer.h"
#include "harness/suite/suite.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

constexpr std::string_view kRelu = R"({"name": "r", "layer": "relu", "inputs": [{"shape": [20, 30]}]})";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(bundle_test, Sandbox)

BOOST_AUTO_TEST_CASE(a_bundle_replays_from_another_folder_under_another_seed) {
  write("s.json", kRelu);
  for (const std::string_view backend :
       {"wrong", "unwritten", "changes-input", "reads-past-end", "aborts", "throws"}) {
    BOOST_TEST_CONTEXT(backend) {
      BOOST_TEST(shell(fmt::format("ulpbench_faulty run s.json --backend {},openmp --seed 7 --no-timing "
                                   "--json first.json --save-failures bugs",
                                   backend))
                     .status == 1);
      BOOST_TEST(shell("ls bugs && rm -rf moved && mv bugs/r moved").out == "r\n");
      const Outcome replay = shell(fmt::format(
          "ulpbench_faulty run moved/case.json --backend {},recorded,openmp --no-timing --json again.json",
          backend));
      BOOST_TEST(replay.status == 1);
      BOOST_TEST(contains(replay.out, "this machine matches the recorded one"));
      for (const size_t row : {0, 1}) {
        for (const char* key : {"status", "kind", "message"})
          BOOST_TEST(result("again.json", row, key) == result("first.json", 0, key));
      }
      BOOST_TEST(result("again.json", 2, "status") == "pass");
    }
  }
}

BOOST_AUTO_TEST_CASE(it_holds_the_same_arrays_as_a_dump_and_keeps_the_bound) {
  write("s.json", kRelu);
  BOOST_TEST(shell("ulpbench_faulty run s.json --backend wrong --no-timing --no-save --save-failures bugs; "
                   "ulpbench dump s.json --out d &&"
                   "for f in input_0 expected_0 tolerance_0; do cmp d/$f.npy bugs/r/$f.npy || exit 9; done")
                 .status == 0);
  BOOST_TEST(json("bugs/r/case.json").root().at("tolerance").at("bound").text() == "typical");
  BOOST_TEST(shell("ulpbench check bugs/r/case.json bugs/r/actual_0.npy").status == 1);
  BOOST_TEST(shell("ulpbench check bugs/r/case.json bugs/r/expected_0.npy").status == 0);
}

BOOST_AUTO_TEST_CASE(a_replay_says_how_the_machine_differs) {
  write("s.json", kRelu);
  const Outcome outcome = shell(R"(
    ulpbench_faulty run s.json --backend wrong --threads 3 --no-timing --no-save --save-failures bugs >/dev/null
    sed -i 's/"cpu": "[^"]*"/"cpu": "Z80"/; s/"1.2.3"/"0.9"/' bugs/r/failure.json
    ulpbench_faulty run bugs --backend wrong --threads 1 --no-timing --no-save)");
  for (const char* difference : {"here and was Z80", "planted faults is 1.2.3 here and was 0.9",
                                 "the thread count is 1 here and was 3"}) {
    BOOST_TEST(contains(outcome.out, difference));
  }
}

BOOST_AUTO_TEST_CASE(a_name_stays_text_and_no_earlier_bundle_is_lost) {
  write("s.json", R"({"name": "../`<b>x", "layer": "relu", "inputs": [{"shape": [2, 3]}]})");
  const std::string run =
      "ulpbench_faulty run s.json --backend wrong --no-timing --no-save --save-failures bugs >/dev/null;";
  BOOST_TEST(shell(run + run + "ls bugs").out == "_.___b_x\n_.___b_x-2\n");
  BOOST_TEST(contains(read("bugs/_.___b_x/report.md"), "- Case: `` ../`<b>x ``, seed 0"));
  BOOST_TEST(contains(shell("ulpbench run bugs --backend recorded --no-save").out, "2 fail"));
}

BOOST_AUTO_TEST_CASE(reruns_show_where_a_fault_comes_and_goes) {
  write("s.json", kRelu);
  const auto diagnosis = [&](std::string_view backend) {
    return shell(fmt::format(
                     "ulpbench_faulty run s.json --backend {} --threads 2 --no-timing --no-save --diagnose",
                     backend))
        .out;
  };
  BOOST_TEST(contains(diagnosis("races"),
                      "it fails with 2, 3 thread(s) and passes with 1, whatever the instruction set"));
  BOOST_TEST(contains(diagnosis("wrong"), "with 1, 2, 3 thread(s) alike"));
}

BOOST_AUTO_TEST_CASE(every_shipped_case_reads_back_as_it_is_written) {
  for (const Case& test : load_cases({.suites = {"regression"}})) {
    const std::string text = case_text(test);
    const Case again = parse_case(text);
    BOOST_REQUIRE_EQUAL(case_text(again), text);
    if (test.problem().bytes_moved() < 1000) BOOST_REQUIRE(again.input_values(3) == test.input_values(3));
  }
}

BOOST_AUTO_TEST_CASE(a_backward_node_of_a_fused_graph_runs_and_survives_a_bundle) {
  // The gradient of B in A / B, which is [-3, -1.5], and then its negative.
  constexpr std::string_view kGraph = R"("inputs": [{"name": "a", "shape": [2], "values": [6, 8]},
      {"name": "b", "shape": [2], "values": [2, 4]}, {"name": "g", "shape": [2], "values": [-2, -3]}],
      "nodes": [{"layer": "neg", "inputs": ["g"], "outputs": ["dy"]},
                {"layer": "div", "inputs": ["a", "b"], "backward": {"output_gradients": ["dy"],
                 "input_gradients": [null, {"name": "db", "dtype": "bf16", "round": "must"}]}},
                {"layer": "neg", "inputs": ["db"], "outputs": ["y"]}],
      "outputs": [{"name": "y", "values": [3, 2.5]}])";
  write("f.json", fmt::format(R"({{"name": "f", "fused": "slope", {}}})", kGraph));
  BOOST_TEST(shell("ulpbench run f.json --backend recorded --no-save --save-failures bugs").status == 1);
  BOOST_TEST(
      contains(read("bugs/f/case.json"), R"([null, {"name": "db", "dtype": "bf16", "round": "must"}])"));
  BOOST_TEST(
      shell("ulpbench run bugs/f/case.json --backend openmp,recorded --no-timing --json r.json").status == 1);
  BOOST_TEST(result("r.json", 0, "status") == "pass");
  BOOST_TEST(contains(result("r.json", 1, "message"), "expected 1.5, actual 2.5"));
  BOOST_TEST(contains(rejection_of([&] { parse_case(fmt::format("{{{}}}", kGraph)); }),
                      R"(backward: is for a node of a graph that is "fused")"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
