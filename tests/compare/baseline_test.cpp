// run --baseline, and what --resume and merge must find unchanged.
#include "tests/compare/baselines.h"

namespace ulpbench::testing {

BOOST_FIXTURE_TEST_SUITE(baseline_test, Baselines)

BOOST_AUTO_TEST_CASE(a_stored_failure_is_accepted_until_it_doubles_or_changes) {
  store(kSlightlyOff);
  for (const std::string_view alike :
       {kSlightlyOff, {"scales SCALED_BY=1.9e-4"}, {"scales SCALED_BY=2e-5"}}) {
    BOOST_TEST(gate(alike, "--strict").status == 0);
    BOOST_TEST(result("r.json", 0, "status") == "xfail");
  }
  for (const auto& [worse, reason] : {std::pair{"scales SCALED_BY=2.1e-4", "of its tolerance, and used"},
                                      {"scales SCALED_BY=0.5", "it was a failure of kind precision"},
                                      {"aborts", "it was a failure of kind precision"},
                                      {"declines", "no longer verified"}}) {
    BOOST_TEST(gate(worse, "--junit r.xml").status == 1);
    BOOST_TEST(contains(result("r.json", 0, "regression"), reason));
    BOOST_TEST(contains(read("r.xml"), reason));
    BOOST_TEST(
        shell(fmt::format("MISBEHAVE={} {} --no-save", worse, result("r.json", 0, "command"))).status == 1);
  }
  const Outcome mended = gate("", "--strict");
  BOOST_TEST(mended.status == 0);
  BOOST_TEST(contains(mended.out, "it failed in the baseline and passes now"));
}

BOOST_AUTO_TEST_CASE(a_gated_run_is_a_baseline_in_its_turn) {
  store("aborts");
  BOOST_TEST(gate("aborts").status == 0);
  write("base.json", read("r.json"));
  BOOST_TEST(gate("aborts").status == 0);
  BOOST_TEST(gate("idles").status == 1);
}

BOOST_AUTO_TEST_CASE(a_graph_that_stops_after_a_wrong_node_matches_its_own_baseline) {
  write("g.json", R"({"name": "g", "inputs": [{"name": "x", "shape": [4, 8]}], "outputs": ["y"], "nodes": [
    {"layer": "matmul", "inputs": ["x", {"shape": [8, 8]}], "outputs": ["h"]}, {"layer": "relu", "inputs": ["h"], "outputs": ["y"]}]})");
  store(kSlightlyOff, "", "s.json g.json");
  BOOST_TEST(gate(kSlightlyOff, "", "s.json g.json").status == 0);
}

BOOST_AUTO_TEST_CASE(a_row_that_was_verified_must_stay_so) {
  store("");
  BOOST_TEST(check("declines").status == 0);
  BOOST_TEST(gate("declines").status == 1);
  BOOST_TEST(gate(kSlightlyOff).status == 1);
  edit(R"(s/"tags"/"tolerance": {"rtol": 0, "atol": 1e9}, &/)");
  BOOST_TEST(gate("scales SCALED_BY=0.5").status == 1);
  BOOST_TEST(result("r.json", 0, "status") == "inconclusive");
}

BOOST_AUTO_TEST_CASE(a_case_is_known_by_what_it_computes) {
  store(kSlightlyOff);
  edit("s/planted/renamed/");
  BOOST_TEST(gate(kSlightlyOff, "--strict").status == 0);
  edit(R"(s/renamed/planted/; s/\[4, 8\]/[3, 8]/)");
  BOOST_TEST(gate(kSlightlyOff).status == 1);
}

BOOST_AUTO_TEST_CASE(a_manifest_does_not_hide_a_regression_unless_the_fault_comes_and_goes) {
  write("k.json", R"({"issues": [{"reason": "off", "case": "planted"}]})");
  store(kSlightlyOff, "--known-issues k.json");
  BOOST_TEST(gate(kSlightlyOff, "--known-issues k.json").status == 0);
  BOOST_TEST(gate("scales SCALED_BY=1e-2", "--known-issues k.json").status == 1);
  edit(R"(s/"case"/"intermittent": true, &/)", "k.json");
  store("", "--known-issues k.json");
  BOOST_TEST(result("r.json", 0, "status") == "pass");
  BOOST_TEST(gate(kSlightlyOff, "--known-issues k.json --strict").status == 0);
}

BOOST_AUTO_TEST_CASE(strict_also_stops_at_drift) {
  store("");
  BOOST_TEST(gate("scales SCALED_BY=4e-7").status == 0);
  BOOST_TEST(gate("scales SCALED_BY=4e-7", "--strict").status == 1);
  BOOST_TEST(contains(result("r.json", 0, "regression"), "accuracy drift"));
  store("scales SCALED_BY=4e-7");
  BOOST_TEST(gate("", "--strict").status == 0);
}

BOOST_AUTO_TEST_CASE(strict_misses_only_what_the_same_selection_would_have_run) {
  write("elsewhere/s.json",
        R"({"name": "other", "layer": "matmul", "inputs": [{"shape": [2, 2]}, {"shape": [2, 2]}]})");
  store("", "", "s.json elsewhere/s.json");
  for (const char* part : {"", "--filter after", "--tag big", "--shard 1/2"})
    BOOST_TEST(gate("", std::string("--strict ") + part).status == 0);
  BOOST_TEST(shell("ulpbench run s.json --no-timing --no-save --baseline base.json").status == 2);
  edit("/planted/d");
  BOOST_TEST(contains(gate("").out, "planted on mine is in the baseline, but is gone"));
  BOOST_TEST(gate("").status == 0);
  BOOST_TEST(gate("", "--strict --junit r.xml").status == 1);
  BOOST_TEST(contains(read("r.xml"), "planted on mine"));
  BOOST_TEST(gate("", "--strict --filter after").status == 0);
  write("moved.json", read("s.json"));
  BOOST_TEST(gate("", "--strict", "moved.json").status == 1);
}

BOOST_AUTO_TEST_CASE(strict_misses_a_plugin_that_was_left_out) {
  BOOST_TEST(shell("ulpbench run s.json --plugin p.so --no-timing --json base.json").status == 0);
  const std::string command = "ulpbench run s.json --no-timing --no-save --baseline base.json --strict";
  BOOST_TEST(shell(command).status == 1);
  BOOST_TEST(shell(command + " --backend openmp").status == 0);
}

BOOST_AUTO_TEST_CASE(a_graph_is_held_node_by_node) {
  write(
      "g.json",
      R"({"name": "g", "inputs": [{"name": "x", "shape": [4, 8]}, {"name": "v", "shape": [1, 4]}], "nodes": [
    {"name": "first", "layer": "matmul", "inputs": ["x", {"shape": [8, 8]}], "outputs": ["h"]},
    {"name": "second", "layer": "matmul", "inputs": ["h", {"shape": [8, 5]}], "outputs": ["i"]},
    {"name": "third", "layer": "matmul", "inputs": ["v", "i"], "outputs": ["y"]}], "outputs": ["y"]})");
  store(kSlightlyOff, "", "g.json");
  BOOST_TEST(gate(kSlightlyOff, "", "g.json").status == 0);
  BOOST_TEST(result("r.json", 0, "status") == "xfail");
  BOOST_TEST(gate("scales SCALED_BY=1e-3", "", "g.json").status == 1);
  store("", "--fallback openmp", "g.json");
  BOOST_TEST(gate("declines", "--fallback openmp", "g.json").status == 1);
  BOOST_TEST(contains(result("r.json", 0, "regression"), "now falls back on openmp"));
  BOOST_TEST(shell("ulpbench compare base.json r.json --strict").status == 1);
  edit(R"(s/"first"/"one"/; s/"second"/"two"/)", "g.json");
  BOOST_TEST(gate("", "--fallback openmp", "g.json").status == 0);
  BOOST_TEST(gate("declines", "--fallback openmp", "g.json").status == 1);
  BOOST_TEST(shell("ulpbench compare base.json r.json --strict").status == 1);
}

BOOST_AUTO_TEST_CASE(a_baseline_must_be_whole_and_is_never_replaced) {
  store("");
  BOOST_TEST(shell("ulpbench run s.json --plugin p.so --baseline base.json --json base.json").status == 2);
  edit(R"(s/"complete": true/"complete": false/)", "base.json");
  BOOST_TEST(contains(gate("").err, "was cut short"));
  BOOST_TEST(check("", "--baseline s.json").status == 2);
}

BOOST_AUTO_TEST_CASE(resume_refuses_other_known_issues_and_another_linked_library) {
  const auto build_library = [&](int version) {
    return shell(fmt::format("echo 'int f() {{ return {}; }}' | {} -x c++ -shared -fPIC - -o libhelp.so",
                             version, shell_word(ULPBENCH_CXX)))
        .status;
  };
  // The faulty plugin behind a front that links both.
  BOOST_REQUIRE_EQUAL(build_library(1), 0);
  BOOST_REQUIRE_EQUAL(shell(fmt::format("mv p.so libmine.so && {} -x c++ -shared -fPIC /dev/null -o p.so -L. "
                                        "-Wl,--no-as-needed,-rpath,\"$PWD\" -lmine -lhelp",
                                        shell_word(ULPBENCH_CXX)))
                          .status,
                      0);
  write("k.json", R"({"issues": [{"reason": "off", "case": "planted"}]})");
  const auto resume = [&] { return check(kSlightlyOff, "--known-issues k.json --resume"); };
  BOOST_TEST(resume().status == 0);
  edit("s/planted/after/", "k.json");
  BOOST_TEST(contains(resume().err, "other known issues"));
  edit("s/after/planted/", "k.json");
  BOOST_TEST(resume().status == 0);
  BOOST_REQUIRE_EQUAL(build_library(2), 0);
  BOOST_TEST(contains(resume().err, "a plugin's library"));
}

BOOST_AUTO_TEST_CASE(merge_counts_rows_and_compares_builds) {
  const auto run_shard = [&](int index) {
    return shell(fmt::format("ulpbench run s.json --plugin p.so --no-timing --shard {0}/2 --json {0}.json",
                             index))
        .status;
  };
  const std::string merge = "ulpbench merge 1.json 2.json --out all.json";
  for (const int index : {1, 2}) BOOST_TEST(run_shard(index) == 0);
  BOOST_TEST(shell(merge).status == 0);
  edit(R"(/"case".*"backend":"onednn"/d)", "2.json");
  BOOST_TEST(contains(shell(merge).err, "it has 2 row(s)"));
  write("p.so", read("p.so") + " ");
  BOOST_TEST(run_shard(2) == 0);
  BOOST_TEST(contains(shell(merge).err, "another build"));
}

BOOST_AUTO_TEST_CASE(a_known_issue_bounds_an_absolute_error_and_a_share) {
  for (const auto& [bound, status] : {std::pair{R"("max_absolute_error": 1e-2)", 0},
                                      {R"("max_absolute_error": 1e-5)", 1},
                                      {R"("max_wrong_share": 0.1)", 1},
                                      {R"("min_threads": 2)", 1},
                                      {R"("min_threads": 1)", 0}}) {
    write("k.json", fmt::format(R"({{"issues": [{{"reason": "off", "case": "planted", {}}}]}})", bound));
    BOOST_TEST(check(kSlightlyOff, "--known-issues k.json --threads 1").status == status);
  }
}

BOOST_AUTO_TEST_CASE(an_entry_that_can_match_nothing_is_reported) {
  write(
      "k.json",
      R"({"issues": [{"reason": "a", "case": ["planted", "plantd"]}, {"reason": "b", "layer": "log", "backend": "one-dnn"}]})");
  const std::string text = check("", "--known-issues k.json --known-issues onednn --filter after").out;
  BOOST_TEST(contains(text, R"(k.json: issues[0]: case "plantd" matches no case)"));
  BOOST_TEST(contains(text, R"(k.json: issues[1]: backend "one-dnn" matches none of)"));
  BOOST_TEST(json("r.json").root().at("summary").at("warnings").size() == 2);
}

BOOST_AUTO_TEST_CASE(only_an_imprecise_xfail_is_timed_and_it_is_marked) {
  write("k.json", R"({"issues": [{"reason": "off", "case": "planted"}]})");
  const std::string command =
      "run s.json --plugin p.so --backend plugin --known-issues k.json --repetitions 2 --sample-ms 1 --json "
      "r.json";
  BOOST_TEST(with(kSlightlyOff, command).status == 0);
  BOOST_TEST(json("r.json").root().at("results").item(0).at("timing").at("inaccurate").flag());
  BOOST_TEST(with("scales SCALED_BY=0.5", command).status == 0);
  BOOST_TEST(!json("r.json").root().at("results").item(0).find("timing"));
}

BOOST_AUTO_TEST_CASE(ab_strict_stops_at_a_case_that_the_new_side_declines) {
  const std::string command = "ab s.json --old openmp --new p.so --rounds 2 --threshold 900%";
  const Outcome lenient = with("declines", command);
  BOOST_TEST(lenient.status == 0);
  BOOST_TEST(lenient.out.find("No regression") == std::string::npos);
  BOOST_TEST(with("declines", command + " --strict").status == 1);
}

BOOST_AUTO_TEST_CASE(a_graph_with_several_crashes_matches_its_own_baseline) {
  write("g.json", R"({"name": "g", "inputs": [{"name": "x", "shape": [4, 8]}], "outputs": ["y"], "nodes": [
    {"layer": "matmul", "inputs": ["x", {"shape": [8, 8]}], "outputs": ["h"]},
    {"layer": "matmul", "inputs": ["h", {"shape": [8, 8]}], "outputs": ["y"]}]})");
  store("aborts", "--save-failures bugs", "g.json s.json");
  BOOST_TEST(!exists(path(result("r.json", 0, "bundle")) / "actual_0.npy"));
  BOOST_TEST(gate("aborts", "", "g.json s.json").status == 0);
}

BOOST_AUTO_TEST_CASE(a_suite_is_never_replaced_and_is_missed_once_deleted) {
  write("t.json", R"({"name": "t", "layer": "matmul", "inputs": [{"shape": [2, 2]}, {"shape": [2, 2]}]})");
  BOOST_TEST(contains(shell("ulpbench run --json [st].json").err, "s.json: it holds a suite"));
  store("", "", "[st].json");
  BOOST_TEST(gate("", "--strict").status == 0);
  std::filesystem::remove(path("t.json"));
  BOOST_TEST(gate("", "--strict", "[st].json").status == 1);
}

BOOST_AUTO_TEST_CASE(a_graph_that_is_newly_cut_is_no_longer_verified) {
  write("g.json", R"({"name": "g", "inputs": [{"name": "x", "shape": [4, 8]}], "outputs": ["y"], "nodes": [
      {"layer": "matmul", "inputs": ["x", {"shape": [8, 8]}], "outputs": ["y"]}]})");
  store("", "", "g.json");
  edit(R"(s/"name": "g",/& "cut": {"kept": 1, "total": 3},/)", "g.json");
  BOOST_TEST(gate("", "--strict", "g.json").status == 1);
  BOOST_TEST(shell("ulpbench compare base.json r.json --strict").status == 1);
}

BOOST_AUTO_TEST_CASE(neither_a_shard_nor_another_plugins_rows_stand_for_a_baseline) {
  store("", "--shard 1/2");
  BOOST_TEST(contains(gate("").err, "holds only one shard"));
  BOOST_TEST(gate("", "--shard 1/2").status == 0);
  store("", "--backend openmp");
  edit("s/\"mine\"/\"former\"/g", "base.json");
  BOOST_TEST(gate("", "--backend openmp --strict").status == 1);
}

BOOST_AUTO_TEST_CASE(an_empty_value_takes_no_option_and_no_file_is_replaced_by_another_kind) {
  store("");
  const std::string before = read("base.json") + read("s.json");
  BOOST_TEST(contains(check("", "--junit= --strict").err, "--junit= has an empty value"));
  for (const char* command :
       {"run s.json --no-save --junit base.json", "compare r.json r.json --json base.json",
        "info --json base.json", "run s.json --json p.so", "import 'benchdnn --matmul 3x4:4x5' --out s.json",
        "import 'benchdnn --matmul 3x4:4x5' --out base.json"})
    BOOST_TEST(contains(with("", command).err, "cannot write"));
  BOOST_TEST(read("base.json") + read("s.json") == before);
}

BOOST_AUTO_TEST_CASE(a_new_run_is_not_counted_among_the_old) {
  BOOST_TEST(shell("mkdir runs").status == 0);
  BOOST_TEST(with("", "run s.json --backend openmp --no-timing --json runs/first.json").status == 0);
  BOOST_TEST(shell("cp runs/first.json runs/last.json").status == 0);
  BOOST_TEST(!contains(shell("ulpbench compare runs runs/last.json").out, "first.json, "));
}

BOOST_AUTO_TEST_CASE(a_linked_folder_of_suites_is_read) {
  BOOST_TEST(shell("mkdir all other && cp s.json other/S.JSON && ln -s ../other all/linked").status == 0);
  BOOST_TEST(contains(with("", "list all --names").out, "planted"));
}

BOOST_AUTO_TEST_CASE(an_issue_that_comes_and_goes_is_no_regression) {
  store("");
  for (const bool intermittent : {false, true}) {
    write("k.json",
          fmt::format(R"({{"issues": [{{"reason": "a race", "case": "planted", "intermittent": {}}}]}})",
                      intermittent));
    BOOST_TEST(check(kSlightlyOff, "--known-issues k.json").status == 0);
    BOOST_TEST(shell("ulpbench compare base.json r.json --strict").status == (intermittent ? 0 : 1));
  }
}

BOOST_AUTO_TEST_CASE(empty_tensors_do_not_vouch_for_a_plugin) {
  write("s.json", R"({"defaults": {"layer": "matmul"}, "cases": [
      {"name": "full", "inputs": [{"shape": [4, 8], "dtype": "f4_e2m1"}, {"shape": [8, 5]}]},
      {"name": "empty", "inputs": [{"shape": [0, 8]}, {"shape": [8, 5]}]}]})");
  BOOST_TEST(check("").status == 1);
  BOOST_TEST(check("", "--backend openmp").status == 1);
  BOOST_TEST(check("", "--filter empty").status == 0);
  edit(R"(s/\[0, 8\]/[4, 0]/; s/\[8, 5\]}]}]/[0, 5]}]}]/)");
  BOOST_TEST(check("").status == 1);
  write(
      "g.json",
      R"({"inputs": [{"name": "x", "shape": [0, 8]}, {"name": "v", "shape": [3]}], "outputs": ["y", "z"], "nodes": [
      {"layer": "matmul", "inputs": ["x", {"shape": [8, 5]}], "outputs": ["y"]}, {"layer": "tanh", "inputs": ["v"], "outputs": ["z"]}]})");
  BOOST_TEST(check("", "--fallback openmp", "g.json").status == 1);
}

BOOST_AUTO_TEST_CASE(nothing_that_was_named_is_passed_over) {
  BOOST_TEST(
      contains(with("", "ab s.json --plugin p.so --old openmp --new openmp").err, "neither side runs it"));
  write("k.json", R"({"issues": [{"reason": "a", "case": "planted", "layer": "conv"}]})");
  BOOST_TEST(
      contains(check("", "--known-issues k.json").out, "matches no case of the suites with that layer"));
  write("all/a.json", read("s.json"));
  write("all/b.jsonc", R"({"name": "commented", "layer": "relu", "inputs": [{"shape": [1]}]} // note)");
  BOOST_TEST(contains(shell("ulpbench list all --names").out, "commented"));
  BOOST_TEST(contains(
      shell("OMP_THREAD_LIMIT=1 ulpbench run s.json --backend openmp --threads 2 --no-timing --no-save").out,
      " 1 thread(s)"));
}

BOOST_AUTO_TEST_CASE(strict_accepts_no_comparison_of_cases_that_have_all_changed) {
  store("");
  BOOST_TEST(check("", "--arithmetic nvidia-hopper").status == 0);
  BOOST_TEST(shell("ulpbench compare base.json r.json --strict").status == 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
