#include <onnx/defs/parser.h>

#include <random>

#include "harness/suite/case.h"
#include "harness/suite/suite.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

onnx::ModelProto model_from(int opset, std::string_view graph) {
  onnx::ModelProto model;
  const std::string text =
      fmt::format("<ir_version: 7, opset_import: [\"\" : {}, \"mine\" : 1]> {}", opset, graph);
  const auto status = onnx::OnnxParser::Parse(model, text.c_str());
  BOOST_REQUIRE_MESSAGE(status.IsOK(), status.ErrorMessage());
  return model;
}

/// Two equal convolutions, and the arithmetic on shapes that exporters write for x.view(x.size(0), -1).
onnx::ModelProto small_net() {
  onnx::ModelProto model = model_from(
      13,
      R"(net (float[batch, 9, 2, 2] x) => (float[batch, 36] y) <int64 zero = {0}, int64[1] axes = {0}, int64[1] rest = {-1}> {
      a = Conv(x, w)
      b = Conv(a, w)
      size = Shape(b)
      first = Gather(size, zero)
      list = Unsqueeze(first, axes)
      target = Concat<axis = 0>(list, rest)
      y = Reshape(b, target)
  })");
  onnx::TensorProto& weights = *model.mutable_graph()->add_initializer();
  weights.set_name("w");
  weights.set_data_type(onnx::TensorProto::FLOAT);
  for (const int size : {9, 9, 1, 1}) weights.add_dims(size);
  for (int i = 0; i < 81; ++i) weights.add_float_data(static_cast<float>(i));
  model.mutable_graph()->mutable_node(1)->set_name("/features/1");
  return model;
}

std::string with_weights_at(const std::string& location) {
  onnx::ModelProto model = small_net();
  onnx::TensorProto& weights = *model.mutable_graph()->mutable_initializer(3);
  weights.clear_float_data();
  weights.set_data_location(onnx::TensorProto::EXTERNAL);
  auto& entry = *weights.add_external_data();
  entry.set_key("location");
  entry.set_value(location);
  return model.SerializeAsString();
}

struct OnnxFiles : Sandbox {
  [[nodiscard]] Outcome import(const std::string& bytes, std::string_view options = "") const {
    write("in/m.onnx", bytes);
    return shell(fmt::format("ulpbench import in/m.onnx {} --out out/s.json", options));
  }
  [[nodiscard]] std::vector<Case> cases() const { return load_cases({{path("out/s.json")}}); }

  /// The reference's result for a model whose first input holds `x`.
  [[nodiscard]] std::vector<double> result_of(int opset, std::string_view graph,
                                              const std::vector<double>& x) const {
    const Outcome outcome = import(model_from(opset, graph).SerializeAsString(), "--graph --weights");
    BOOST_REQUIRE_MESSAGE(outcome.status == 0, outcome.out + outcome.err);
    const Case test = cases().at(0);
    Values values{test.graph.inputs.at(0).dtype};
    for (const double each : x) values.codes.push_back(encode(values.dtype, each));
    std::vector<double> y;
    const ValuesByName inputs = {{"x", values}};
    const naive::Arrays outputs = test.judge(inputs).expected();
    for (const naive::Real& real : outputs.at(0).data) y.push_back(real.value);
    return y;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(onnx_test, OnnxFiles)

BOOST_AUTO_TEST_CASE(a_model_becomes_its_distinct_layers) {
  BOOST_TEST(contains(import(small_net().SerializeAsString()).err, "--dim batch=N"));
  BOOST_TEST(
      contains(import(small_net().SerializeAsString(), "--dim btach=1").err, R"(did you mean "batch")"));
  BOOST_TEST(import(small_net().SerializeAsString(), "--dim batch=5").status == 0);
  const std::vector<Case> layers = cases();
  BOOST_REQUIRE_EQUAL(layers.size(), 2);
  BOOST_TEST((layers[0].layer_name() == "conv" && layers[0].calls == 2));
  BOOST_TEST(layers[1].problem().output().shape == (Shape{5, 36}));
  BOOST_TEST(!std::filesystem::exists(path("out/s.data")));
}

BOOST_AUTO_TEST_CASE(a_graph_keeps_its_names_and_its_weights) {
  BOOST_TEST(import(small_net().SerializeAsString(), "--dim batch=2 --graph --weights").status == 0);
  const Case node = cases().at(0).node(1, 0);
  BOOST_TEST(node.name.ends_with("//features/1"));
  BOOST_TEST(node.values_of(node.problem().input(1), 0)[80] == 80);
  BOOST_TEST(shell("mv out moved && ulpbench run moved/s.json --no-timing --no-save --strict").status == 0);
}

BOOST_AUTO_TEST_CASE(older_opsets_keep_their_meaning) {
  using Numbers = std::vector<double>;
  const std::string_view softmax = "g (float[1, 2, 2] x) => (float[1, 2, 2] y) { y = Softmax<axis = 1>(x) }";
  BOOST_TEST(result_of(11, softmax, {0, 0, 0, 0}) == Numbers(4, 0.25));
  BOOST_TEST(result_of(13, softmax, {0, 0, 0, 0}) == Numbers(4, 0.5));
  BOOST_TEST(result_of(6,
                       "g (float[2, 2] x) => (float[2, 2] y) <float[2] b = {10, 20}> { y = Add<broadcast = "
                       "1, axis = 0>(x, b) }",
                       {1, 2, 3, 4}) == (Numbers{11, 12, 23, 24}));
  BOOST_TEST(result_of(6,
                       "g (float[1, 2, 2] x) => (float[1, 2, 2] y) <float[2] s = {2, 3}> { y = PRelu(x, s) }",
                       {-1, -1, -1, -1}) == (Numbers{-2, -2, -3, -3}));
  BOOST_TEST(result_of(6, "g (float[2] x) => (float[2] y) { y = Clip<max = 1.0>(x) }", {0, 5}) ==
             (Numbers{0, 1}));
  BOOST_TEST(result_of(2, "g (float[1] x) => (float[2] y) { y = Pad<pads = [1, 0], value = 7.0>(x) }", {1}) ==
             (Numbers{7, 1}));
  BOOST_TEST(
      result_of(10,
                "g (float[2] x) => (float[4] y) <float[1] s = {2}> { y = Resize<mode = \"linear\">(x, s) }",
                {0, 4}) == (Numbers{0, 2, 4, 4}));
}

BOOST_AUTO_TEST_CASE(batch_norm_in_training_takes_the_batchs_statistics) {
  const auto graph = [](std::string_view result) {
    return fmt::format(
        R"(g (float[2, 1] x) => ({}) <float[1] s = {{3}}, float[1] b = {{10}}, float[1] m = {{7}}, float[1] v = {{8}}> {{
        y, mean, var = BatchNormalization<training_mode = 1, epsilon = 0.0, momentum = 0.25>(x, s, b, m, v) }})",
        result);
  };
  // The batch's mean is 3, and its variance 4.
  BOOST_TEST(result_of(15, graph("float[2, 1] y"), {1, 5}) == (std::vector<double>{7, 13}));
  BOOST_TEST(result_of(15, graph("float[1] mean"), {1, 5}) == std::vector<double>{4});
  BOOST_TEST(result_of(15, graph("float[1] var"), {1, 5}) == std::vector<double>{5});
}

BOOST_AUTO_TEST_CASE(a_quantized_bias_is_in_the_units_of_the_product) {
  // (0.5 (x - 1) * 0.25 * 4 + 8 * 0.5 * 0.25) / 0.5 + 10
  BOOST_TEST(
      result_of(
          10,
          R"(g (uint8[1, 1, 2] x) => (uint8[1, 1, 2] y) <float half = {0.5}, float quarter = {0.25}, uint8 one = {1},
      int8[1, 1, 1] w = {4}, int8 none = {0}, uint8 ten = {10}, int32[1] b = {8}> { y = QLinearConv(x, half, one, w, quarter, none, half, ten, b) })",
          {1, 5}) == (std::vector<double>{12, 16}));
}

BOOST_AUTO_TEST_CASE(nearest_resize_of_opset_10_rounds_up_where_it_shrinks) {
  BOOST_TEST(result_of(10, "g (float[4] x) => (float[2] y) <float[1] s = {0.6}> { y = Resize(x, s) }",
                       {1, 2, 3, 4}) == (std::vector<double>{1, 3}));
  BOOST_TEST(result_of(10,
                       "g (float[2, 4] x) => (float[3, 2] y) <float[2] s = {1.5, 0.6}> { y = Resize(x, s) }",
                       {1, 2, 3, 4, 5, 6, 7, 8}) == (std::vector<double>{1, 3, 1, 3, 5, 7}));
}

BOOST_AUTO_TEST_CASE(a_uint8_mask_is_added) {
  const std::vector<double> y = result_of(23, R"(g (float[1, 1, 1, 1] x) => (float[1, 1, 1, 1] y)
      <float[1, 1, 2, 1] k = {1, 1}, float[1, 1, 2, 1] v = {0, 1}, uint8[1, 2] m = {1, 0}> { y = Attention(x, k, v, m) })",
                                          {1});
  BOOST_TEST(std::abs(y.at(0) - 0.268941421) < 1e-8);  // 1 / (1 + e)
}

BOOST_AUTO_TEST_CASE(integers_are_truncated_as_onnx_has_it) {
  BOOST_TEST(result_of(14,
                       "g (float[2] x) => (int32[2] y) <int32 d = {2}> { i = Cast<to = 6>(x) y = Div(i, d) }",
                       {7.9, -7.9}) == (std::vector<double>{3, -3}));
}

BOOST_AUTO_TEST_CASE(constants_are_folded_through_any_layer) {
  BOOST_TEST(
      result_of(
          14,
          R"(g (float[2, 2] x) => (float[2, 2] y) <int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64[1] last = {1}, float low = {-9}> {
      keys = Range(zero, two, one)
      queries = Unsqueeze(keys, last)
      hidden = Greater(keys, queries)
      steps = Cast<to = 1>(keys)
      squares = Exp(steps)
      back = Log(squares)
      whole = Round(back)
      mask = Where(hidden, low, whole)
      y = Add(x, mask) })",
          {10, 20, 30, 40}) == (std::vector<double>{10, 11, 30, 41}));
  BOOST_TEST(cases().at(0).graph.nodes.size() == 1);
}

BOOST_AUTO_TEST_CASE(a_recorded_output_keeps_the_errors_of_constants) {
  // In f32, 1e8 + 3 - 1e8 is 0, and in a wider type it is 3.
  write(
      "t/model.onnx",
      model_from(
          13,
          R"(g (float[1] x) => (float[1] y) <float[3] c = {100000000, 3, -100000000}> { s = ReduceSum(c) y = Add(x, s) })")
          .SerializeAsString());
  onnx::TensorProto one;
  one.set_data_type(onnx::TensorProto::FLOAT);
  one.add_dims(1);
  one.add_float_data(1000);
  for (const char* file : {"t/test_data_set_0/input_0.pb", "t/test_data_set_0/output_0.pb"})
    write(file, one.SerializeAsString());
  BOOST_TEST(shell("ulpbench import t --out s.json && ulpbench run s.json --backend recorded --json r.json")
                 .status != 2);
  BOOST_TEST(result("r.json", 0, "status") != "fail");
  BOOST_TEST(contains(shell("cp -r t u && cp u/model.onnx u/other.onnx && cp -r u/test_data_set_0 "
                            "u/test_data_set_1 && cd u/test_data_set_1 && "
                            "cp output_0.pb output_1.pb && cd ../.. && ulpbench import u --out s.json && "
                            "ulpbench run s.json --backend recorded --no-save")
                          .out,
                      "warning: s.json: its import skipped 2 part(s)"));
  one.add_dims(1);
  BOOST_TEST(shell("cp -r t/test_data_set_0 t/test_data_set_1").status == 0);
  write("t/test_data_set_1/output_0.pb", one.SerializeAsString());
  const Outcome misshapen = shell("ulpbench import t --out s.json");
  BOOST_TEST((misshapen.status == 1 && contains(misshapen.err, "another shape")));
}

BOOST_AUTO_TEST_CASE(an_int64_past_32_bits_is_never_cut_silently) {
  BOOST_TEST(contains(
      import(
          model_from(
              13,
              R"(g (int64[1] x) => (int64[1, 1] y) <int64[1, 1] c = {100000}> { s = Mul(c, c) y = Add(x, s) })")
              .SerializeAsString())
          .out,
      "10000000000 does not fit s64"));
}

BOOST_AUTO_TEST_CASE(an_operator_without_a_layer_is_expanded_from_its_definition) {
  BOOST_TEST(result_of(13,
                       "g (float[2, 2] x) => (float y) <int64[2] t = {1, 0}> { y = "
                       "NegativeLogLikelihoodLoss<reduction = \"sum\">(x, t) }",
                       {1, 20, 300, 4000}) == std::vector<double>{-320});
  constexpr std::string_view kModel = R"(g (float[2] x) => (float[2] y) {{ y = mine.Twice<slope = 0.5>(x) }}
      <domain: "mine", opset_import: ["" : 13, "mine" : 1]> Twice <slope> (a) => (c) {{ b = LeakyRelu<alpha: float = @slope>(a) c = {}(b, b) }})";
  BOOST_TEST(result_of(13, fmt::format(kModel, "Add"), {-3, 4}) == (std::vector<double>{-3, 8}));
  BOOST_TEST(import(model_from(13, fmt::format(kModel, "mine.Twice")).SerializeAsString()).status == 2);
}

BOOST_AUTO_TEST_CASE(a_product_between_conversions_becomes_one_quantized_layer) {
  // relu(0.5 (x - 3) * 0.25 * 4 + 4 * 0.125) / 0.5 + 10
  constexpr std::string_view kModel = R"(g (uint8[1, 1, 2] x) => (uint8[1, 1, 2] y{})
      <float half = {{0.5}}, float quarter = {{0.25}}, float eighth = {{0.125}}, uint8 three = {{3}}, uint8 ten = {{10}}, int8[1, 1, 1] w = {{4}}, int32[1] b = {{4}}> {{
      rx = DequantizeLinear(x, half, three)
      rw = DequantizeLinear(w, quarter)
      rb = DequantizeLinear(b, eighth)
      c = Conv(rx, rw, rb)
      r = Relu(c)
      y = QuantizeLinear(r, half, ten) }})";
  BOOST_TEST(result_of(13, fmt::format(kModel, ""), {0, 9}) == (std::vector<double>{10, 17}));
  const Graph whole = cases().at(0).graph;
  BOOST_REQUIRE_EQUAL(whole.nodes.size(), 1);
  const Problem& conv = whole.nodes[0].problem;
  BOOST_TEST((conv.input(0).dtype == DType::u8 && conv.input(1).dtype == DType::s8 &&
              conv.output().dtype == DType::u8));
  // What something else reads is still computed.
  BOOST_TEST(result_of(13, fmt::format(kModel, ", float[1, 1, 2] c, float[1, 1, 2] rx"), {0, 9}) ==
             (std::vector<double>{10, 17}));
  BOOST_TEST(cases().at(0).graph.outputs.size() == 3);
}

BOOST_AUTO_TEST_CASE(no_case_is_written_that_would_not_load) {
  for (const auto& [node, cause] :
       {std::pair{R"(z = LSTM<hidden_size = 1>(a, w, w, absent, none))", "holds 0"},
        {R"(n = Cast<to = 6>(f) z = LSTM<hidden_size = 1>(a, w, w, absent, n))",
         "cannot come from another node"},
        {"z = Gather(a, far)", "holds 5"},
        {"z = QuantizeLinear(a, zero)", "a scale must be"}}) {
    onnx::ModelProto model =
        model_from(13, fmt::format(R"(g (float[2, 1, 1] x, float[1] f) => (float[2, 1, 1] a)
        <float[1, 4, 1] w = {{1, 1, 1, 1}}, int32[1] none = {{0}}, int64[1] far = {{5}}, float zero = {{0}}> {{ a = Relu(x) {} }})",
                                   node));
    // Older parsers have no way to skip an input.
    for (std::string& input : *model.mutable_graph()->mutable_node()->rbegin()->mutable_input()) {
      if (input == "absent") input.clear();
    }
    for (const char* options : {"", "--graph --weights"}) {
      BOOST_TEST(contains(import(model.SerializeAsString(), options).out, cause));
      BOOST_TEST(shell("ulpbench run out/s.json --backend openmp --no-timing --no-save").status == 0);
    }
  }
}

BOOST_AUTO_TEST_CASE(what_is_skipped_is_listed) {
  const std::string bytes =
      model_from(13, "g (float[4] x) => (float[4] y) { a = Relu<slope = 2>(x) b = Tan(a) y = Exp(b) }")
          .SerializeAsString();
  const Outcome outcome = import(bytes, "--graph");
  BOOST_TEST((outcome.status == 0 && contains(outcome.out, "slope") &&
              contains(outcome.out, "Tan: there is no such layer")));
  BOOST_TEST(contains(read("out/s.json"), "the graph is cut"));
  const Outcome truncating =
      import(model_from(13, "g (float[4] x) => (int8[4] y) { b = Cast<to = 3>(x) y = Pow(b, b) }")
                 .SerializeAsString());
  BOOST_TEST(contains(truncating.out, "Pow: ONNX truncates"));
}

BOOST_AUTO_TEST_CASE(external_data_stays_inside_the_folder) {
  const std::string zeros(81 * 4, '\0');
  write("secret.bin", zeros);
  write("in/w.bin", zeros);
  std::filesystem::create_symlink("../secret.bin", path("in/link.bin"));
  const std::string options = "--dim batch=1 --weights";
  for (const std::string& location :
       {std::string("../secret.bin"), path("secret.bin").string(), std::string("link.bin")})
    BOOST_TEST(contains(import(with_weights_at(location), options).err, "outside the model's folder"));
  BOOST_TEST(contains(import(with_weights_at("absent.bin"), options).err, "missing or cut short"));
  BOOST_TEST(!std::filesystem::exists(path("out/s.json")));
  BOOST_TEST(import(with_weights_at("w.bin"), options).status == 0);
}

BOOST_AUTO_TEST_CASE(a_damaged_model_never_crashes_the_import) {
  const std::string whole = small_net().SerializeAsString();
  for (const size_t length : {size_t{0}, size_t{2}, whole.size() / 2, whole.size() - 1})
    BOOST_TEST(contains(import(whole.substr(0, length), "--dim batch=1").err, "cut short"));
  BOOST_TEST(import(model_from(13,
                               "g (float[1, 1, 4] x) => (float[1, 1, 4] y) { y = MaxPool<kernel_shape = [1], "
                               "strides = [0]>(x) }")
                        .SerializeAsString())
                 .status == 2);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same damage every time.
  for (int i = 0; i < 40; ++i) {
    std::string damaged = whole;
    damaged[random() % damaged.size()] = static_cast<char>(random() % 64);
    const int status = import(damaged, "--dim batch=1 --graph").status;
    BOOST_TEST((status == 2 || (status == 0 && cases().size() == 1)));
  }
}

BOOST_AUTO_TEST_CASE(a_graph_that_was_cut_says_so_wherever_it_is_reported) {
  const std::string model =
      model_from(13, "g (float[4] x) => (float[4] y) { a = Relu(x) b = Tan(a) y = Tanh(b) }")
          .SerializeAsString();
  constexpr std::string_view kSaid = "cut to 2 of the model's 3 nodes";
  BOOST_TEST(contains(import(model, "--graph").out, kSaid));
  const Outcome run = shell("ulpbench run out/s.json --no-timing --quiet --json r.json --junit r.xml");
  BOOST_TEST(contains(run.out, "2 pass; 2 on a graph that was cut"));
  for (const std::string& text : {run.out, result("r.json", 0, "message"), result("r.json", 1, "message"),
                                  read("r.xml"), shell("ulpbench compare r.json r.json").out})
    BOOST_TEST(contains(text, kSaid));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
