
#include <set>

#include "harness/fuzz/random_case.h"
#include "harness/suite/runnable.h"
#include "harness/suite/suite.h"
#include "reference/support/parallel.h"
#include "tests/support.h"

namespace ulpbench::testing {

BOOST_FIXTURE_TEST_SUITE(fuzz_test, Sandbox)

BOOST_AUTO_TEST_CASE(the_openmp_kernels_survive_a_seeded_run) {
  const Outcome outcome = shell("ulpbench fuzz --backend openmp --cases 10000 --seed 1 --out found");
  BOOST_TEST(outcome.status == 0, outcome.out);
  BOOST_TEST(contains(outcome.out, "10000 case(s)"));
  BOOST_TEST(outcome.out.find("unsupported") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(it_draws_every_layer_and_only_runnable_cases) {
  std::set<std::string_view> seen;
  for (uint64_t i = 0; i < 2500; ++i) {
    Dice dice(0, i);
    const Case test = draw_case(all_layers(), dice);
    require_runnable(test, 0, 1);
    seen.insert(name_of(test.problem().layer));
  }
  BOOST_TEST(seen.size() == all_layers().size());
}

BOOST_AUTO_TEST_CASE(many_failures_of_one_fault_give_one_bundle_on_any_number_of_cores) {
  const std::string fuzz =
      "ulpbench_judge fuzz --backend 'reflection repeats the edge' --cases 300 --seed 4 --threads 1 --out ";
  BOOST_TEST(shell(fuzz + "a").status == 1);
  BOOST_TEST(shell("ls a").out == "pad-wrong_value-plain\n");
  BOOST_TEST(contains(read("a/pad-wrong_value-plain/case.json"), "reflect"));
  BOOST_TEST(
      shell("taskset -c $(taskset -cp $$ | grep -o '[0-9]*$') " + fuzz + "b; cmp a/*/case.json b/*/case.json")
          .status == 0);
}

BOOST_AUTO_TEST_CASE(known_issues_are_skipped_on_request) {
  write("known.json", R"({"issues": [{"reason": "planted", "layer": "pad"}]})");
  const Outcome outcome = shell(
      "ulpbench_judge fuzz --backend 'reflection repeats the edge' --cases 300 --known-issues known.json "
      "--out o");
  BOOST_TEST(outcome.status == 0);
  BOOST_TEST(contains(outcome.out, "xfail"));
  BOOST_TEST(shell("ls o").out == "");
}

BOOST_AUTO_TEST_CASE(a_run_that_verifies_nothing_fails) {
  const Outcome outcome = shell("ulpbench fuzz --backend onednn --layer pad --cases 20 --out o");
  BOOST_TEST(outcome.status == 1);
  BOOST_TEST(contains(outcome.err, "no case was verified"));
}

BOOST_AUTO_TEST_CASE(drawing_a_case_answers_a_signal) {
  const std::atomic<bool> stop = true;
  const StopScope scope(&stop);
  Dice dice(0, 0);
  BOOST_CHECK_THROW(draw_case(all_layers(), dice), Interrupted);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
