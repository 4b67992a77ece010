// Kernels that are right on their first call, and yet wrong.
#include <unistd.h>

#include "harness/run/check.h"
#include "harness/run/other_data.h"
#include "harness/run/row_timing.h"
#include "tests/misbehaving.h"

namespace ulpbench::testing {
namespace {

struct Misdeed {
  std::string_view behaviour;
  std::string_view kind;
  std::string_view diagnosis;
};

constexpr Misdeed kMisdeeds[] = {
    {"accumulates", "later_call", "an accumulator is zeroed only in prepare"},
    {"accumulates-aside", "later_call", "an accumulator is zeroed only in prepare"},
    {"second-call", "later_call", "wrong on its second call only"},
    {"idles", "later_call", "after its first call it writes nothing"},
    {"half-the-rows", "later_call", "after its first call it writes only 10 of 20 elements"},
    {"half-the-terms", "later_call", "right on its first call, but wrong on the next ones"},
    {"wrong-from-fourth-call", "later_call", "wrong on a later one with new data"},
    {"replays", "stale_input", "replays the result of its first call"},
    {"precomputes", "stale_input", "computes its result in prepare"},
    {"packs", "stale_input", "keeps a copy of input_1 from prepare"},
    {"packs-lazily", "stale_input", "keeps a copy of input_1 from its first call"},
    {"caches-by-first-input", "stale_input", "replays a cached result when only input_1 has changed"},
    {"skips-half-on-the-same-weights", "stale_input", "the data that it saw in an earlier call"},
    {"rounds-up", "rounding_mode", "to round upward"},
#ifdef __SSE__
    {"truncates-in-sse", "rounding_mode", "to round toward zero"},
#endif
};

constexpr std::string_view kTimedRun =
    "run s.json --plugin p.so --backend plugin --json r.json --sample-ms 20 ";

constexpr std::string_view kGraphOfProducts =
    R"({"name": "g", "inputs": [{"name": "x", "shape": [4, 8]}], "nodes": [
  {"name": "first", "layer": "matmul", "inputs": ["x", {"shape": [8, 8]}], "outputs": ["h"]},
  {"name": "second", "layer": "matmul", "inputs": ["h", {"shape": [8, 5]}], "outputs": ["y"]}], "outputs": ["y"]})";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(later_calls_test, Misbehaving)

BOOST_AUTO_TEST_CASE(each_misdeed_fails_its_own_case_and_is_named) {
  for (const auto& [behaviour, kind, diagnosis] : kMisdeeds) {
    for (const char* timing : {"--no-timing", "--repetitions 1"}) {
      BOOST_TEST_CONTEXT(behaviour << " " << timing) {
        BOOST_TEST(with(behaviour, std::string(kTimedRun) + timing).status == 1);
        BOOST_REQUIRE_EQUAL(result("r.json", 0, "status"), "fail");
        BOOST_TEST(result("r.json", 0, "kind") == kind);
        BOOST_TEST(contains(result("r.json", 0, "diagnosis"), diagnosis));
        BOOST_TEST(result("r.json", 1, "status") == "pass");
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_large_case_that_its_workers_have_let_go_is_still_drilled_again) {
  // Large in its output, which ends the workers, and in its inputs, which only unloads them.
  for (const std::string_view large :
       {R"({"layer": "matmul", "inputs": [{"shape": [1600, 2]}, {"shape": [2, 1600]}]})",
        R"({"layer": "matmul", "inputs": [{"shape": [2, 3000]}, {"shape": [3000, 3000]}]})"}) {
    BOOST_REQUIRE(is_large(parse_case(large).problem()));
    write("large.json", large);
    BOOST_TEST(check("caches-by-first-input", "--backend openmp", "large.json").status == 1);
    BOOST_TEST(result("r.json", 0, "status") == "pass");
    BOOST_TEST(result("r.json", 1, "kind") == "stale_input");
  }
}

BOOST_AUTO_TEST_CASE(the_buffer_of_an_earlier_preparation_cannot_be_read) {
  // A pipe reports a bad address, where a read would crash.
  std::array<int, 2> ends{};
  BOOST_REQUIRE(pipe(ends.data()) == 0);
  std::optional<GuardedBuffer> buffer(std::in_place, "x", 100, 4, kAgainstStart);
  const std::byte* const first = buffer->bytes().data();
  BOOST_TEST(::write(ends[1], first, 1) == 1);
  buffer.reset();
  BOOST_TEST(::write(ends[1], first, 1) == -1);
  for (const int end : ends) close(end);
}

BOOST_AUTO_TEST_CASE(a_stray_write_on_new_data_is_seen) {
  BOOST_TEST(check("strays-from-fourth-call").status == 1);
  BOOST_TEST(result("r.json", 0, "kind") == "out_of_bounds");
}

BOOST_AUTO_TEST_CASE(an_input_whose_layout_is_any_may_be_packed) {
  write("any.json",
        R"({"layer": "matmul", "inputs": [{"shape": [4, 8]}, {"shape": [8, 5], "layout": "any"}]})");
  for (const char* behaviour : {"packs", "packs-lazily", "caches-by-first-input"})
    BOOST_TEST(check(behaviour, "", "any.json").status == 0);
  BOOST_TEST(check("precomputes", "", "any.json").status == 1);
}

BOOST_AUTO_TEST_CASE(a_result_that_does_not_depend_on_an_input_is_no_stale_one) {
  write(
      "flat.json",
      R"({"layer": "relu", "inputs": [{"shape": [9], "fill": {"kind": "uniform", "min": -2, "max": -1}}]})");
  BOOST_TEST(shell("ulpbench run flat.json --no-timing --no-save --strict").status == 0);
}

BOOST_AUTO_TEST_CASE(such_a_failure_is_bundled_shrunk_and_found_in_a_graph) {
  BOOST_TEST(check("precomputes", "--save-failures bugs").status == 1);
  BOOST_TEST(check("precomputes", "", "bugs/planted/case.json").status == 1);
  BOOST_TEST(shell("ulpbench run bugs/planted --backend recorded --no-save").status == 1);
  BOOST_TEST(
      contains(with("idles", "shrink s.json --filter planted --plugin p.so --out small").out, "f32[2,1]"));
  write("g.json", kGraphOfProducts);
  BOOST_TEST(check("replays", "", "g.json").status == 1);
  BOOST_TEST(result("r.json", 0, "wrong_node") == "first");
}

#ifdef __SSE__
BOOST_AUTO_TEST_CASE(flush_to_zero_left_on_is_noted_for_that_case_alone) {
  const Outcome outcome = check("flushes");
  BOOST_TEST(outcome.status == 0);
  BOOST_TEST(contains(outcome.out, "warning: planted on mine: it leaves flush-to-zero on"));
}
#endif

BOOST_AUTO_TEST_CASE(a_second_preparation_that_declines_hides_nothing) {
  BOOST_TEST(check("wrong-then-declines", "--filter planted").status == 1);
  BOOST_TEST(result("r.json", 0, "kind") == "wrong_value");
  BOOST_TEST(check("declines-later", "--filter planted").status == 1);
  BOOST_TEST(result("r.json", 0, "status") == "inconclusive");
}

BOOST_AUTO_TEST_CASE(every_timing_pass_is_checked_and_its_failure_is_saved) {
  for (const auto& [behaviour, diagnosis] : {std::pair{"idles-when-timed", "does not write all its results"},
                                             {"replays-when-timed", "replays its result on new data"},
                                             {"replays-a-part-when-timed", "wrong on new data"},
                                             {"wrong-in-second-pass", "wrong after the timing loop"}}) {
    BOOST_TEST_CONTEXT(behaviour) {
      const std::string options =
          fmt::format("--filter planted --repetitions 3 --save-failures {}", behaviour);
      BOOST_TEST(with(behaviour, std::string(kTimedRun) + options).status == 1);
      BOOST_REQUIRE_EQUAL(result("r.json", 0, "status"), "fail");
      BOOST_TEST(result("r.json", 0, "kind") == "after_timing");
      BOOST_TEST(contains(result("r.json", 0, "message"), diagnosis));
      BOOST_TEST(!json("r.json").root().at("results").item(0).find("timing"));
      BOOST_TEST(exists(path(behaviour) / "planted/case.json"));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_timed_graph_is_checked_too) {
  write("s.json", kGraphOfProducts);
  BOOST_TEST(
      with("idles-when-timed", std::string(kTimedRun) + "--repetitions 2 --save-failures bugs").status == 1);
  BOOST_TEST(result("r.json", 0, "wrong_node") == "first");
  BOOST_TEST(exists(path(result("r.json", 0, "bundle")) / "case.json"));
  BOOST_TEST(with("replays-when-timed", std::string(kTimedRun) + "--repetitions 1").status == 1);
  BOOST_TEST(contains(result("r.json", 0, "message"), "the first of 2"));
  BOOST_TEST(
      with("replays-a-part-when-timed", std::string(kTimedRun) + "--repetitions 1 --save-failures bugs")
          .status == 1);
  BOOST_TEST(contains(result("r.json", 0, "message"), "wrong on new data"));
  BOOST_TEST(exists(path(result("r.json", 0, "bundle")) / "case.json"));
}

BOOST_AUTO_TEST_CASE(an_excused_crash_does_not_hide_the_nodes_after_it) {
  write("g.json", kGraphOfProducts);
  write("k.json", R"({"issues": [{"reason": "crashes", "case": "g/first"}]})");
  BOOST_TEST(check("aborts-or-errs", "--known-issues k.json", "g.json").status == 1);
  BOOST_TEST(result("r.json", 0, "wrong_node") == "second");
}

BOOST_AUTO_TEST_CASE(ab_checks_both_sides_in_every_round) {
  for (const char* behaviour : {"idles", "wrong-in-second-pass"}) {
    const std::string command = "ab s.json --filter planted --rounds 2 ";
    const Outcome as_new = with(behaviour, command + "--old openmp --new p.so");
    BOOST_TEST(as_new.status == 1);
    BOOST_TEST(contains(as_new.out, "NEW FAILURE"));
    const Outcome as_old = with(behaviour, command + "--old p.so --new openmp");
    BOOST_TEST(as_old.status == 2);
    BOOST_TEST(contains(as_old.out, "the old side fails"));
  }
}

BOOST_AUTO_TEST_CASE(a_time_far_below_the_roofline_gets_a_warning) {
  // 2e6 operations take 20 us at 100 GFLOP/s.
  const Case test =
      parse_case(R"({"layer": "matmul", "inputs": [{"shape": [100, 100]}, {"shape": [100, 100]}]})");
  const Roofline roofline{1, 100, {{1, 32768, 200}, {0, naive::kInfinity, 10}}};
  for (const auto& [nanoseconds, warnings] : {std::pair{370.0, 1U}, {10'000.0, 0U}}) {
    Row row{.timing = Timing{{{.wall_ns = nanoseconds}}}};
    warn_of_impossible_time(test, roofline, row);
    BOOST_TEST(row.warnings.size() == warnings);
  }
}

BOOST_AUTO_TEST_CASE(a_plugin_that_verifies_nothing_fails_the_run) {
  const Outcome outcome =
      with("declines", "run s.json --filter planted --plugin p.so --no-timing --json r.json --junit r.xml");
  BOOST_TEST(outcome.status == 1);
  BOOST_TEST(contains(outcome.err, "no case was verified on the plugin mine"));
  BOOST_TEST(contains(read("r.xml"), R"(errors="1")"));
  BOOST_TEST(with("declines", "run s.json --plugin p.so --no-timing --no-save").status == 0);
  write("g.json", kGraphOfProducts);
  BOOST_TEST(check("declines", "--fallback openmp", "g.json").status == 1);
  BOOST_TEST(check("", "--fallback openmp", "g.json").status == 0);
}

BOOST_AUTO_TEST_CASE(even_one_index_is_read_afresh_and_stays_valid) {
  for (const int index : {-3, 0, 2}) {
    const Case test = parse_case(fmt::format(
        R"({{"layer": "gather", "inputs": [{{"shape": [3]}}, {{"shape": [], "values": [{}]}}]}})", index));
    const Problem& problem = test.problem();
    BOOST_TEST(alterable_inputs(problem).size() == 2);
    const double other = other_data(problem, problem.input(1), test.values_of(problem.input(1), 0))[0];
    BOOST_TEST((other != index && other >= 0 && other <= 2));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
