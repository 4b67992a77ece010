#include "harness/suite/suite.h"

#include <set>

#include "harness/suite/case_writer.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

struct Loader : Sandbox {
  [[nodiscard]] std::vector<Case> load(std::string_view suite) const {
    write("s.json", suite);
    return load_cases({{path("s.json")}});
  }
};

std::string names_of(const std::vector<Case>& cases) {
  std::string names;
  for (const Case& test : cases) names += test.name + " ";
  return names;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(suite_test, Loader)

BOOST_AUTO_TEST_CASE(a_matrix_makes_a_named_case_for_each_combination) {
  const std::vector<Case> cases =
      load(R"({"name": "$op-n", "layer": "$op", "inputs": [{"shape": ["$n", "$nn"]}],
                                           "matrix": {"op": ["relu", "exp"], "n": [7, 8], "nn": [2]}})");
  BOOST_TEST(names_of(cases) == "relu-n/n=7,nn=2 relu-n/n=8,nn=2 exp-n/n=7,nn=2 exp-n/n=8,nn=2 ");
  BOOST_TEST(problem_text(cases[3].problem()) ==
             R"({"layer":"exp","inputs":[{"shape":[8,2]}],"outputs":[{"shape":[8,2]}]})");
}

BOOST_AUTO_TEST_CASE(an_object_keeps_values_together_and_may_leave_one_out) {
  const std::string_view suite =
      R"({{"name": "c", "layer": "relu", "inputs": [{{"shape": "$s.shape", "dtype": "$s.type"}}],
      "matrix": {{"s": [{{"name": "a", "shape": [2], "type": "f16"}}, {{"shape": [3]{}}}]}}}})";
  const std::vector<Case> cases = load(fmt::format(fmt::runtime(suite), ""));
  BOOST_TEST(names_of(cases) == "c/s=a c/s=2 ");
  BOOST_TEST(name_of(cases[0].problem().input(0).dtype) == "f16");
  BOOST_TEST(name_of(cases[1].problem().input(0).dtype) == "f32");
  BOOST_TEST(contains(
      rejection_of([&] { static_cast<void>(load(fmt::format(fmt::runtime(suite), R"(, "typ": "s8")"))); }),
      R"(matrix.s[1]: unknown key "typ"; did you mean "type"?)"));
}

BOOST_AUTO_TEST_CASE(defaults_fill_in_and_merge) {
  const std::vector<Case> cases = load(
      R"({"defaults": {"layer": "hard_sigmoid", "tags": ["a"], "params": {"alpha": 2, "beta": 3}, "inputs": [{"shape": [4]}]},
                                           "cases": [{"tags": ["b"], "params": {"beta": 4}}, {}]})");
  BOOST_TEST(names_of(cases) == "hard_sigmoid-4 hard_sigmoid-4#2 ");
  BOOST_TEST((cases[0].tags == std::vector<std::string>{"a", "b"}));
  BOOST_TEST(contains(problem_text(cases[0].problem()), R"("params":{"alpha":2.0,"beta":4.0})"));
}

BOOST_AUTO_TEST_CASE(a_file_as_people_write_it_means_the_same) {
  const std::string clean =
      R"({"layer": "layer_norm", "inputs": [{"shape": [1, 2, 3, 4], "layout": "nhwc"}, {"shape": [4], "dtype": "f16"}]})";
  const std::string typed =
      "\xEF\xBB\xBF// a comment\r\n{\"layer\": \"LayerNormalization\", /* another */\r\n"
      R"("inputs": [{"shape": [1, 2, 3.0, 4], "layout": "NHWC", "dtype": "FP32"}, {"shape": [4], "dtype": "float16"}, null]})";
  BOOST_TEST(problem_text(load(typed)[0].problem()) == problem_text(load(clean)[0].problem()));
}

BOOST_AUTO_TEST_CASE(folders_and_includes_load_each_file_once) {
  write(
      "d/a.json",
      R"({"include": ["sub", "a.json"], "cases": [{"name": "a", "tags": "x", "layer": "relu", "inputs": [{"shape": []}]}]})");
  write("d/sub/b.json", R"({"name": "b", "layer": "relu", "inputs": [{"shape": []}]})");
  write("d/known.json", R"({"issues": []})");
  BOOST_TEST(names_of(load_cases({{path("d")}})) == "b a ");
  BOOST_TEST(names_of(load_cases({{path("d")}, {"[b-z]"}})) == "b ");
  BOOST_TEST(names_of(load_cases({{path("d")}, {}, {"x"}})) == "a ");
}

BOOST_AUTO_TEST_CASE(the_shipped_suites_cover_every_layer_and_survive_the_trip_to_a_worker) {
  std::set<std::string_view> layers;
  for (const Case& test : load_cases({{shipped_suites_folder()}})) {
    for (const GraphNode& node : test.graph.nodes) {
      layers.insert(name_of(forward_of(node.problem.layer)));
      const std::string text = problem_text(node.problem);
      BOOST_REQUIRE_EQUAL(problem_text(parse_case(text).problem()), text);
    }
  }
  BOOST_TEST(layers.erase(Fused::name()) == 1);
  BOOST_TEST(layers.size() == all_layers().size());
}

BOOST_AUTO_TEST_CASE(a_gather_moves_only_the_rows_that_it_takes) {
  const Case test = parse_case(R"({"layer": "gather", "inputs": [{"shape": [1024, 8]}, {"shape": [2]}]})");
  BOOST_TEST(test.problem().bytes_moved() == 64 + 16 + 64);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
