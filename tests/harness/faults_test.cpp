// Each fault that a check must catch, planted in a kernel of tests/faulty.
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

/// The faulty kernels are sound on the cases with one row.
constexpr std::string_view kSuite = R"({"defaults": {"layer": "relu"}, "cases": [
  {"name": "before", "inputs": [{"shape": [1, 3]}]},
  {"name": "planted", "tolerance": {"ulp": 4}, "outputs": [{"strides": [4, 1]}],
   "inputs": [{"shape": [2, 3], "strides": [4, 1], "values": [1, 2, -3, 4, -5, 6]}]},
  {"name": "after", "inputs": [{"shape": [1, 3]}]}]})";

struct Planted {
  std::string_view backend;
  std::string_view status;
  std::string_view kind;
  std::string_view message;
};

constexpr Planted kPlanted[] = {
    {"sound", "pass", "", ""},
    {"wrong", "fail", "wrong_value",
     "1 of 6 elements are out of tolerance; the worst is [0, 1]: expected 2, actual 3, 4.1943e+06 ULP apart "
     "with a "
     "tolerance of 4 ULP"},
    {"unwritten", "fail", "unwritten", "1 output element(s) were never written"},
    {"reads-past-end", "crash", "out_of_bounds", "0 bytes past the end of input_0"},
    {"reads-before-start", "crash", "out_of_bounds", "4 bytes before the start of input_0"},
    {"writes-past-end", "crash", "out_of_bounds", "0 bytes past the end of output_0"},
    {"writes-before-start", "crash", "out_of_bounds", "4 bytes before the start of output_0"},
    {"overruns-scratch", "crash", "out_of_bounds", "past the end of scratch memory"},
    {"writes-gap", "fail", "out_of_bounds", "stride gap of output_0, at offset 3"},
    {"reads-gap", "fail", "unstable", "actual"},
    {"changes-input", "fail", "changed_input", "element 0 of input_0 was 1 and is now 2"},
#ifndef __SANITIZE_ADDRESS__  // Its malloc cannot be told to poison.
    {"uses-heap", "fail", "unstable", "uninitialised"},
#endif
    {"uses-scratch", "fail", "unstable", "uninitialised"},
    {"wobbles", "pass", "", "two runs differ in 1 element(s), both within tolerance"},
    {"wrong-once", "fail", "unstable", "two runs differ"},
    {"wears-out", "fail", "after_timing", "wrong after the timing loop"},
    {"aborts-later", "crash", "crash", "in the timing loop"},
    {"segfaults", "crash", "crash", "SIGSEGV"},
    {"aborts", "crash", "crash", "SIGABRT"},
    {"exits", "crash", "crash", "exited with status 0"},
    {"is-killed", "crash", "crash", "memory runs out"},
    {"throws", "error", "error", "planted exception"},
    {"hangs", "timeout", "timeout", "no result after 3 s"},
};

/// Starts a run whose second case hangs, sends the harness `signal` once it does, and waits for the worker to
/// go.
Outcome signal_during_hang(const Sandbox& sandbox, std::string_view signal) {
  sandbox.write("s.json", kSuite);
  return sandbox.shell(fmt::format(R"(
    ulpbench_faulty run s.json --backend hangs --no-timing --json r.json --junit r.xml &
    for _ in $(seq 600); do [ -s worker.pid ] && break; sleep 0.05; done
    kill -{} $!; wait $!; status=$?
    for _ in $(seq 600); do grep -qs '^State:.[^Z]' /proc/$(cat worker.pid)/status || exit $status; sleep 0.05; done
    exit 99)",
                                   signal));
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(faults_test, Sandbox)

BOOST_AUTO_TEST_CASE(each_fault_gets_its_status_and_the_run_goes_on) {
  write("s.json", kSuite);
  for (const Planted& planted : kPlanted) {
    BOOST_TEST_CONTEXT(planted.backend) {
      const Outcome outcome =
          shell(fmt::format("ulpbench_faulty run s.json --backend {},openmp --timeout 3 --repetitions 2 "
                            "--sample-ms 1 --json r.json",
                            planted.backend));
      BOOST_TEST(outcome.status == (planted.status == "pass" ? 0 : 1));
      const Document results = json("r.json");
      const std::vector<Node> rows = results.root().at("results").items();
      BOOST_REQUIRE_EQUAL(rows.size(), 6);
      for (const size_t sound : {0, 1, 3, 4, 5}) BOOST_TEST(rows[sound].at("status").text() == "pass");
      const Node& row = rows[2];
      BOOST_TEST(row.at("status").text() == planted.status);
      BOOST_TEST((row.find("kind") ? row.at("kind").text() : "") == planted.kind);
      BOOST_TEST(contains(row.at("message").text(), planted.message));
      BOOST_TEST(row.at("implementation").text() == "planted");
      BOOST_TEST(row.find("timing").has_value() == (planted.status == "pass"));
    }
  }
}

BOOST_AUTO_TEST_CASE(the_padding_of_a_blocked_output_must_stay_zero) {
  write(
      "s.json",
      R"({"layer": "relu", "inputs": [{"shape": [2, 3], "layout": "aB4b"}], "outputs": [{"layout": "aB4b"}]})");
  BOOST_TEST(shell("ulpbench_faulty run s.json --backend sound --no-timing --no-save").status == 0);
  const Outcome outcome = shell("ulpbench_faulty run s.json --backend writes-gap --no-timing --no-save");
  BOOST_TEST(outcome.status == 1);
  BOOST_TEST(contains(outcome.out, "left the padding of output_0 not zero, at offset 3"));
}

BOOST_AUTO_TEST_CASE(the_printed_command_repeats_just_that_failure) {
  write("my suite's.json", R"json({"defaults": {"layer": "relu", "inputs": [{"shape": [2, 3]}]},
                             "cases": [{"name": "-a* $(touch hacked) 'b' [c]"}, {"name": "-aa $(touch hacked) 'b' c"}]})json");
  BOOST_TEST(
      shell(R"(ulpbench_faulty run "my suite's.json" --backend wrong --seed 9 --no-timing --json r.json)")
          .status == 1);
  const Document first = json("r.json");
  const Node row = first.root().at("results").item(0);
  BOOST_TEST(shell(row.at("command").text() + " --json again.json").status == 1);
  const Document again = json("again.json");
  BOOST_REQUIRE_EQUAL(again.root().at("results").size(), 1);
  BOOST_TEST(again.root().at("results").item(0).at("message").text() == row.at("message").text());
  BOOST_TEST(!std::filesystem::exists(path("hacked")));
}

BOOST_AUTO_TEST_CASE(a_signal_leaves_the_finished_cases_and_no_worker) {
  for (const auto& [signal, status] : {std::pair{"INT", 130}, {"TERM", 143}}) {
    const Sandbox sandbox;
    BOOST_TEST(signal_during_hang(sandbox, signal).status == status);
    const Document results = sandbox.json("r.json");
    BOOST_TEST(!results.root().at("complete").flag());
    BOOST_REQUIRE_EQUAL(results.root().at("results").size(), 1);
    BOOST_TEST(results.root().at("results").item(0).at("case").text() == "before");
    BOOST_TEST(contains(sandbox.read("r.xml"), R"(name="complete" value="false")"));
    BOOST_TEST(contains(sandbox.read("r.xml"), R"(<error message="the run was cut short, with 1 of 3)"));
  }
}

BOOST_AUTO_TEST_CASE(a_killed_harness_takes_its_worker_along_and_keeps_the_old_results) {
  write("r.json", "earlier");
  BOOST_TEST(signal_during_hang(*this, "KILL").status == 137);
  BOOST_TEST(read("r.json") == "earlier");
}

BOOST_AUTO_TEST_CASE(a_run_that_verifies_nothing_fails) {
  write("s.json", R"({"layer": "tanh", "inputs": [{"shape": [2, 3]}]})");
  const Outcome outcome = shell("ulpbench_faulty run s.json --backend sound --no-save");
  BOOST_TEST(outcome.status == 1);
  BOOST_TEST(contains(outcome.out, "1 unsupported on sound: only relu"));
  BOOST_TEST(contains(outcome.err, "no case was verified"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
