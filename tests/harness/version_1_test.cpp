// Files that a release has stored must open whole in every later one.
#include <nlohmann/json.hpp>

#include "harness/results/results_reader.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

struct Stored : Sandbox {
  Stored() {
    std::filesystem::copy(std::filesystem::path(ULPBENCH_TESTS) / "version-1", path("."),
                          std::filesystem::copy_options::recursive);
  }

  [[nodiscard]] std::string statuses(std::string_view file) const {
    std::string text;
    for (const Row& row : read_results(path(file)).rows)
      text += fmt::format("{} {}, ", row.case_name, name_of(row.verdict.status));
    return text;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(version_1_test, Stored)

BOOST_AUTO_TEST_CASE(the_suite_means_what_it_meant) {
  BOOST_TEST(shell("ulpbench run suite.json --backend recorded --json r.json").status == 0);
  BOOST_TEST(
      statuses("r.json") ==
      "graph unsupported, seeded pass, relu unsupported, tanh unsupported, from-file pass, known xfail, ");
}

BOOST_AUTO_TEST_CASE(each_case_still_matches_its_stored_result) {
  BOOST_TEST(shell("ulpbench run suite.json --backend openmp,recorded --no-timing --json r.json").status ==
             0);
  BOOST_TEST(shell("ulpbench compare results.json r.json --json c.json").status == 0);
  const Document contrast = json("c.json");
  BOOST_TEST(contrast.root().at("rows").size() == 12);
  for (const Node& row : contrast.root().at("rows").items()) BOOST_TEST(row.at("match").text() == "same");
}

BOOST_AUTO_TEST_CASE(no_field_of_the_results_is_lost) {
  for (const char* file : {"results.json", "bundle/failure.json"}) {
    const Json stored = json(file).root().json().flatten();
    const Json again = Json::parse(results_json(read_results(path(file)))).flatten();
    for (const auto& [key, value] : stored.items()) {
      BOOST_TEST_CONTEXT(file << key) {
        BOOST_REQUIRE(again.contains(key));
        // Derived figures are computed again, from samples that were rounded for the file.
        if (value.is_number_float()) {
          BOOST_CHECK_CLOSE(again[key].get<double>(), value.get<double>(), 0.01);
        } else {
          BOOST_TEST(again[key].dump() == value.dump());
        }
      }
    }
    BOOST_TEST(shell(fmt::format("ulpbench report {} --out page.html", file)).status == 0);
  }
}

BOOST_AUTO_TEST_CASE(the_bundle_shows_its_fault_and_passes_on_a_sound_kernel) {
  BOOST_TEST(
      shell("ulpbench run bundle/case.json --backend recorded,openmp --no-timing --json r.json").status == 1);
  BOOST_TEST(statuses("r.json") == "dequantize fail, dequantize pass, ");
  BOOST_TEST(contains(result("r.json", 0, "message"), "off by a constant offset of +7: 192 of 192"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
