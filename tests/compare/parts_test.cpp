// Runs that are split: into passes, thread counts and shards, or by an interruption.
#include <set>

#include "harness/results/results_reader.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

struct Parts : Sandbox {
  Parts() {
    write(
        "s.json",
        R"({"name": "n$n", "layer": "relu", "matrix": {"n": [1, 2, 3, 4, 5]}, "inputs": [{"shape": ["$n", 8]}]})");
  }

  [[nodiscard]] Outcome run(std::string_view options) const {
    return shell(fmt::format("ulpbench_faulty run s.json --sample-ms 0.2 {}", options));
  }
  [[nodiscard]] Results results(std::string_view name) const { return read_results(path(name)); }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(parts_test, Parts)

BOOST_AUTO_TEST_CASE(samples_are_shared_out_over_passes_and_thread_counts) {
  BOOST_TEST(run("--backend openmp --threads 2,1 --repetitions 5 --passes 3 --machine-name box --json r.json "
                 "--junit r.xml")
                 .status == 0);
  const Results all = results("r.json");
  BOOST_TEST((all.rows.size() == 10 && all.rows[0].threads == 1 && all.rows[1].threads == 2));
  std::vector<int> passes;
  for (const Sample& sample : all.rows[9].timing->samples)
    passes.push_back(sample.calibration_ns > 0 ? sample.pass : -1);
  BOOST_TEST(passes == (std::vector{0, 0, 1, 1, 2}));
  BOOST_TEST((all.machine.name == "box" && all.machine.rooflines.size() == 2 &&
              all.roofline_share(all.rows[0]) > 0));
  BOOST_TEST(contains(read("r.xml"), "n5 [openmp/2]"));
}

BOOST_AUTO_TEST_CASE(a_results_file_reads_back_whole) {
  BOOST_TEST(run("transformer-block --backend openmp,wrong --no-timing --diagnose --filter n2 --filter "
                 "'trans*' --json r.json")
                 .status == 1);
  BOOST_TEST(results_json(results("r.json")) == read("r.json"));
}

BOOST_AUTO_TEST_CASE(shards_are_even_in_work_and_hold_each_case_once) {
  std::vector<Case> cases;
  for (const int size : {3, 9, 3, 3})
    cases.push_back(parse_case(fmt::format(
        R"({{"name": "{}", "layer": "relu", "inputs": [{{"shape": [{}e8]}}]}})", cases.size(), size)));
  BOOST_TEST((cases_of_shard(cases, {1, 2}).size() == 1 && cases_of_shard(cases, {2, 2}).size() == 3));
  std::multiset<std::string> names;
  for (const int index : {1, 2, 3}) {
    for (const Case& test : cases_of_shard(cases, {index, 3})) names.insert(test.name);
  }
  BOOST_TEST(names == (std::multiset<std::string>{"0", "1", "2", "3"}));
  for (const char* wrong : {"0/2", "3/2", "2", "1/6"})
    BOOST_TEST(run(std::string("--shard ") + wrong).status == 2);
}

BOOST_AUTO_TEST_CASE(merge_takes_exactly_the_shards_of_one_run) {
  BOOST_TEST(run("--no-timing --shard 2/2 --strict --json strict.json").status == 0);
  for (const char* options : {"1/2 --json 1.json", "2/2 --json 2.json", "2/2 --seed 1 --json seed.json",
                              "2/2 --filter 'n[1-4]' --json fewer.json", "2/3 --json three.json"})
    BOOST_TEST(run(std::string("--no-timing --shard ") + options).status == 0);
  BOOST_TEST(shell("ulpbench merge 2.json 1.json --out all.json").status == 0);
  BOOST_TEST((results("all.json").rows.size() == 10 && results("all.json").cases_selected == 5));
  for (const auto& [files, cause] : {std::pair{"1.json", "shard 2 of 2 is missing"},
                                     {"1.json 2.json 1.json", "shard 1 is repeated"},
                                     {"1.json seed.json", "--seed"},
                                     {"1.json fewer.json", "other cases"},
                                     {"1.json three.json", "one of 3 shards"},
                                     {"1.json strict.json", "in --strict"},
                                     {"all.json", "not a shard"}}) {
    const Outcome outcome = shell(fmt::format("ulpbench merge {} --out m.json", files));
    BOOST_TEST((outcome.status == 2 && contains(outcome.err, cause)));
  }
  BOOST_TEST(!std::filesystem::exists(path("m.json")));
}

BOOST_AUTO_TEST_CASE(resume_keeps_what_was_measured_and_adds_the_rest) {
  const std::string options = "--backend openmp --repetitions 3 --resume r.json";
  BOOST_TEST(run(options).status == 0);
  Results cut = results("r.json");
  cut.complete = false;
  cut.rows.resize(2);
  for (Row& row : cut.rows) row.timing->samples = {{1, 12345, 1, 1, 0}};
  write("r.json", results_json(cut));
  BOOST_TEST(contains(run(options + " --seed 1").err, "--seed"));
  BOOST_TEST(contains(shell("ulpbench run s.json --sample-ms 0.2 " + options).err, "another build"));
  BOOST_TEST(run(options).status == 0);
  const Results whole = results("r.json");
  BOOST_TEST((whole.complete && whole.rows.size() == 5 && whole.rows[1].timing->samples[0].wall_ns == 12345));
  for (const Row& row : whole.rows) BOOST_TEST(row.timing->samples.size() == 3);
}

BOOST_AUTO_TEST_CASE(resume_keeps_a_graphs_failure_that_does_not_recur) {
  write("s.json", R"({"name": "g", "inputs": [{"name": "x", "shape": [8]}], "outputs": ["y"],
    "nodes": [{"layer": "relu", "inputs": ["x"], "outputs": ["y"]}]})");
  const std::string options = "--backend onednn,openmp --repetitions 2 --resume r.json";
  BOOST_REQUIRE(run(options).status == 0);
  Results cut = results("r.json");
  cut.complete = false;
  cut.rows[0].verdict.status = Status::crash;
  cut.rows[0].timing.reset();
  cut.rows[0].nodes.clear();
  cut.rows[1].timing->samples.resize(1);
  write("r.json", results_json(cut));
  BOOST_TEST(run(options).status == 1);
  BOOST_TEST(results("r.json").rows[1].timing->samples.size() == 2);
}

BOOST_AUTO_TEST_CASE(a_killed_run_leaves_a_checkpoint) {
  BOOST_TEST(shell("ulpbench run s.json --backend openmp --sample-ms 100 --repetitions 500 --passes 500 "
                   "--json r.json & "
                   "until [ -s r.json ]; do sleep 0.1; done; kill -9 $!")
                 .status == 0);
  BOOST_TEST((!results("r.json").complete && !results("r.json").rows.empty()));
}

BOOST_AUTO_TEST_CASE(a_cold_run_says_so_and_restores_an_input_in_place) {
  write("s.json", R"({"layer": "neg", "in_place": true, "inputs": [{"shape": [64]}]})");
  BOOST_TEST(run("--cold-cache --repetitions 1 --json r.json").status == 0);
  BOOST_TEST(results("r.json").options.worker.cold_cache);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
