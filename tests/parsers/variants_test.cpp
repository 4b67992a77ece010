// The samples as people save and type them must mean what the clean ones do.
#include <boost/algorithm/string/replace.hpp>

#include "harness/suite/case_writer.h"
#include "harness/suite/npy.h"
#include "harness/suite/suite.h"
#include "harness/support/files.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

std::string sample_text(std::string_view name) { return read_file(sample(name), kMaxElements); }

std::string with_each(const std::string& text, const std::string& part, const std::string& replacement) {
  BOOST_REQUIRE(contains(text, part));
  return boost::replace_all_copy(text, part, replacement);
}

std::string as_saved_on_windows(const std::string& text) {
  return "\xEF\xBB\xBF" + with_each(text, "\n", "\r\n");
}

struct Variants : Sandbox {
  [[nodiscard]] std::string meaning_of_suite(const std::string& text) const {
    write("s.json", text);
    return suite_text(load_cases({{path("s.json")}}), "");
  }

  [[nodiscard]] std::string meaning_of_import(const std::string& text) const {
    write("source", text);
    BOOST_REQUIRE_EQUAL(shell("ulpbench import source --out i.json").status, 0);
    return meaning_of_suite(read("i.json"));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(variants_test, Variants)

BOOST_AUTO_TEST_CASE(a_suite_in_other_spellings) {
  const std::string clean = sample_text("suite/layers.json");
  const std::string meaning = meaning_of_suite(clean);
  BOOST_TEST(meaning_of_suite(as_saved_on_windows(clean)) == meaning);
  for (const auto& [part, typed] : {std::pair{",\n", ", // a comment\n"},
                                    {"\"inputs\"", "/* another */ \"inputs\""},
                                    {"\"f32\"", "\"F32\""},
                                    {"\"f32\"", "\"float32\""},
                                    {"\"f32\"", "\"fp32\""},
                                    {"\"u8\"", "\"uint8\""},
                                    {"\"softmax\"", "\"Softmax\""},
                                    {"\"layer_norm\"", "\"LayerNormalization\""},
                                    {"nhwc", "NHWC"},
                                    {"3]", "3.0]"},
                                    {"0.001", "1E-3"},
                                    {"true", "1"}}) {
    BOOST_TEST(meaning_of_suite(with_each(clean, part, typed)) == meaning, typed);
  }
}

BOOST_AUTO_TEST_CASE(an_ambiguous_suite_gets_a_message) {
  const std::string clean = sample_text("suite/layers.json");
  for (const auto& [part, typed, message] :
       {std::tuple{"\"seed\": 5", R"("seed": 5, "seed": 6)", "the key \"seed\" stands twice"},
        {R"("name": "exp")", R"("name": "norm")", "has this name already"},
        {"[1.5,", "[1,5,", "has 4 entries"},
        {"0.001", "\"0,001\"", "params.epsilon: expected a number"},
        {"0.001", "0,001", "line 13"}}) {
    const std::string text = with_each(clean, part, typed);
    BOOST_TEST(contains(rejection_of([&] { static_cast<void>(meaning_of_suite(text)); }), message));
  }
}

BOOST_AUTO_TEST_CASE(each_way_that_numpy_saves_an_array) {
  for (const char* name : {"plain", "fortran", "big-endian", "f64", "f16", "format-2", "format-3"}) {
    const Values values =
        read_npy(sample(fmt::format("npy/{}.npy", name)), {.shape = {2, 3}}, Inexact::reject);
    const std::array expected = {1.5, -2.0, 3.0, 4.0, -5.0, 0.25};
    for (Dim i = 0; i < values.size(); ++i) BOOST_TEST(values[i] == expected.at(i), name);
  }
}

BOOST_AUTO_TEST_CASE(logs_among_other_output) {
  for (const char* name : {"log/onednn-2.log", "log/onednn-3.log"}) {
    const std::string clean = sample_text(name);
    const std::string meaning = meaning_of_import(clean);
    for (const std::string& variant :
         {as_saved_on_windows(clean), with_each(clean, "\n", "\nepoch 1, loss 0,25\n\n"),
          with_each(clean, "\n", "\n 40%|\xE2\x96\x88\r[rank 0] "), with_each(clean, ",0.", ",0,")}) {
      BOOST_TEST(meaning_of_import(variant) == meaning);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_decimal_comma_in_a_logged_parameter_is_not_taken_for_a_size) {
  write("source", with_each(sample_text("log/onednn-3.log"), "beta:0,128x1024,0.", "beta:0,5,128x1024,0,"));
  BOOST_TEST(
      contains(shell("ulpbench import source --out i.json").out, "its parameters have decimal commas"));
  BOOST_TEST(read("i.json").find("gelu") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_batch_file_from_windows) {
  const std::string clean = sample_text("batch/problems");
  BOOST_TEST(meaning_of_import(as_saved_on_windows(clean)) == meaning_of_import(clean));
}

BOOST_AUTO_TEST_CASE(accents_and_spaces_survive_from_a_suite_to_a_replayed_bundle) {
  write("mes données/entrée 1.npy", sample_text("npy/plain.npy"));
  write("mes données/à tester.json",
        R"({"name": "rélu n° 1", "layer": "relu", "inputs": [{"shape": [2, 3], "file": "entrée 1.npy"}]})");
  BOOST_TEST(
      shell("ulpbench_faulty run 'mes données' --filter 'r?lu n*' --backend wrong --json 'résultat 1.json' "
            "--save-failures 'échecs vus'")
          .status == 1);
  BOOST_TEST(result("résultat 1.json", 0, "case") == "rélu n° 1");
  BOOST_TEST(shell(result("résultat 1.json", 0, "command") + " --no-save").status == 1);
  BOOST_TEST(shell("ulpbench run 'échecs vus' --backend recorded --json r.json").status == 1);
  BOOST_TEST(result("r.json", 0, "case") == "rélu n° 1");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
