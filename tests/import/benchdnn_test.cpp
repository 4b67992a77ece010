#include "harness/import/benchdnn_batch.h"
#include "harness/suite/case_writer.h"
#include "harness/suite/suite.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

std::vector<Case> cases_of(std::string_view batch) {
  importing::Collection collection;
  importing::read_benchdnn(batch, {}, "", collection);
  return collection.cases();
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(benchdnn_test, Sandbox)

BOOST_AUTO_TEST_CASE(defaults_and_deduced_sizes_are_benchdnns) {
  for (
      const auto& [command, wanted] : std::initializer_list<std::pair<const char*, const char*>>{
          {"--conv mb1ic64ih56oc64oh56kh3ph1",
           R"({"layer": "conv", "params": {"pads": [1, 1, 1, 1], "algorithm": "direct"}, "outputs": [{"layout": "any"}],
                "inputs": [{"shape": [1, 64, 56, 56], "layout": "any"}, {"shape": [64, 64, 3, 3], "layout": "any"}, {"shape": [64]}]})"},
          {"ONEDNN_VERBOSE=0 ./benchdnn --conv --mode=P --dir=FWD_I --stag=axb --wtag=xcab --dtag=aBx8b "
           "--alg=AUTO g2ic4oc6_iw8ow4kw3sw2",
           R"({"layer": "conv", "params": {"strides": [2], "pads": [0, 1], "group": 2}, "outputs": [{"layout": "aBc8b"}],
                "inputs": [{"shape": [2, 4, 8], "layout": "acb"}, {"shape": [6, 2, 3], "layout": "dcab"}]})"},
          {"--deconv --dir=FWD_D --stag=abx --wtag=oihw --dtag=abx --mb=3 ic4oc6ih5kh3sh2",
           R"({"layer": "conv_transpose", "params": {"strides": [2, 2]}, "inputs": [{"shape": [3, 4, 5, 5]}, {"shape": [4, 6, 3, 3], "layout": "bacd"}]})"},
          {"--matmul --dt=u8:s8:f32 --stag=ab --wtag=ba --dtag=ab --bia-dt=f32 "
           "--attr-scales=wei:per_ocic:f16:32x1 128x768:768x3072",
           R"({"layer": "matmul", "inputs": [{"shape": [128, 768], "dtype": "u8"},
                {"shape": [768, 3072], "dtype": "s8", "layout": "ba", "quant": {"scale": {"shape": [24, 3072], "dtype": "f16"}}}, {"shape": [1, 3072]}]})"},
          {"--binary --alg=MUL --stag=nhwc:nhwc --attr-post-ops=relu:0.5+add:s8:per_oc 8x8x3x5:8",
           R"({"layer": "mul", "inputs": [{"shape": [8, 8, 3, 5], "layout": "nhwc"}, {"shape": [8, 1, 1, 1], "layout": "nhwc"}], "outputs": [{"layout": "nhwc"}],
                "post_ops": [{"layer": "leaky_relu", "params": {"alpha": 0.5}}, {"layer": "add", "input": {"shape": [1, 8, 1, 1], "dtype": "s8"}}]})"},
          {"--matmul --dt=s8:s8:f32 --stag=abc --wtag=abc --dtag=acb "
           "--attr-scales=src:per_oc:f32:1x32+wei:per_dim_1 "
           "--attr-post-ops=add:f32:per_oc+mul:f32:per_tensor 2x4x64:2x64x5",
           R"({"layer": "matmul", "outputs": [{"layout": "acb"}],
                "inputs": [{"shape": [2, 4, 64], "dtype": "s8", "quant": {"scale": {"shape": [1, 1, 2]}}}, {"shape": [2, 64, 5], "dtype": "s8", "quant": {"scale": {"shape": [1, 1, 5]}}}],
                "post_ops": [{"layer": "add", "input": {"shape": [1, 4, 1]}}, {"layer": "mul", "input": {"shape": [2, 4, 5], "layout": "acb"}}]})"},
          {"--concat --sdt=bf16 --ddt=s8 4x4:4x4",
           R"({"layer": "concat", "params": {"axis": 1}, "inputs": [{"shape": [4, 4], "dtype": "bf16"}, {"shape": [4, 4], "dtype": "bf16"}], "outputs": [{"dtype": "bf16", "layout": "any"}]})"},
          {"--rnn --alg=VANILLA_LSTM --prop=fwd_i --cfg=bf16f32 --t=3 --with-peephole=1 l1t9mb1sic2",
           R"({"layer": "lstm", "outputs": [{"dtype": "bf16"}], "inputs": [{"shape": [3, 1, 2], "dtype": "bf16"},
                {"shape": [1, 8, 2], "dtype": "bf16", "layout": "any"}, {"shape": [1, 8, 2], "dtype": "bf16", "layout": "any"},
                {"shape": [1, 16]}, null, {"shape": [1, 1, 2], "dtype": "bf16"}, {"shape": [1, 1, 2]}, {"shape": [1, 6]}]})"},
          {"--pool --alg=avg_p ic3id4kd2sd2",
           R"({"layer": "average_pool", "params": {"kernel_shape": [2, 2, 2], "strides": [2, 2, 2], "count_include_pad": true}, "inputs": [{"shape": [2, 3, 4, 4, 4]}]})"},
          {"--bnorm --flags=GCH mb1ic3ih2eps1e-3",
           R"({"layer": "batch_norm", "params": {"epsilon": 0.001}, "inputs": [{"shape": [1, 3, 2, 2]}, {"shape": [3]}, {"shape": [3]}, {"shape": [3]}, {"shape": [3]}]})"}}) {
    const std::vector<Case> cases = cases_of(command);
    BOOST_REQUIRE_MESSAGE(cases.size() == 1, command);
    BOOST_TEST(problem_text(cases[0].problem()) == problem_text(parse_case(wanted).problem()));
  }
}

BOOST_AUTO_TEST_CASE(a_post_op_of_any_layout_does_not_send_onednn_to_its_reference) {
  BOOST_TEST(shell("ulpbench import 'benchdnn --conv --attr-post-ops=add:f32:per_tensor ic16ih8oc16kh1' "
                   "--out s.json && "
                   "ulpbench run s.json --backend onednn --no-timing --json r.json")
                 .status == 0);
  BOOST_TEST(!result("r.json", 0, "implementation").starts_with("ref"));
}

BOOST_AUTO_TEST_CASE(lists_multiply_and_options_last_until_a_reset) {
  write("in/shapes", "2x3_n\"first*3\"  # a comment\n--alg=tanh\n4x5\n");
  write("in/top",
        "--eltwise --dt=f32,\\\n  bf16 --alg=relu, \\\n exp\r\n--batch=shapes 6x7\n--reset 8x9\n--alg=round "
        "1x1\n");
  const Outcome outcome = shell("ulpbench import in/top --out s.json");
  BOOST_TEST(
      contains(outcome.out, "skipped 1 (first at line 6): eltwise: the algorithm round is not supported"));
  std::vector<std::string> seen;
  for (const Case& test : load_cases({.suites = {path("s.json")}})) {
    seen.push_back(fmt::format("{} {} {} {}", test.name, name_of(test.problem().layer),
                               name_of(test.problem().input(0).dtype), test.calls.value()));
  }
  BOOST_TEST(seen == (std::vector<std::string>{"first relu f32 3", "first#2 relu bf16 3", "first#3 exp f32 3",
                                               "first#4 exp bf16 3", "tanh-4x5 tanh f32 1",
                                               "tanh-4x5#2 tanh bf16 1", "tanh-6x7 tanh f32 1",
                                               "tanh-6x7#2 tanh bf16 1", "relu-8x9 relu f32 1"}),
             boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(a_file_of_bare_problems_needs_a_driver_only_where_it_is_ambiguous) {
  write("a", "mb1ic8ih5oc8kh3\n");
  write("b", "4x4:4x4\n");
  BOOST_TEST(contains(shell("ulpbench import a --out s.json").out, "--conv is assumed"));
  BOOST_TEST(contains(shell("ulpbench import b --out s.json").err, "name one with --driver"));
  BOOST_TEST(shell("ulpbench import b --driver matmul --out s.json && ulpbench import 'benchdnn --binary "
                   "4x4:4x4' --out t.json")
                 .status == 0);
}

BOOST_AUTO_TEST_CASE(the_suite_replaces_none_of_its_sources) {
  write("top", "--eltwise --batch=shapes.json");
  write("shapes.json", "2x3");
  for (const char* out : {"top", "./shapes.json"})
    BOOST_TEST(shell(fmt::format("ulpbench import top --out {}", out)).status == 2);
  BOOST_TEST(read("shapes.json") == "2x3");
}

BOOST_AUTO_TEST_CASE(a_broken_batch_names_its_cause) {
  write("loop", "--conv --batch=loop");
  write("lost", "--conv\n--batch=absent");
  write("typo", "--conv --stg=abx ic1oc1iw1kw1 --reset ic1oc1iw1kx1");
  for (const auto& [file, message] : {std::pair{"loop", "loop includes itself"},
                                      {"lost", "line 2: --batch: absent is not found"},
                                      {"typo", "the option --stg is not supported"},
                                      {"typo", "\"kx1\" is no entry"}}) {
    const Outcome outcome = shell(fmt::format("ulpbench import {} --out s.json", file));
    BOOST_TEST(outcome.status == 2);
    BOOST_TEST(contains(outcome.out + outcome.err, message));
  }
}

BOOST_AUTO_TEST_CASE(a_line_that_benchdnn_printed_can_be_the_source) {
  BOOST_TEST(shell("ulpbench import 'run: --matmul 3x4:4x5' --out s.json").status == 0);
  BOOST_TEST(contains(read("s.json"), R"("shape": [4, 5])"));
  BOOST_TEST(contains(shell("ulpbench import 'what --dt=f32' --out s.json").err, "follows no driver"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
