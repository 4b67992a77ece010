// Whatever the machine does to a run, no earlier file is damaged, no process stays, and it does not exit 0.
#include "harness/results/results_reader.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

struct Stressed : Sandbox {
  Stressed() { write("s.json", R"({"name": "r", "layer": "relu", "inputs": [{"shape": [40, 50]}]})"); }

  [[nodiscard]] std::string digests() const {
    return shell("find . -type f -not -name .out -not -name .err | sort | xargs sha1sum").out;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(stress_test, Stressed)

BOOST_AUTO_TEST_CASE(a_write_that_fails_half_way_changes_no_file) {
  write("s1.json", R"({"name": "first", "layer": "relu", "inputs": [{"shape": [9]}]})");
  write("s2.json", R"({"name": "second", "layer": "relu", "inputs": [{"shape": [9]}]})");
  // Each limit, in KiB, lets the command's smaller files through.
  for (const auto& [limit, command] :
       {std::pair{1, "ulpbench run s.json --no-timing --seed $seed --json r.json"},
        {12, "ulpbench dump s.json --seed $seed --out arrays"},
        {1, "ulpbench_faulty shrink s$seed.json --backend wrong --out bundle"},
        {1, "ulpbench report r.json --out page.html"}}) {
    BOOST_TEST_CONTEXT(command) {
      BOOST_REQUIRE_EQUAL(shell(fmt::format("seed=1; {}", command)).status, 0);
      const std::string before = digests();
      const Outcome outcome = shell(fmt::format("seed=2; ulimit -f {}; {} >/dev/null", limit, command));
      BOOST_TEST(outcome.status == 1);
      BOOST_TEST(contains(outcome.err, "File too large"));
      BOOST_TEST(digests() == before);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_bundle_that_cannot_be_written_does_not_cost_its_row) {
  const Outcome outcome =
      shell("ulimit -f 12; ulpbench_faulty run s.json --backend wrong --save-failures bugs --json r.json");
  BOOST_TEST(outcome.status == 1);
  BOOST_TEST(contains(outcome.err, "File too large"));
  BOOST_TEST(result("r.json", 0, "status") == "fail");
}

BOOST_AUTO_TEST_CASE(output_that_is_lost_is_an_error) {
  for (const char* command : {"list smoke", "--help", "--man", "run s.json --no-timing --no-save"}) {
    const Outcome outcome = shell(fmt::format("ulpbench {} >/dev/full", command));
    BOOST_TEST(outcome.status == 1);
    BOOST_TEST(contains(outcome.err, "cannot write to standard output"));
  }
}

BOOST_AUTO_TEST_CASE(runs_in_one_folder_keep_apart) {
  const std::string run = "ulpbench_faulty run s.json --backend wrong --no-timing --save-failures bugs";
  static_cast<void>(shell(fmt::format("for _ in 1 2 3 4; do {0} & {0} --json same.json & done; wait", run)));
  BOOST_TEST(shell("ls -A results | wc -l; ls bugs/*/case.json | wc -l").out == "4\n8\n");
  for (const std::filesystem::path& file : results_files({path("results"), path("same.json")}))
    BOOST_TEST(read_results(file).failures() == 1);
}

BOOST_AUTO_TEST_CASE(a_read_only_folder_needs_only_another_place_for_the_results) {
  // Not even root may write in /proc.
  const std::string run = "here=$PWD; cd /proc; ulpbench run $here/s.json --no-timing";
  const Outcome outcome = shell(run);
  BOOST_TEST(outcome.status == 2);
  BOOST_TEST(contains(outcome.err, "pass --json or --no-save"));
  BOOST_TEST(shell(run + " --no-save").status == 0);
  BOOST_TEST(shell(run + " --json $here/r.json").status == 0);
}

#ifndef __SANITIZE_ADDRESS__  // ASan cannot start under such a cap.
BOOST_AUTO_TEST_CASE(a_case_too_large_for_the_cap_on_memory_is_refused) {
  write("large.json", R"({"layer": "relu", "inputs": [{"shape": [8192, 8192]}]})");
  write("r.json", "earlier");
  const Outcome outcome = shell("ulimit -v 1000000; ulpbench run large.json --json r.json");
  BOOST_TEST(outcome.status == 2);
  BOOST_TEST(contains(outcome.err, "but 1.0 GiB is available"));
  BOOST_TEST(read("r.json") == "earlier");
}
#endif

BOOST_AUTO_TEST_CASE(a_run_that_is_stopped_before_its_first_result_keeps_the_earlier_file) {
  write("r.json", "earlier");
  const Outcome outcome = shell(
      "ulpbench_faulty run s.json --backend hangs --no-timing --json r.json >table & "
      "until [ -s table ]; do sleep 0.05; done; kill $!; wait $!");
  BOOST_TEST(outcome.status == 143);
  BOOST_TEST(read("r.json") == "earlier");
}

BOOST_AUTO_TEST_CASE(a_launcher_starts_each_worker) {
  write("launcher", "#!/bin/sh\necho \"$3\" >>started\nexec \"$@\"\n");
  BOOST_TEST(
      shell("chmod +x launcher; ULPBENCH_LAUNCHER=./launcher ulpbench run s.json --no-timing").status == 0);
  BOOST_TEST(read("started") == "onednn\nopenmp\n");
  const Outcome outcome = shell("ULPBENCH_LAUNCHER=./absent ulpbench run s.json --no-timing");
  BOOST_TEST(outcome.status == 2);
  BOOST_TEST(contains(outcome.err, "ULPBENCH_LAUNCHER"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
