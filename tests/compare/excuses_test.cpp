// A failure that is accepted must cover no other.
#include "tests/compare/baselines.h"

namespace ulpbench::testing {

BOOST_FIXTURE_TEST_SUITE(excuses_test, Baselines)

BOOST_AUTO_TEST_CASE(an_accepted_fault_hides_no_second_one) {
  store("idles");
  BOOST_TEST(gate("imprecise-and-idles").status == 1);
  write("k.json", R"({"issues": [{"reason": "idle", "case": "planted", "kind": "later_call"}]})");
  BOOST_TEST(check("idles", "--known-issues k.json").status == 0);
  BOOST_TEST(check("imprecise-and-idles", "--known-issues k.json").status == 1);
  edit(R"(s/]}/, {"reason": "off", "layer": "matmul", "max_absolute_error": 1e-9}&/)", "k.json");
  BOOST_TEST(check("imprecise-and-idles", "--known-issues k.json").status == 1);
  edit("s/1e-9/1e-2/", "k.json");
  BOOST_TEST(check("imprecise-and-idles", "--known-issues k.json").status == 0);
  write("k.json", R"({"issues": [{"reason": "scribbles", "case": "planted", "kind": "changed_input"}]})");
  BOOST_TEST(check("imprecise-and-changes-input", "--known-issues k.json").status == 1);
}

BOOST_AUTO_TEST_CASE(a_fault_that_timing_shows_behind_another_can_be_accepted) {
  store("imprecise-and-idles-when-timed");
  const std::string command =
      "run s.json --plugin p.so --backend plugin --repetitions 1 --sample-ms 20 --baseline base.json --json "
      "r.json";
  BOOST_TEST(with("imprecise-and-idles-when-timed", command).status == 1);
  write("base.json", read("r.json"));
  BOOST_TEST(with("imprecise-and-idles-when-timed", command).status == 0);
  BOOST_TEST(result("r.json", 0, "kind") == "after_timing");
}

BOOST_AUTO_TEST_CASE(compare_sees_a_crash_behind_an_excuse) {
  write("k.json", R"({"issues": [{"reason": "off", "case": "planted"}]})");
  store(kSlightlyOff, "--known-issues k.json");
  BOOST_TEST(check("aborts", "--known-issues k.json").status == 0);
  BOOST_TEST(shell("ulpbench compare base.json r.json").status == 1);
  BOOST_TEST(shell("ulpbench compare r.json r.json").status == 0);
}

BOOST_AUTO_TEST_CASE(an_excused_crash_verifies_nothing) {
  write("k.json", R"({"issues": [{"reason": "crashes", "case": "planted"}]})");
  BOOST_TEST(contains(check("aborts", "--known-issues k.json --filter planted").err, "no case was verified"));
  store("");
  BOOST_TEST(check("aborts", "--known-issues k.json").status == 0);
  BOOST_TEST(shell("ulpbench compare base.json r.json --strict").status == 1);
}

BOOST_AUTO_TEST_CASE(strict_sees_a_doubtful_node_behind_an_excused_one) {
  write("g.json", R"({"name": "g", "inputs": [{"name": "x", "shape": [4, 8]},
    {"name": "v", "shape": [1, 400], "fill": "special"}], "outputs": ["y", "z"], "nodes": [
    {"name": "off", "layer": "matmul", "inputs": ["x", {"shape": [8, 8]}], "outputs": ["y"]},
    {"name": "blind", "layer": "matmul", "inputs": ["v", {"shape": [400, 40]}], "outputs": ["z"]}]})");
  write("k.json", R"({"issues": [{"reason": "off", "case": "g/off"}]})");
  BOOST_TEST(check(kSlightlyOff, "--known-issues k.json", "g.json").status == 0);
  const Outcome strict = check(kSlightlyOff, "--known-issues k.json --strict", "g.json");
  BOOST_TEST(strict.status == 1);
  BOOST_TEST(contains(strict.out, R"(node "blind" is inconclusive)"));
}

BOOST_AUTO_TEST_CASE(both_gates_stop_at_many_more_misses_and_at_another_kind) {
  for (const auto& [before, after] : {std::pair{"offsets ELEMENTS=1", "offsets ELEMENTS=20"},
                                      {"scales SCALED_BY=1e-4", "imprecise-and-changes-input"}}) {
    store(before);
    BOOST_TEST(gate(after).status == 1);
    BOOST_TEST(shell("ulpbench compare base.json r.json").status == 1);
  }
}

BOOST_AUTO_TEST_CASE(an_accepted_fault_of_memory_hides_none_of_later_calls) {
  for (const std::string accepted : {"skips-one", "changes-input"}) {
    store(accepted);
    BOOST_TEST(gate(accepted, "--strict").status == 0);
    BOOST_TEST(gate(accepted + "-and-decays").status == 1);
    BOOST_TEST(result("r.json", 0, "kind") == "later_call");
    BOOST_TEST(gate(accepted + "-and-packs").status == 1);
    BOOST_TEST(result("r.json", 0, "kind") == "stale_input");
  }
}

BOOST_AUTO_TEST_CASE(an_accepted_crash_hides_no_wrong_result_before_it) {
  store("aborts-later");
  BOOST_TEST(gate("aborts-later", "--strict").status == 0);
  BOOST_TEST(gate("aborts-later-and-errs").status == 1);
  BOOST_TEST(shell("ulpbench compare base.json r.json").status == 1);
}

BOOST_AUTO_TEST_CASE(an_accepted_node_hides_no_fault_of_the_chain) {
  write("g.json", R"({"name": "g", "inputs": [{"name": "x", "shape": [4, 8]}], "outputs": ["y"], "nodes": [
      {"layer": "matmul", "inputs": ["x", {"shape": [8, 8], "layout": "any"}], "outputs": ["a"]},
      {"layer": "matmul", "inputs": ["a", {"shape": [8, 8], "layout": "any"}], "outputs": ["y"]}]})");
  store("offsets ELEMENTS=1", "", "g.json");
  BOOST_TEST(gate("offsets ELEMENTS=1", "--strict", "g.json").status == 0);
  BOOST_TEST(gate("offsets-one-and-shares-weights", "", "g.json").status == 1);
  BOOST_TEST(contains(result("r.json", 0, "message"), "when the graph runs as a whole"));
}

BOOST_AUTO_TEST_CASE(a_miss_is_held_to_its_size_where_there_is_no_tolerance) {
  write(
      "s.json",
      R"({"name": "c", "layer": "neg", "inputs": [{"shape": [2], "values": [1, 2]}], "outputs": [{"values": [-1, -2.5]}]})");
  BOOST_TEST(shell("ulpbench run s.json --backend recorded --json base.json").status == 1);
  const std::string gated = "ulpbench run s.json --backend recorded --baseline base.json --json r.json";
  BOOST_TEST(shell(gated).status == 0);
  edit("s/-2.5/1e30/");
  BOOST_TEST(shell(gated).status == 1);
  BOOST_TEST(shell("ulpbench compare base.json r.json").status == 1);
}

BOOST_AUTO_TEST_CASE(an_accepted_nan_hides_no_wrong_number_beside_it) {
  write(
      "s.json",
      R"({"name": "c", "layer": "add", "inputs": [{"shape": [2], "values": [1, 2]}, {"shape": [], "values": [0.1]}],
                      "outputs": [{"values": ["nan", 2.1001]}]})");
  BOOST_TEST(shell("ulpbench run s.json --backend recorded --json base.json").status == 1);
  const std::string gated = "ulpbench run s.json --backend recorded --baseline base.json --json r.json";
  BOOST_TEST(shell(gated).status == 0);
  edit("s/2.1001/1e6/");
  BOOST_TEST(shell(gated).status == 1);
  BOOST_TEST(shell("ulpbench compare base.json r.json").status == 1);
}

BOOST_AUTO_TEST_CASE(a_race_among_threads_excuses_nothing_on_one) {
  write("s.json", R"({"cases": [{"layer": "relu", "inputs": [{"shape": [2, 3]}]}]})");
  const std::string run = "ulpbench_faulty run s.json --backend uses-scratch --no-timing ";
  BOOST_TEST(shell(run + "--threads 2 --json base.json").status == 1);
  BOOST_REQUIRE_EQUAL(result("base.json", 0, "kind"), "unstable");
  BOOST_TEST(shell(run + "--threads 3 --baseline base.json --no-save").status == 0);
  BOOST_TEST(shell(run + "--threads 1 --baseline base.json --no-save").status == 1);
}

BOOST_AUTO_TEST_CASE(each_output_is_held_to_its_own_past) {
  write(
      "s.json",
      R"({"name": "c", "layer": "layer_norm", "params": {"epsilon": 0}, "inputs": [{"shape": [1, 2], "values": [1, 3]}, {"shape": [2], "values": [1, 1]}],
                      "outputs": [{"values": [-1, 900]}, {"values": [2]}]})");
  BOOST_TEST(shell("ulpbench run s.json --backend recorded --json base.json").status == 1);
  const std::string gated = "ulpbench run s.json --backend recorded --baseline base.json --json r.json";
  BOOST_TEST(shell(gated).status == 0);
  edit(R"(s/"values": \[2\]/"values": [3]/)");
  BOOST_TEST(shell(gated).status == 1);
  BOOST_TEST(shell("ulpbench compare base.json r.json").status == 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
