
#include <set>

#include "harness/fuzz/prospects.h"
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

BOOST_AUTO_TEST_CASE(a_known_issue_may_go_by_a_cases_features) {
  const auto outcome_with = [&](std::string_view features) {
    write("known.json",
          fmt::format(R"({{"issues": [{{"reason": "planted", "features": [{}]}}]}})", features));
    return shell(
        "ulpbench_judge run s.json --backend 'reflection repeats the edge' --no-timing --no-save "
        "--known-issues known.json");
  };
  write("s.json", R"({"layer": "pad", "params": {"mode": "reflect", "pads": [0, 1, 0, 1]},
                      "inputs": [{"shape": [1, 3], "dtype": "bf16", "values": [1, 2, 1000]}]})");
  for (const char* features :
       {R"("params.mode=reflect", "input_0.shape=1x*")", R"("*.dtype=s8|*.dtype=bf16", "!*.scale=*")",
        R"("input_0.data=large", "types=mixed", "output_0.order=row_major")"})
    BOOST_TEST(outcome_with(features).status == 0, features);
  for (const char* features : {R"("params.mode=reflect", "input_0.rank=3")",
                               R"("*.rank=2", "!input_0.dtype=bf16")", R"("*.data=nan")"})
    BOOST_TEST(outcome_with(features).status == 1, features);
  // An entry that names the case keeps its bound.
  BOOST_TEST(outcome_with(R"("*.rank=2"]}, {"reason": "small", "max_absolute_error": 0.001, "case": ["pad*")")
                 .status == 1);
  BOOST_TEST(contains(outcome_with(R"("input_0.dtyp=bf16")").err, "dtype"));
  for (const char* features :
       {R"("x.dtype=bf16")", R"("bf16")", R"("")", R"("!input_0.dtype=u8")",
        R"("*.rank=2", "!input_0.dtype=uint8")", R"("input_O.rank=2")", R"("params.axs=1")"})
    BOOST_TEST(outcome_with(features).status == 2, features);
}

BOOST_AUTO_TEST_CASE(a_fault_that_the_folder_holds_is_not_saved_again_but_still_fails) {
  const std::string fuzz =
      "ulpbench_judge fuzz --backend 'reflection repeats the edge' --cases 300 --out o --seed ";
  BOOST_TEST(shell(fuzz + "4").status == 1);
  const Outcome second = shell(fuzz + "5");
  BOOST_TEST(second.status == 1);
  BOOST_TEST(contains(second.out, "which was there already"));
  BOOST_TEST(shell("ls o").out == "pad-wrong_value-plain\n");
}

BOOST_AUTO_TEST_CASE(it_learns_what_a_back_end_declines) {
  Prospects prospects;
  const auto problem = [](uint64_t number) {
    Dice dice(0, number);
    return draw_case({find_layer("relu"), find_layer("softmax")}, dice).problem();
  };
  const auto is_supported = [](const Problem& each) {
    return each.input(0).dtype == DType::f32 && !each.in_place;
  };
  for (uint64_t i = 0; i < 600; ++i) prospects.learn(problem(i), is_supported(problem(i)));
  int wrong = 0;
  for (uint64_t i = 600; i < 800; ++i)
    wrong += prospects.is_promising(problem(i)) != is_supported(problem(i)) ? 1 : 0;
  BOOST_TEST(wrong <= 6);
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
