#include "tests/support.h"

namespace ulpbench::testing {
namespace {

struct Example {
  std::string_view given;
  std::string_view message;
};

/// Each is the rest of a case called "c" in s.json.
constexpr Example kCases[] = {
    {R"("layer": "rellu", "inputs": [])", R"(layer: unknown layer "rellu"; did you mean "relu"?)"},
    {R"("layer": "relu", "input": [])", R"(unknown key "input"; did you mean "inputs"?)"},
    {R"("layer": "relu")", R"("inputs" is required)"},
    {R"("layer": "conv", "inputs": [{"shape": [1, 1, 4]}])", "inputs: conv needs input 1 (W)"},
    {R"("layer": "conv", "params": {"stride": [1]}, "inputs": [])",
     R"(params: unknown key "stride"; did you mean "strides"?)"},
    {R"("layer": "conv", "inputs": [{"shape": [1, 2, 4]}, {"shape": [1, 3, 2]}])",
     "input X [1, 2, 4] has 2 channels"},
    {R"("layer": "conv", "params": {"strides": [0]}, "inputs": [{"shape": [1, 1, 4]}, {"shape": [1, 1, 2]}])",
     "params.strides must be from 1"},
    {R"("layer": "conv", "inputs": [{"shape": [1, 1, 2]}, {"shape": [1, 1, 3]}])",
     "a window of extent 3 does not fit"},
    {R"("layer": "matmul", "inputs": [{"shape": [2, 3]}, {"shape": [4, 5]}])",
     "input A [2, 3] has 3 columns, but input B [4, 5] has 4 rows"},
    {R"("layer": "add", "inputs": [{"shape": [2, 3]}, {"shape": [4]}])",
     "inputs: shapes [2, 3] and [4] do not broadcast"},
    {R"("layer": "softmax", "params": {"axis": 2}, "inputs": [{"shape": [2, 3]}])",
     "params.axis: axis 2 does not exist"},
    {R"("layer": "relu", "inputs": [{"shape": [2.5]}])", "inputs[0].shape[0]: expected a whole number"},
    {R"("layer": "relu", "inputs": [{"shape": [-1]}])", "inputs[0].shape: [-1] has a negative dimension"},
    {R"("layer": "relu", "inputs": [{"shape": [1, 1, 1, 1, 1, 1, 1, 1, 1]}])",
     "inputs[0].shape: rank 9 is past the limit of 8"},
    {R"("layer": "relu", "inputs": [{"shape": [4294967296, 4294967296]}])",
     "inputs[0].shape: 4294967296 x 4294967296 is past the limit"},
    {R"("layer": "relu", "inputs": [{"shape": [1000000, 1000000]}])", "inputs: these shapes need about"},
    {R"("layer": "relu", "inputs": [{"shape": [2, 2], "layout": "nhwc"}])",
     "inputs[0].layout: \"nhwc\": names 4 axes"},
    {R"("layer": "relu", "inputs": [{"shape": [2, 2], "strides": [1, 1]}])",
     "inputs[0].strides: strides [1, 1] make the axes of [2, 2] overlap"},
    {R"("layer": "relu", "inputs": [{"shape": [2], "values": [1]}])", "inputs[0].values: has 1 entries"},
    {R"("layer": "relu", "inputs": [{"shape": [1], "dtype": "u8", "values": [256]}])",
     "inputs[0].values[0]: 256 does not fit u8"},
    {R"("layer": "relu", "inputs": [{"shape": [1], "file": "gone.npy"}])",
     "inputs[0].file: gone.npy: cannot be read"},
    {R"("layer": "relu", "inputs": [{"shape": [1], "file": "s.json"}])",
     "inputs[0].file: s.json: is not a .npy file"},
    {R"("layer": "relu", "inputs": [{"shape": [4], "quant": {"scale": {"shape": [3]}}}])",
     "inputs[0].quant.scale: shape [3] must have"},
    {R"("layer": "relu", "inputs": [{"shape": [4], "quant": {"scale": 0}}])", "input_0_scale holds 0"},
    {R"("layer": "relu", "inputs": [{"shape": [4]}], "outputs": [{"shape": [5]}])",
     "outputs[0].shape: is [5], but the layer gives [4]"},
    {R"("layer": "transpose", "inputs": [{"shape": [4]}], "post_ops": [{"layer": "exp"}])",
     "post_ops: transpose takes none"},
    {R"("layer": "relu", "inputs": [{"shape": [4]}], "in_place": true, "outputs": [{"dtype": "f16"}])",
     "in_place: the output must have"},
    {R"("layer": "relu", "inputs": [{"shape": [4]}], "tolerance": {"ulp": 1, "rtol": 1})",
     "tolerance: state one rule"},
    {R"("layer": "lstm", "inputs": [{"shape": [2, 1, 1]}, {"shape": [1, 4, 1]}, {"shape": [1, 4, 1]}, null, {"shape": [1], "values": [3]}])",
     "input_4 holds 3, but a sequence length"},
    {R"("layer": "relu", "inputs": [{"shape": [4]}], "matrix": {"n": []})",
     "matrix.n: needs at least one value"},
    {R"("layer": "relu", "inputs": [{"shape": [4]}], "matrix": {"n": [1]})",
     R"(matrix.n: "$n" stands nowhere)"},
};

constexpr Example kFiles[] = {
    {"", "not valid JSON"},
    {R"({"cases": [)", "not valid JSON: parse error at line 1"},
    {R"({"cases": []})", "cases: the suite has none"},
    {"[1]", "a suite is an object"},
    {R"({"version": 2, "cases": []})", "version: this release reads version 1, not 2"},
    {R"({"layer": "relu", "layer": "exp"})", R"(the key "layer" stands twice)"},
    {R"({"defaults": {"name": "a", "layer": "relu", "inputs": [{"shape": []}]}, "cases": [{}, {}]})",
     R"(case "a": name: a case in s.json has this name)"},
};

constexpr Example kCommandLines[] = {
    {"run smoke --filter 'nothing*'", R"(--filter "nothing*" matches none)"},
    {"run smoke --tag nothing", R"(--tag "nothing" matches none)"},
    {"run smoek", R"(did you mean "smoke"?)"},
    {"run gone.json", "gone.json: no such file"},
    {"rnu smoke", R"(unknown command "rnu"; did you mean "run"?)"},
    {"run smoke --backend onedn", R"(did you mean "onednn"?)"},
    {"run smoke --backend plugin", "needs --plugin"},
    {"run smoke --threads 0", "--threads: expected a whole number from 1"},
    {"run smoke --seed -1", "--seed"},
    {"run smoke --isa avx3", "--isa: unknown instruction set"},
    {"run smoke --json /proc/r.json", "cannot write /proc/r.json"},
    {"run smoke --junit .", "it is a folder"},
    {"run smoke --json r --junit r", "already reads or writes that file"},
    {"run smoke --no-timing --benchmark-json b", "excludes --no-timing"},
    {"dump smoke --out d", "this command takes one"},
};

void check_refused(const Sandbox& sandbox, std::string_view arguments, const std::string& message) {
  const Outcome outcome = sandbox.shell(fmt::format("ulpbench {}", arguments));
  BOOST_TEST(outcome.status == 2, message);
  BOOST_TEST(contains(outcome.err, message));
  BOOST_TEST(outcome.out == "");
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(bad_input_test, Sandbox)

BOOST_AUTO_TEST_CASE(a_wrong_case_is_named_before_anything_runs) {
  for (const Example& example : kCases) {
    write("s.json",
          fmt::format(
              R"({{"cases": [{{"layer": "relu", "inputs": [{{"shape": [1]}}]}}, {{"name": "c", {}}}]}})",
              example.given));
    check_refused(*this, "run s.json", fmt::format(R"(s.json: case "c": {})", example.message));
  }
}

BOOST_AUTO_TEST_CASE(a_wrong_file_is_named) {
  for (const Example& example : kFiles) {
    write("s.json", example.given);
    check_refused(*this, "run s.json", fmt::format("s.json: {}", example.message));
  }
}

BOOST_AUTO_TEST_CASE(a_wrong_command_line_is_named) {
  for (const Example& example : kCommandLines)
    check_refused(*this, example.given, std::string(example.message));
}

BOOST_AUTO_TEST_CASE(nesting_and_expansion_are_limited) {
  write("s.json", std::string(100'000, '['));
  check_refused(*this, "run s.json", "nesting is past the limit of 32");
  write(
      "s.json",
      fmt::format(
          R"({{"layer": "relu", "inputs": [{{"shape": ["$a", "$b", "$c"]}}], "matrix": {{"a": {0}, "b": {0}, "c": {0}}}}})",
          std::vector<int>(1000, 1)));
  check_refused(*this, "run s.json", "past the limit of 200000 cases");
}

BOOST_AUTO_TEST_CASE(results_never_overwrite_the_suite) {
  const std::string suite = R"({"layer": "relu", "inputs": [{"shape": [1]}]})";
  write("s.json", suite);
  check_refused(*this, "run s.json --json ./s.json", "already reads or writes that file");
  BOOST_TEST(read("s.json") == suite);
}

BOOST_AUTO_TEST_CASE(no_output_replaces_a_file_of_the_suites) {
  write("all.json", R"({"include": ["a.json", "b.json"], "known_issues": "k.json"})");
  write("a.json", R"({"name": "a", "layer": "relu", "inputs": [{"shape": [1]}]})");
  write("k.json", R"({"issues": []})");
  BOOST_REQUIRE_EQUAL(shell("ulpbench dump a.json --out .").status, 0);
  write("b.json",
        R"({"layer": "relu", "inputs": [{"shape": [1]}], "outputs": [{"file": "expected_0.npy"}]})");
  for (const char* file : {"all.json", "b.json", "k.json", "expected_0.npy"})
    check_refused(*this, fmt::format("run all.json --filter a --json {}", file),
                  "already reads or writes that file");
  check_refused(*this, "dump b.json --out .", "already reads or writes that file");
}

BOOST_AUTO_TEST_CASE(a_forgotten_or_empty_value_is_named) {
  for (const auto& [command, cause] :
       {std::pair{"run smoke --junit --strict", "--junit needs a value, but --strict follows"},
        {"run smoke --filter --no-timing", "--filter needs a value"},
        {"compare a b --markdown --strict", "--markdown needs a value"},
        {"run smoke --json -", "/dev/stdout"},
        {"run smoke --plugin ''", "--plugin: the path is empty"},
        {"run smoke --known-issues ''", "--known-issues: the path is empty"}}) {
    const Outcome outcome = shell(std::string("ulpbench ") + command);
    BOOST_TEST(outcome.status == 2);
    BOOST_TEST(contains(outcome.err, cause));
  }
  BOOST_TEST(!exists(path("--strict")));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
