#include "harness/suite/case_writer.h"
#include "harness/suite/suite.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

using SourcesAndCases = std::initializer_list<std::pair<std::string_view, std::string_view>>;

struct Training : Sandbox {
  [[nodiscard]] Outcome import(std::string_view source) const {
    write("source", source);
    return shell("ulpbench import source --out s.json");
  }
  [[nodiscard]] std::vector<Case> cases() const { return load_cases({.suites = {path("s.json")}}); }

  void check_each(std::string_view form, SourcesAndCases list) const {
    for (const auto& [part, wanted] : list) {
      const Outcome outcome = import(fmt::format(fmt::runtime(form), part));
      BOOST_REQUIRE_MESSAGE(outcome.status == 0, outcome.out);
      BOOST_TEST(problem_text(cases().at(0).problem()) == problem_text(parse_case(wanted).problem()));
    }
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(training_test, Training)

BOOST_AUTO_TEST_CASE(a_log_of_version_3_gives_each_gradient_its_type_and_layout) {
  check_each(
      "onednn_verbose,v1,primitive,exec,cpu,{},0.1\n",
      {{"convolution,jit,backward_data,src:f32:a:blocked:acdb::f0 wei:bf16:a:blocked:aCBde2c4b::f0 "
        "bia:undef::undef::: dst:bf16:a:blocked:aBcd8b::f0,,alg:convolution_auto,"
        "g2mb3_ic4oc8_ih5oh3kh3sh1dh0ph0_iw6ow6kw1sw1dw0pw0",
        R"({"layer": "conv", "params": {"group": 2},
            "inputs": [{"shape": [3, 4, 5, 6], "layout": "nhwc"}, {"shape": [8, 2, 3, 1], "dtype": "bf16", "layout": "aCBde2c4b"}],
            "backward": {"output_gradients": [{"dtype": "bf16", "layout": "nChw8c"}], "input_gradients": [{"layout": "nhwc"}]}})"},
       {"deconvolution,jit,backward_weights,src:f32::blocked:abc::f0 wei:f32::blocked:acb::f0 "
        "bia:bf16::blocked:a::f0 "
        "dst:f32::blocked:acb::f0,,alg:deconvolution_direct,mb2_ic4oc6_iw5ow7kw3sw1dw0pw0",
        R"({"layer": "conv_transpose", "inputs": [{"shape": [2, 4, 5]}, {"shape": [4, 6, 3], "layout": "bca"}, {"shape": [6], "dtype": "bf16"}],
            "backward": {"output_gradients": [{"layout": "acb"}], "input_gradients": [null, {"layout": "bca"}, {"dtype": "bf16"}]}})"},
       {"eltwise,jit,backward_data,data:f32::blocked:ab::f0 diff:bf16::blocked:ba::f0,,"
        "alg:eltwise_elu_use_dst_for_bwd alpha:0.5 beta:0,2x3",
        R"({"layer": "elu", "params": {"alpha": 0.5}, "inputs": [{"shape": [2, 3]}],
            "backward": {"output_gradients": [{"dtype": "bf16", "layout": "ba"}], "input_gradients": [{"dtype": "bf16", "layout": "ba"}]}})"},
       {"softmax,jit,backward_data,src:f32::blocked:ab::f0 dst:f32::blocked:ab::f0 "
        "diff_dst:f16::blocked:ba::f0,,"
        "alg:softmax_log axis:0,2x3",
        R"({"layer": "log_softmax", "params": {"axis": 0}, "inputs": [{"shape": [2, 3]}],
            "backward": {"output_gradients": [{"dtype": "f16", "layout": "ba"}]}})"},
       {"layer_normalization,simple,backward,src:bf16::blocked:ab::f0 dst:f16::blocked:ab::f0 "
        "stats:f32::blocked:a::f0 "
        "scale:f32::blocked:a::f0 shift:f32::blocked:a::f0 diff_src:f32::blocked:ba::f0 "
        "diff_scale:bf16::blocked:a::f0 "
        "diff_shift:bf16::blocked:a::f0,,flags:CH,2x3",
        R"({"layer": "layer_norm", "inputs": [{"shape": [2, 3], "dtype": "bf16"}, {"shape": [3]}, {"shape": [3]}],
            "backward": {"output_gradients": [{"dtype": "f16"}], "input_gradients": [{"layout": "ba"}, {"dtype": "bf16"}, {"dtype": "bf16"}]}})"},
       {"batch_normalization,jit,forward_training,data:f32::blocked:acb::f0,,flags:CH,mb2ic3iw4",
        R"({"layer": "batch_norm", "params": {"training_mode": 1}, "outputs": [{"layout": "acb"}],
            "inputs": [{"shape": [2, 3, 4], "layout": "acb"}, {"shape": [3]}, {"shape": [3]}]})"}});
}

BOOST_AUTO_TEST_CASE(so_does_one_of_version_2) {
  check_each(
      "onednn_verbose,exec,cpu,{},0.1\n",
      {{"inner_product,gemm,backward_weights,src_f32::blocked:ab:f0 wei_f32::blocked:ba:f0 "
        "bia_f32::blocked:a:f0 "
        "dst_f32::blocked:ab:f0,,,mb2ic3oc4",
        R"({"layer": "gemm", "binding": "inner_product", "params": {"transB": 1}, "inputs": [{"shape": [2, 3]}, {"shape": [4, 3], "layout": "ba"}, {"shape": [4]}],
            "backward": {"input_gradients": [null, {"layout": "ba"}, {}]}})"},
       {"pooling_v2,jit,backward_data,src_f32::blocked:acb:f0 dst_f32::blocked:abc:f0 ws_u8::blocked:acb:f0,,"
        "alg:pooling_max,mb2ic3_iw6ow3kw2sw2dw0pw0",
        R"({"layer": "max_pool", "params": {"kernel_shape": [2], "strides": [2]}, "inputs": [{"shape": [2, 3, 6], "layout": "acb"}],
            "backward": {"input_gradients": [{"layout": "acb"}]}})"},
       {"prelu,jit,backward,data_f32::blocked:ab:f0 wei_f32::blocked:ab:f0 diff_f32::blocked:ba:f0 "
        "diff_wei_bf16::blocked:ab:f0,,,2x3:1x3",
        R"({"layer": "prelu", "inputs": [{"shape": [2, 3]}, {"shape": [1, 3]}],
            "backward": {"output_gradients": [{"layout": "ba"}], "input_gradients": [{"layout": "ba"}, {"dtype": "bf16"}]}})"},
       {"batch_normalization,jit,backward,data_f32::blocked:ab:f0 diff_f32::blocked:ab:f0,,flags:GS,mb2ic3",
        R"({"layer": "batch_norm", "inputs": [{"shape": [2, 3]}, {"shape": [3]}, {"shape": [3]}, {"shape": [3]}, {"shape": [3]}],
            "backward": {"input_gradients": [{}, {}, {}]}})"}});
}

BOOST_AUTO_TEST_CASE(benchdnns_direction_chooses_the_gradients) {
  check_each(
      "{}\n",
      {{"--ip --dir=BWD_D --bia-dt=f32 --stag=ab --dtag=ab mb2ic3oc4",
        R"({"layer": "gemm", "binding": "inner_product", "params": {"transB": 1}, "inputs": [{"shape": [2, 3]}, {"shape": [4, 3], "layout": "any"}], "backward": {"input_gradients": [{}]}})"},
       {"--ip --dir=BWD_W --stag=ab --dtag=ab mb2ic3oc4",
        R"({"layer": "gemm", "binding": "inner_product", "params": {"transB": 1}, "inputs": [{"shape": [2, 3]}, {"shape": [4, 3], "layout": "any"}],
            "backward": {"input_gradients": [null, {"layout": "any"}]}})"},
       {"--conv --dir=bwd_wb --alg=auto --stag=axb --wtag=abx --dtag=abx mb2ic3iw5oc4kw1",
        R"({"layer": "conv", "inputs": [{"shape": [2, 3, 5], "layout": "acb"}, {"shape": [4, 3, 1]}, {"shape": [4]}], "backward": {"input_gradients": [null, {}, {}]}})"},
       {"--bnorm --dir=BWD_D --flags=CH mb2ic3eps0.5",
        R"({"layer": "batch_norm", "params": {"training_mode": 1, "epsilon": 0.5}, "inputs": [{"shape": [2, 3]}, {"shape": [3]}, {"shape": [3]}],
            "backward": {"input_gradients": [{}]}})"},
       // The scale that stands in for none is a constant.
       {"--gnorm --dir=BWD_DW --flags=H g2mb2ic4iw3eps0.5",
        R"({"layer": "group_norm", "params": {"num_groups": 2, "epsilon": 0.5}, "inputs": [{"shape": [2, 4, 3]}, {"shape": [4]}, {"shape": [4]}],
            "backward": {"input_gradients": [{}, null, {}]}})"},
       {"--eltwise --dir=BWD_D --alg=linear --alpha=2 --beta=3 --inplace=true 2x3",
        R"({"layer": "affine", "params": {"alpha": 2, "beta": 3}, "inputs": [{"shape": [2, 3]}], "backward": {}})"},
       {"--prelu --dir=BWD_D 2x3:1x3",
        R"({"layer": "prelu", "inputs": [{"shape": [2, 3]}, {"shape": [1, 3]}], "backward": {}})"},
       {"--resampling --dir=BWD_D --alg=linear --tag=axb --ddt=bf16 mb1ic2iw3ow5",
        R"({"layer": "resize", "params": {"mode": "linear", "sizes": [1, 2, 5]}, "inputs": [{"shape": [1, 2, 3], "layout": "acb"}],
            "backward": {"output_gradients": [{"dtype": "bf16", "layout": "acb"}], "input_gradients": [{"layout": "acb"}]}})"},
       {"--rnn --alg=VANILLA_LSTM --prop=BWD_DW --cfg=bf16f32 l1t3mb1sic2",
        R"({"layer": "lstm", "inputs": [{"shape": [3, 1, 2], "dtype": "bf16"}, {"shape": [1, 8, 2], "dtype": "bf16", "layout": "any"},
              {"shape": [1, 8, 2], "dtype": "bf16", "layout": "any"}, {"shape": [1, 16]}, null, {"shape": [1, 1, 2], "dtype": "bf16"}, {"shape": [1, 1, 2]}],
            "backward": {"input_gradients": [{}, {"layout": "any"}, {"layout": "any"}, {}, null, {}, {}]}})"}});
}

BOOST_AUTO_TEST_CASE(the_passes_of_one_layer_are_named_apart) {
  BOOST_REQUIRE_EQUAL(import("--conv --dir=FWD_D,BWD_D,BWD_W ic1oc1iw1kw1 --lrn --dir=BWD_D ic1iw1").status,
                      0);
  std::vector<std::string> names;
  for (const Case& test : cases()) names.push_back(test.name.substr(0, test.name.find('#')));
  BOOST_TEST(names == (std::vector<std::string>{"conv-ic1oc1iw1kw1", "conv_backward_data-ic1oc1iw1kw1",
                                                "conv_backward_weights-ic1oc1iw1kw1", "lrn_backward-ic1iw1"}),
             boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(what_no_backward_case_can_say_is_skipped_with_its_reason) {
  for (const auto& [source, reason] : SourcesAndCases{
           {"--conv --dir=BWD_X ic1oc1iw1kw1", "the direction bwdx is not supported"},
           {"--conv --dir=BWD_D --attr-post-ops=relu ic1oc1iw1kw1", "a backward pass takes no post-ops"},
           {"--conv --dir=BWD_D --attr-scales=wei:common:2 ic1oc1iw1kw1", "takes no scales"},
           {"--conv --dir=BWD_D --dt=u8:s8:u8 ic1oc1iw1kw1", "a gradient has a float type"},
           {"--eltwise --dir=BWD_D --alg=relu_dst --alpha=-1 2x3", "does not tell its gradient"},
           {"--bnorm --dir=BWD_DW --flags=CHR mb2ic3", "the flag R is not supported"}}) {
    const Outcome outcome = import(source);
    BOOST_TEST(outcome.status == 2);
    BOOST_TEST(contains(outcome.out, reason));
  }
}

BOOST_AUTO_TEST_CASE(what_onednn_prints_for_a_training_step_imports_as_the_passes_that_ran) {
  write("mine.json", R"({"defaults": {"inputs": [{"shape": [2, 4, 5]}], "backward": {}}, "cases": [
      {"layer": "conv", "params": {"group": 2, "strides": [2], "pads": [1, 1]}, "inputs": [{"shape": [2, 4, 5]}, {"shape": [6, 2, 3]}],
       "backward": {"input_gradients": [{}]}},
      {"layer": "conv_transpose", "inputs": [{"shape": [2, 4, 5]}, {"shape": [4, 3, 2]}, {"shape": [3]}], "backward": {"input_gradients": [null, {}, {}]}},
      {"layer": "batch_norm", "params": {"training_mode": 1}, "inputs": [{"shape": [2, 4, 5]}, {"shape": [4]}, {"shape": [4]}]},
      {"layer": "layer_norm", "inputs": [{"shape": [2, 4, 5]}, {"shape": [5]}, {"shape": [5]}]},
      {"layer": "prelu", "inputs": [{"shape": [2, 4, 5]}, {"shape": [1, 4, 1]}]},
      {"layer": "max_pool", "params": {"kernel_shape": [2]}}, {"layer": "softmax", "params": {"axis": 1}}, {"layer": "gelu"}]})");
  BOOST_REQUIRE_EQUAL(
      import(shell("ONEDNN_VERBOSE=1 ulpbench run mine.json --backend onednn --no-timing --no-save").err)
          .status,
      0);
  const auto gradients_of = [](const Case& test) {
    std::vector<double> values;
    for (const auto& gradient : reference_of(problem_text(test.problem()))) {
      for (const naive::Real& element : gradient.data) values.push_back(element.value);
    }
    return values;
  };
  const std::vector<Case> again = cases();
  for (const Case& test : load_cases({.suites = {path("mine.json")}})) {
    const auto same = [&](const Case& other) {
      return other.layer_name() == test.layer_name() && gradients_of(other) == gradients_of(test);
    };
    BOOST_TEST(std::ranges::any_of(again, same), test.name);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
