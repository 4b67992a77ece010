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

std::string stem_of(const Case& test) { return test.name.substr(0, test.name.find('#')); }

std::string problems_in(std::string_view batch) {
  std::string text;
  for (const Case& test : cases_of(batch)) text += problem_text(test.problem());
  return text;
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
          {"--matmul --stag=abx --wtag=abx --dtag=abx --attr-post-ops=PRELU:per_oc+Clip:0:1e+06+SUM:0.5 "
           "2x3x4:2x4x5",
           R"({"layer": "matmul", "inputs": [{"shape": [2, 3, 4]}, {"shape": [2, 4, 5]}], "post_ops": [
                {"layer": "prelu", "input": {"shape": [1, 1, 5], "layout": "acb"}}, {"layer": "clip", "params": {"min": 0, "max": 1000000}},
                {"layer": "add", "binding": "sum", "input": {"shape": [2, 3, 5], "quant": {"scale": 0.5}}}]})"},
          {"--softmax --inplace=true --ddt=u8 --attr-acc-mode=relaxed --attr-scales=src:common:1e+02 "
           "--attr-post-ops=linear:2:1 2x3",
           R"({"layer": "softmax", "params": {"axis": 1}, "arithmetic": {"accumulation": "relaxed"}, "inputs": [{"shape": [2, 3]}], "outputs": [{"dtype": "u8"}],
                "post_ops": [{"layer": "mul", "binding": "source_scale", "input": {"shape": [1]}}, {"layer": "affine", "params": {"alpha": 2, "beta": 1}}]})"},
          {"--sum --sdt=f32:s8 --dtag=abx --scales=1:2 2x3",
           R"({"layer": "add", "binding": "sum", "inputs": [{"shape": [2, 3]}, {"shape": [2, 3], "dtype": "s8", "quant": {"scale": 2}}]})"},
          {"--reduction --alg=norm_lp_power_p_max --p=2 --eps=0.5 --dtag=abx 2x3:2x1",
           R"({"layer": "reduce_lp", "params": {"axes": [1], "epsilon": 0.5, "epsilon_is_floor": true, "root": false}, "inputs": [{"shape": [2, 3]}]})"},
          {"--binary --alg=SELECT 2x3:1x3",
           R"({"layer": "where", "inputs": [{"shape": [2, 3]}, {"shape": [2, 3]}, {"shape": [1, 3]}]})"},
          {"--sdpa --mask=buffer_1d 1x4x5x8:1x2x8x6:1x2x6x8",
           R"({"layer": "attention", "inputs": [{"shape": [1, 4, 5, 8]}, {"shape": [1, 2, 6, 8], "layout": "abdc"}, {"shape": [1, 2, 6, 8]}, {"shape": [1, 1, 1, 6]}]})"},
          {"--rnn --alg=LBR_GRU --direction=sum l2t3mb4sic5",
           R"({"layer": "recurrent", "params": {"cell": "lbr_gru", "direction": "sum"}, "outputs": [{}, {}], "inputs": [{"shape": [3, 4, 5]},
                {"shape": [2, 2, 5, 3, 5], "layout": "any"}, {"shape": [2, 2, 5, 3, 5], "layout": "any"}, {"shape": [2, 2, 4, 5]}, {"shape": [2, 2, 4, 5]}]})"},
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
        "--eltwise --dt=f32,\\\n  bf16 --alg=relu, \\\n exp\r\n--batch=shapes 6x7\n--reset 8x9\n--alg=cube "
        "1x1\n");
  const Outcome outcome = shell("ulpbench import in/top --out s.json");
  BOOST_TEST(
      contains(outcome.out, "skipped 1 (first at line 6): eltwise: the algorithm cube is not supported"));
  std::vector<std::string> seen;
  for (const Case& test : load_cases({.suites = {path("s.json")}})) {
    seen.push_back(fmt::format("{} {} {} {}", stem_of(test), name_of(test.problem().layer),
                               name_of(test.problem().input(0).dtype), test.calls.value()));
  }
  BOOST_TEST(seen == (std::vector<std::string>{"first relu f32 3", "first relu bf16 3", "first exp f32 3",
                                               "first exp bf16 3", "tanh-4x5 tanh f32 1",
                                               "tanh-4x5 tanh bf16 1", "tanh-6x7 tanh f32 1",
                                               "tanh-6x7 tanh bf16 1", "relu-8x9 relu f32 1"}),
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

BOOST_AUTO_TEST_CASE(a_command_as_people_paste_it_gives_the_same_problem) {
  const std::string wanted = problems_in("--matmul --stag=ba 5x12:12x7");
  BOOST_REQUIRE(!wanted.empty());
  for (const char* pasted :
       {"me@box:~/build$ ./benchdnn --matmul --stag=ba 5x12:12x7",
        "root@box:/b# cd t/benchdnn && numactl -m 0 ./benchdnn --matmul --stag=ba 5x12:12x7 2>&1 | tee l",
        "PS C:\\b> .\\benchdnn.exe --matmul --stag=ba 5x12:12x7\r\n",
        "# ./benchdnn --matmul \\\n  --stag=ba \\\n  5x12:12x7; echo done",
        "It fails for me:\n```sh\n$ benchdnn --matmul --stag=ba 5x12:12x7\n```\nwith 3.13, which is new.",
        "$ \"./benchdnn\" --matmul \\\n> --stag=ba \\\n> 5x12:12x7>log.txt",
        "--matmul --stag=ba\n5x12:12x7\n# ./benchdnn --softmax --batch=this_file\n",
        "Run `benchdnn --matmul --stag=ba 5x12:12x7`", "```\n--matmul --stag=ba 5x12:12x7\n```",
        ("$ ./benchdnn --matmul --batch=inputs/absent\n[   0][DST][0:0] exp_f32: 1 got: 2\n"
         "4:\x1b[31mFAILED\x1b[0m (errors:2 total:35) (3 ms) \x1b[01;31m\x1b[K__REPRO\x1b[m\x1b[K: --matmul "
         "--stag=ba 5x12:12x7\n"
         "tests:5 passed:4 skipped:0\ntotal: 0.01s; fill: 0.00s (3%);")}) {
    BOOST_TEST(importing::looks_like_benchdnn(pasted), pasted);
    BOOST_TEST(problems_in(pasted) == wanted);
  }
  BOOST_TEST(
      cases_of("benchdnn --eltwise 2x3 && ./benchdnn --eltwise 3x3; benchdnn --eltwise\n16\n4x4").size() ==
      4);
  // Each printed line stands alone.
  BOOST_TEST(
      problems_in("0:FAILED __REPRO: --matmul --stag=ba 5x12:12x7\n1:FAILED __REPRO: --matmul 2x3:3x4") ==
      wanted + problems_in("--matmul 2x3:3x4"));
}

BOOST_AUTO_TEST_CASE(match_is_a_basic_expression_over_the_whole_line) {
  const auto count = [](const char* pattern) {
    return cases_of(fmt::format("--eltwise --match={} --alg=relu,exp 2x3_n\"a+b\" 4x5", pattern)).size();
  };
  BOOST_TEST(count("alg=exp") == 2);
  BOOST_TEST(count("exp.*a+b") == 1);
  BOOST_TEST(count("relu|exp") == 0);
}

BOOST_AUTO_TEST_CASE(it_says_what_it_took_and_where_each_case_came_from) {
  const Outcome outcome = shell(
      "ulpbench import 'benchdnn --engine=gpu --eltwise 2x3 4x5 --brgemm --dt=f32 2x2:2x2' --out s.json");
  BOOST_TEST(contains(outcome.out, "brgemm: this driver is not supported"));
  BOOST_TEST(contains(outcome.out, "now runs on the CPU"));
  BOOST_TEST(outcome.out.ends_with("took 2 of 3 problem(s), 66.6%\n"));
  BOOST_TEST(load_cases({.suites = {path("s.json")}}).at(1).imported_from == "--eltwise --engine=gpu 4x5");
}

BOOST_AUTO_TEST_CASE(names_follow_from_content_so_two_imports_load_together) {
  BOOST_TEST(cases_of("--eltwise --dt=f32,bf16 2x3").at(1).name ==
             cases_of("--eltwise --dt=bf16 2x3").at(0).name);
  BOOST_REQUIRE_EQUAL(shell("ulpbench import 'benchdnn --eltwise --dt=f32,bf16 2x3' --out a.json && "
                            "ulpbench import 'benchdnn --eltwise --dt=bf16,s8 2x3' --out b.json")
                          .status,
                      0);
  const std::vector<Case> cases = load_cases({.suites = {path("a.json"), path("b.json")}});
  BOOST_TEST((cases.size() == 3 && cases[1].calls == 2));
}

BOOST_AUTO_TEST_CASE(integer_data_saturates_only_on_request) {
  write("batch",
        "--matmul --dt=u8:u8:s8 --attr-scales=wei:per_oc 2x300:300x20\n"
        "--matmul --dt=u8:s8:s32,u8:s8:u8,s8:s8:s8 --attr-post-ops=,sum,mul:s8:per_oc 9x200:200x20\n"
        "--conv --dt=s8:s8:s32 ic16ih5oc16kh3\n--binary --alg=mul --sdt=s32:s32 --ddt=s32 9x9:9x9\n");
  const std::string run = " && ulpbench run s.json --no-timing --no-save --strict --backend ";
  BOOST_TEST(shell("ulpbench import batch --out s.json" + run + "openmp" + run + "onednn").status == 0);
  BOOST_TEST(shell("ulpbench import batch --full-range --out s.json" + run + "openmp").status == 1);
}

BOOST_AUTO_TEST_CASE(a_replay_runs_the_primitive_that_was_named) {
  for (const auto& [problem, logged] : std::initializer_list<std::pair<const char*, const char*>>{
           {"--conv --attr-post-ops=sum:0.75 ic8ih5oc8kh3", "convolution,.*post-ops:sum:0.75"},
           {"--conv --dt=u8:s8:u8 --attr-post-ops=sum:0.5:3+relu ic8ih5oc8kh3", "convolution,.*sum:0.5:3"},
           {"--sum --sdt=f32:f32 --scales=2:3 4x5", "cpu,sum,"},
           {"--ip ic8oc4", "inner_product,"},
           {"--ip ic8ih3oc4", "inner_product,"},
           {"--eltwise --alg=linear --alpha=2 --beta=3 4x5", "eltwise_linear alpha:2 beta:3"},
           {"--eltwise --alg=pow --alpha=2 --beta=3 4x5", "eltwise_pow alpha:2 beta:3"},
           {"--binary --alg=ne 4x5:4x5", "binary_ne"},
           {"--bnorm --dir=FWD_D --flags=CHR ic8ih3", "flags:CHR"},
           {"--lrn --alg=WITHIN ic8ih5", "lrn_within_channel"},
           {"--shuffle --group=2 4x6", "shuffle,.*group:2"},
           {"--rnn --alg=VANILLA_GRU --prop=FWD_I l2t2mb2sic8", "vanilla_gru.*l2t2"}}) {
    const Outcome outcome =
        shell(fmt::format("ulpbench import 'benchdnn {}' --out s.json && ONEDNN_VERBOSE=1 ulpbench run "
                          "s.json --backend onednn --strict --no-save "
                          "--repetitions 2 --sample-ms 1 2>log && grep -q 'exec.*{}' log",
                          problem, logged));
    BOOST_TEST(outcome.status == 0, problem << outcome.out);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
