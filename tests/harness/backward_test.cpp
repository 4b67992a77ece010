#include "harness/suite/npy.h"
#include "harness/suite/suite.h"
#include "reference/layers/gradients.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

/// Its gradients are dA = [1, 0.75] and dB = [-3, -1.5].
constexpr std::string_view kQuotient = R"({"name": "q", "layer": "div",
    "inputs": [{"shape": [2], "values": [6, 8]}, {"shape": [2], "values": [2, 4]}], "backward": {"output_gradients": [{"values": [2, 3]}]}})";

struct BackwardPasses : Sandbox {
  BackwardPasses() {
    write(
        "s.json",
        R"({"name": "d", "layer": "div", "inputs": [{"shape": [7, 9]}, {"shape": [7, 9]}], "backward": {}})");
  }

  /// With tests/faulty/backward_plugin.cpp as the only back end.
  [[nodiscard]] Outcome with_plugin(std::string_view behaviour, std::string_view command) const {
    return shell(fmt::format("MISBEHAVE={} ulpbench {} --plugin '{}' --backend mine", behaviour, command,
                             ULPBENCH_BACKWARD_PLUGIN));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(backward_test, BackwardPasses)

BOOST_AUTO_TEST_CASE(dump_gives_the_gradients_and_check_judges_each) {
  write("q.json", kQuotient);
  const Outcome dumped = shell("ulpbench dump q.json --out d");
  BOOST_TEST(contains(dumped.out, "output_gradient_0.npy"));
  BOOST_TEST(contains(dumped.out, "expected_1.npy (dB)"));
  write("da.npy", npy_bytes({2}, std::vector{1.0, 0.75}));
  write("db.npy", npy_bytes({2}, std::vector{-3.0, -1.5}));
  write("off.npy", npy_bytes({2}, std::vector{-3.0, -1.5015}));
  BOOST_TEST(shell("cmp da.npy d/expected_0.npy && cmp db.npy d/expected_1.npy").status == 0);
  BOOST_TEST(shell("ulpbench check q.json da.npy db.npy").status == 0);
  BOOST_TEST(shell("ulpbench check q.json da.npy off.npy").status == 1);
  BOOST_TEST(shell("ulpbench check q.json db.npy da.npy").status == 1);
}

BOOST_AUTO_TEST_CASE(a_recorded_gradient_is_judged_as_that_of_its_own_input) {
  write("r.json", R"({"layer": "div", "matrix": {"db": [[-3, -1.5], [1, 0.75]]},
      "inputs": [{"shape": [2], "values": [6, 8]}, {"shape": [2], "values": [2, 4]}],
      "backward": {"output_gradients": [{"values": [2, 3]}], "input_gradients": [null, {"values": "$db"}]}})");
  BOOST_TEST(shell("ulpbench run r.json --backend recorded --no-save --json out.json").status == 1);
  BOOST_TEST((result("out.json", 0, "status") == "pass" && result("out.json", 1, "status") == "fail"));
  BOOST_TEST(result("out.json", 0, "layer") == "div_backward");
}

BOOST_AUTO_TEST_CASE(list_shows_which_inputs_have_a_gradient) {
  const auto row = [&](std::string_view layer) {
    return shell(fmt::format("ulpbench list | sed -n '/^backward/,/^$/p' | grep '^{} ' | tr -s ' '", layer))
        .out;
  };
  BOOST_TEST(row("batch_norm").ends_with(" X scale B\n"));
  BOOST_TEST(row("gather").ends_with(" data\n"));
  BOOST_TEST(row("floor").empty());
  BOOST_TEST(contains(shell("ulpbench list s.json").out, "-> dA=f32[7,9] dB=f32[7,9]"));
}

BOOST_AUTO_TEST_CASE(regression_has_the_backward_pass_of_every_layer) {
  std::set<std::string_view> shipped;
  for (const Case& test : load_cases({.suites = {"backward"}})) shipped.insert(test.layer_name());
  for (const Layer& layer : backward_layers()) BOOST_TEST(shipped.contains(name_of(layer)), name_of(layer));
}

BOOST_AUTO_TEST_CASE(a_case_that_has_no_backward_pass_exits_2_with_the_cause) {
  for (
      const auto& [keys, cause] : std::initializer_list<std::pair<std::string_view, std::string_view>>{
          {R"("layer": "less", "inputs": [{"shape": [2]}, {"shape": [2]}])", "less has no gradient"},
          {R"("layer": "floor")", "its result moves in steps"},
          {R"("layer": "relu_backward")", R"(a case names the forward layer, "relu")"},
          {R"("layer": "gather", "inputs": [{"shape": [2]}, {"shape": [2]}], "backward": {"input_gradients": [{}, {}]})",
           "input 1 (indices) of gather has no gradient"},
          {R"("inputs": [{"shape": [2], "dtype": "s8"}], "backward": {"input_gradients": [{}]})",
           "is s8, so it has no gradient"},
          {R"("backward": {"input_gradients": [{"dtype": "s32"}]})", "a gradient has a float type, not s32"},
          {R"("backward": {"input_gradients": [null]})", "no input's gradient is wanted"},
          {R"("backward": {"output_gradients": [null]})", "no output's gradient is given"},
          {R"("backward": {"input_gradients": [{}, {}]})", "input_gradients[1]: the case has no input 1"},
          {R"("backward": {"output_gradients": [{}, {}]})", "relu has 1 output(s), not 2"},
          {R"("backward": {"output_gradients": [{"shape": [3]}]})", "is [3], but the layer gives [2]"},
          {R"("backward": {"input_gradients": [{"shape": [3]}]})", "is [3], but the layer gives [2]"},
          {R"("layer": "layer_norm", "inputs": [{"shape": [2]}, {"shape": [2]}], "backward": {"output_gradients": [{}, {}]})",
           "output 1 (Mean) of layer_norm takes no gradient"},
          {R"("backward": {"input_gradient": [{}]})", R"(did you mean "input_gradients")"},
          {R"("outputs": [{}])", R"(its "input_gradients")"},
          {R"("in_place": true)", "a backward pass does not run in place"},
          {R"("layer": "add", "inputs": [{"shape": [2]}, {"shape": [2]}], "post_ops": [{"layer": "relu"}])",
           "add_backward takes none"},
          {R"("nodes": [{"layer": "relu", "inputs": ["x"], "outputs": ["y"]}])", "a graph has none"}}) {
    write(
        "bad.json",
        fmt::format(
            R"({{"defaults": {{"layer": "relu", "inputs": [{{"shape": [2]}}], "backward": {{}}}}, "cases": [{{{}}}]}})",
            keys));
    const Outcome outcome = shell("ulpbench list bad.json");
    BOOST_TEST(outcome.status == 2, keys);
    BOOST_TEST(contains(outcome.err, cause));
  }
}

BOOST_AUTO_TEST_CASE(a_plugin_gives_any_subset_of_gradients_from_what_its_forward_pass_saved) {
  write("subsets.json", R"({"layer": "div", "matrix": {"wanted": [[{}, {}], [{}], [null, {}]]},
      "inputs": [{"shape": [7, 9]}, {"shape": [7, 9]}], "backward": {"input_gradients": "$wanted"}})");
  BOOST_TEST(contains(with_plugin("", "run subsets.json --no-timing --no-save").out, ": 3 pass\n"));
  BOOST_TEST(with_plugin("", "fuzz --backward --cases 200 --out found").status == 0);
}

BOOST_AUTO_TEST_CASE(the_forward_pass_is_not_timed) {
  BOOST_TEST(
      with_plugin("slow-forward", "run s.json --passes 1 --repetitions 3 --sample-ms 0.1 --json r.json")
          .status == 0);
  const Document results = json("r.json");
  BOOST_TEST(results.root().at("results").item(0).at("timing").at("median_ns").number() < 25e6);
}

BOOST_AUTO_TEST_CASE(the_forward_pass_can_do_none_of_the_timed_work_and_is_guarded) {
  for (const auto& [behaviour, word] : {std::pair{"works-in-forward", "unwritten"},
                                        {"copies-in-forward", "unstable"},
                                        {"saves-in-prepare", "stale_input"},
                                        {"forward-changes-input", "changed_input"},
                                        {"forward-strays", "out_of_bounds"},
                                        {"forward-aborts", "SIGABRT"},
                                        {"forward-fails", "forward() returned 3"}}) {
    BOOST_TEST(with_plugin(behaviour, "run s.json --no-timing --no-save --json r.json").status == 1,
               behaviour);
    BOOST_TEST(contains(shell("grep '\"backend\":\"mine\"' r.json").out, word));
  }
}

BOOST_AUTO_TEST_CASE(a_plugin_of_the_first_header_is_never_asked) {
  BOOST_TEST(with_plugin("first-version", "run s.json --no-timing --no-save --json r.json").status == 1);
  BOOST_TEST(result("r.json", 0, "message") == "the plugin lacks this layer");
}

BOOST_AUTO_TEST_CASE(a_bundle_replays_under_another_seed) {
  constexpr std::string_view kFault = "loses-sign-from-fifth";
  BOOST_TEST(
      with_plugin(kFault, "run s.json --seed 7 --no-timing --json first.json --save-failures bugs").status ==
      1);
  BOOST_TEST(with_plugin(kFault, "run bugs/d/case.json --no-timing --json again.json").status == 1);
  BOOST_TEST(shell("ulpbench run bugs/d/case.json --backend recorded --json recorded.json").status == 1);
  for (const char* file : {"again.json", "recorded.json"})
    BOOST_TEST(result(file, 0, "message") == result("first.json", 0, "message"));
  BOOST_TEST(with_plugin("", "run bugs/d/case.json --no-timing --no-save").status == 0);
}

BOOST_AUTO_TEST_CASE(shrink_keeps_only_the_gradient_and_the_elements_that_the_fault_needs) {
  BOOST_REQUIRE_EQUAL(with_plugin("loses-sign-from-fifth", "shrink s.json --out small").status, 0);
  const Problem small = load_one_case({.suites = {path("small/case.json")}}).cases.front().problem();
  BOOST_TEST(std::get<Backward>(small.layer).wanted() == std::vector<size_t>{1});
  BOOST_TEST(element_count(small.output().shape) == 5);
  BOOST_TEST(with_plugin("loses-sign-from-fifth", "run small/case.json --no-timing --no-save").status == 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
