#include "harness/suite/case_writer.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

/// y = relu(2 x - 3) + x, which for x = 1, 2, 3 is 1, 3, 6.
std::string residual_graph(std::string_view recorded) {
  return fmt::format(R"({{"name": "g", "inputs": [{{"name": "x", "shape": [3], "values": [1, 2, 3]}}],
    "nodes": [{{"layer": "mul", "inputs": ["x", {{"shape": [], "values": [2]}}], "outputs": ["twice"],
               "post_ops": [{{"layer": "sub", "input": {{"shape": [], "values": [3]}}}}]}},
              {{"name": "act", "layer": "relu", "inputs": ["twice"], "outputs": [{{"name": "r", "layout": "a"}}]}},
              {{"layer": "add", "inputs": ["r", "x"], "outputs": ["y"]}}],
    "outputs": [{{"name": "y", "values": {}}}]}})",
                     recorded);
}

constexpr std::string_view kConvAndPool =
    R"({"name": "g", "inputs": [{"name": "x", "shape": [1, 16, 9, 9]}], "outputs": ["y"], "nodes": [
    {"layer": "conv", "inputs": ["x", {"shape": [16, 16, 3, 3], "layout": "any"}], "outputs": ["a"]},
    {"layer": "relu", "inputs": ["a"], "outputs": ["b"]},
    {"name": "the pool", "layer": "max_pool", "params": {"kernel_shape": [2, 2]}, "inputs": ["b"], "outputs": ["c"]},
    {"layer": "conv", "inputs": ["c", {"shape": [16, 16, 3, 3], "layout": "any"}], "outputs": ["y"]}]})";

struct Graphs : Sandbox {
  /// The nodes of the first row whose `key` is not `usual`.
  [[nodiscard]] std::vector<std::string> nodes_without(std::string_view key, std::string_view usual) const {
    const Document results = json("r.json");
    std::vector<std::string> names;
    for (const Node& node : results.root().at("results").item(0).at("nodes").items()) {
      if (node.at(key).text() != usual) names.push_back(node.at("node").text());
    }
    return names;
  }
};

using Names = std::vector<std::string>;

}  // namespace

BOOST_FIXTURE_TEST_SUITE(graph_test, Graphs)

BOOST_AUTO_TEST_CASE(recorded_outputs_are_judged_at_the_end) {
  write("right.json", residual_graph("[1, 3, 6]"));
  write("wrong.json", residual_graph("[1, 3, 6.0001]"));
  BOOST_TEST(
      shell("ulpbench run right.json --backend recorded,openmp,onednn --strict --no-timing --json r.json")
          .status == 0);
  BOOST_TEST(json("r.json").root().at("results").item(1).at("end_to_end").at("max_error").number() == 0);
  BOOST_TEST(shell("ulpbench run wrong.json --backend recorded --no-save").status == 1);
}

BOOST_AUTO_TEST_CASE(a_recorded_output_may_carry_the_error_of_earlier_nodes) {
  // In f32, 1e8 + 3 - 1e8 is 0, and in a wider type it is 3. Either is sound, but 300 is not.
  const auto verdict = [](double y) {
    const Case test =
        parse_case(R"({"inputs": [{"name": "x", "shape": [1], "values": [1e8]}], "outputs": ["y"], "nodes": [
        {"layer": "add", "inputs": ["x", {"shape": [], "values": [3]}], "outputs": ["sum"]},
        {"layer": "sub", "inputs": ["sum", "x"], "outputs": ["y"]}]})");
    const ValuesByName inputs = test.input_values(0);
    return test.judge(inputs).judge({{DType::f32, {encode(DType::f32, y)}}}).status;
  };
  BOOST_TEST((verdict(0) != Status::fail && verdict(3) != Status::fail && verdict(300) == Status::fail));
}

BOOST_AUTO_TEST_CASE(default_fills_keep_computed_indices_valid) {
  write(
      "g.json",
      R"({"inputs": [{"name": "mask", "shape": [9], "dtype": "s64"}, {"name": "ids", "shape": [9], "dtype": "s64"}], "outputs": ["y", "z"], "nodes": [
      {"layer": "cum_sum", "params": {"axis": 0}, "inputs": ["mask"], "outputs": [{"name": "positions", "dtype": "s64"}]},
      {"layer": "gather", "inputs": [{"shape": [10, 2]}, "positions"], "outputs": ["y"]},
      {"layer": "where", "inputs": [{"shape": [9]}, "ids", {"shape": [], "dtype": "s64", "values": [0]}], "outputs": [{"name": "kept", "dtype": "s64"}]},
      {"layer": "gather", "inputs": [{"shape": [50, 2]}, "kept"], "outputs": ["z"]}]})");
  BOOST_TEST(shell("ulpbench run g.json --backend openmp --strict --no-timing --no-save").status == 0);
}

BOOST_AUTO_TEST_CASE(an_index_out_of_range_is_an_error_wherever_it_comes_from) {
  write("layer.json",
        R"({"layer": "gather", "inputs": [{"shape": [3, 2]}, {"shape": [2], "values": [0, 3]}]})");
  const Outcome stated = shell("ulpbench run layer.json --no-save");
  BOOST_TEST((stated.status == 2 &&
              contains(stated.err, "input_1 holds 3, but an index is a whole number from -3 to 2")));
  write(
      "g.json",
      R"({"inputs": [{"name": "x", "shape": [1], "dtype": "s64", "values": [-4]}], "outputs": ["y"], "nodes": [
      {"layer": "abs", "inputs": ["x"], "outputs": [{"name": "i", "dtype": "s64"}]},
      {"layer": "gather", "inputs": [{"shape": [4, 2]}, "i"], "outputs": ["y"]}]})");
  BOOST_TEST(shell("ulpbench run g.json --backend openmp --no-timing --json r.json").status != 0);
  BOOST_TEST(result("r.json", 0, "status") == "error");
  BOOST_TEST(contains(result("r.json", 0, "message"), "holds 4, but an index"));
}

BOOST_AUTO_TEST_CASE(a_node_may_read_one_tensor_twice) {
  write("g.json", R"({"matrix": {"n": [1, 3]}, "outputs": ["y", "z"],
      "inputs": [{"name": "x", "shape": ["$n"], "dtype": "s64", "fill": {"kind": "integers", "min": -1, "max": -1}}], "nodes": [
      {"layer": "reorder", "inputs": ["x"], "outputs": ["a"]},
      {"layer": "mul", "inputs": ["a", "a"], "outputs": ["y"]},
      {"layer": "gather", "inputs": ["a", "a"], "outputs": ["z"]}]})");
  BOOST_TEST(shell("ulpbench run g.json --backend openmp --strict --no-timing --no-save").status == 0);
}

BOOST_AUTO_TEST_CASE(a_written_graph_reads_back_the_same) {
  const Case test = parse_case(residual_graph("[1, 3, 6]"));
  const std::string text = case_text(test);
  BOOST_TEST(contains(text, R"("inputs": ["twice"], "outputs": [{"name": "r", "layout": "a"}])"));
  BOOST_TEST(case_text(parse_case(text)) == text);
}

BOOST_AUTO_TEST_CASE(a_fault_in_one_node_of_resnet_is_blamed_on_it_alone) {
  BOOST_TEST(
      shell(
          "ulpbench_faulty run resnet-18 --backend wrong-conv --no-timing --json r.json --save-failures bugs")
          .status == 1);
  BOOST_TEST(result("r.json", 0, "wrong_node") == "layer3.0.conv1");
  BOOST_TEST(nodes_without("status", "pass") == Names{"layer3.0.conv1"});
  BOOST_TEST(json("r.json").root().at("results").item(0).at("end_to_end").at("relative_rms").number() > 1e-5);
  BOOST_TEST(shell("ulpbench_faulty run bugs --backend wrong-conv,recorded,openmp --no-timing --json b.json")
                 .status == 1);
  BOOST_TEST((result("b.json", 0, "layer") == "conv" && result("b.json", 0, "status") == "fail"));
  BOOST_TEST((result("b.json", 1, "status") == "fail" && result("b.json", 2, "status") == "pass"));
}

BOOST_AUTO_TEST_CASE(a_node_that_is_wrong_only_in_the_chain_is_caught) {
  BOOST_TEST(shell("ulpbench_faulty run resnet-18 --backend wears-conv --no-timing --json r.json").status ==
             1);
  BOOST_TEST(nodes_without("status", "pass") == Names{"layer3.0.conv1"});
}

BOOST_AUTO_TEST_CASE(tensors_stay_in_the_layout_that_their_producer_chose) {
  write("g.json", kConvAndPool);
  for (const char* backend : {"openmp", "onednn"}) {
    BOOST_TEST(
        shell(fmt::format("ulpbench run g.json --backend {} --repetitions 2 --sample-ms 1 --json r.json",
                          backend))
            .status == 0);
    BOOST_TEST(nodes_without("layer", "") == (Names{"a (reorder of input_0)", "a", "b", "the pool", "y"}));
    BOOST_TEST(json("r.json")
                   .root()
                   .at("results")
                   .item(0)
                   .at("nodes")
                   .item(3)
                   .at("timing")
                   .at("samples_ns")
                   .size() == 2);
  }
}

BOOST_AUTO_TEST_CASE(a_missing_node_is_named_or_goes_to_the_fallback) {
  write("g.json", kConvAndPool);
  BOOST_TEST(shell("ulpbench_faulty run g.json --backend no-pool --no-timing --json r.json").status == 1);
  BOOST_TEST(result("r.json", 0, "status") == "unsupported");
  BOOST_TEST(result("r.json", 0, "message") == R"(node "the pool" (max_pool): planted gap)");
  BOOST_TEST(shell("ulpbench_faulty run g.json --backend no-pool --fallback openmp --repetitions 2 "
                   "--sample-ms 1 --json r.json")
                 .status == 0);
  BOOST_TEST(nodes_without("backend", "no-pool") == (Names{"a (reorder of input_0)", "the pool"}));
}

BOOST_AUTO_TEST_CASE(a_wrong_graph_is_refused_with_the_cause) {
  for (const auto& [nodes, cause] :
       {std::pair{R"({"layer": "relu", "inputs": ["imag"], "outputs": ["y"]})", R"(did you mean "image")"},
        {R"({"layer": "relu", "inputs": ["y"], "outputs": ["y"]})", "unknown input or earlier output"},
        {R"({"layer": "relu", "inputs": ["image"], "outputs": ["image"]})",
         R"(another tensor is called "image")"},
        {R"({"name": "n", "layer": "add", "inputs": ["image", {"shape": [2]}], "outputs": ["y"]})",
         R"(node "n": )"},
        {R"({"layer": "relu", "inputs": [{"name": "image", "shape": [4]}], "outputs": ["y"]})",
         R"(unknown key "shape")"},
        {"", "a graph has from 1"}}) {
    const std::string text = fmt::format(
        R"({{"inputs": [{{"name": "image", "shape": [3]}}], "nodes": [{}], "outputs": ["y"]}})", nodes);
    BOOST_TEST(contains(rejection_of([&] { parse_case(text); }), cause));
  }
  BOOST_TEST(contains(shell("ulpbench dump resnet-18 --out d").err, "is a graph"));
}

#ifndef __SANITIZE_ADDRESS__  // Its shadow memory is past any such limit.
BOOST_AUTO_TEST_CASE(thousands_of_nodes_fit_a_limit_on_address_space) {
  std::vector<std::string> nodes(3000);
  for (size_t i = 0; i < nodes.size(); ++i)
    nodes[i] = fmt::format(R"({{"layer": "neg", "inputs": ["t{}"], "outputs": ["t{}"]}})", i, i + 1);
  write("long.json",
        fmt::format(R"({{"inputs": [{{"name": "t0", "shape": [4]}}], "nodes": [{}], "outputs": ["t3000"]}})",
                    fmt::join(nodes, ",")));
  BOOST_TEST(shell("ulimit -v 6000000; ulpbench run long.json --backend openmp --threads 2 --no-timing "
                   "--quiet --no-save")
                 .status == 0);
}
#endif

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
