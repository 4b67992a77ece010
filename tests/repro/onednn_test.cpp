// Real faults of oneDNN, from finding to standalone program. They lie on its AVX2 paths.
#include <set>

#include "harness/results/text.h"
#include "kernels/isa.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

boost::test_tools::assertion_result has_avx2(boost::unit_test::test_unit_id /*test*/) {
  return std::ranges::count(available_isas(), Isa::avx2) > 0;
}

/// scripts/test installs it for the pinned toolchain.
std::string older_library() {
  const char* file = std::getenv("ULPBENCH_OLDER_ONEDNN");
  return file != nullptr ? file : "";
}

boost::test_tools::assertion_result has_older_library(boost::unit_test::test_unit_id test) {
  return has_avx2(test) && !older_library().empty();
}

struct OneDnn : Sandbox {
  /// Runs onednn-faults, and checks that just the faults of the loaded version show. Returns that version.
  std::string check_faults(const std::string& options) {
    BOOST_TEST(shell("ulpbench run onednn-faults --isa avx2 --no-timing --json r.json --save-failures bugs " +
                     options)
                   .status == 1);
    const Document results = json("r.json");
    std::string version = results.root().at("software").at("backends").at("onednn").at("version").text();
    const std::map<std::string, bool> only_in = {
        {"matmul-padded-batch", version.starts_with("3.11.") || version.starts_with("3.12.")},
        {"conv-post-op-offset", version.starts_with("2.6.")},
        {"deconv-stride-gap", version.starts_with("2.6.")}};
    BOOST_TEST(results.root().at("results").size() == 20);
    for (const Node& row : results.root().at("results").items()) {
      const std::string name = row.at("case").text();
      const bool faulty =
          row.at("backend").text() == "onednn" && (!only_in.contains(name) || only_in.at(name));
      // Its garbage comes from past the end of the scratchpad, where the harness has a guard page.
      const char* failure = name == "deconv-stride-gap" ? "crash" : "fail";
      BOOST_TEST(row.at("status").text() == (faulty ? failure : "pass"),
                 name << " on " << row.at("backend").text());
    }
    return version;
  }

  /// Compiles a bundle's program with nothing of this project, and runs it after `prefix`.
  [[nodiscard]] Outcome run_program(const std::string& bundle, const std::string& prefix = "") const {
    const std::string folder =
        shell_word(std::filesystem::path(ULPBENCH_ONEDNN_LIBRARY).parent_path().string());
    const Outcome built = shell(fmt::format(
        "{0} -std=c++17 -I{1} {2}/repro.cpp -L{3} -Wl,--enable-new-dtags,-rpath,{3} -ldnnl -o repro",
        shell_word(ULPBENCH_CXX), shell_word(ULPBENCH_ONEDNN_INCLUDE), bundle, folder));
    BOOST_REQUIRE_MESSAGE(built.status == 0, built.err);
    return shell(prefix + " ./repro");
  }
};

using boost::unit_test::precondition;

}  // namespace

BOOST_FIXTURE_TEST_SUITE(onednn_test, OneDnn)

BOOST_AUTO_TEST_CASE(each_listed_fault_shows_and_its_program_shows_it_too, *precondition(has_avx2)) {
  check_faults("");
  for (const auto& [name, line] : {std::pair{"mul-unwritten", "expected 2, actual -nan (as before the call)"},
                                   {"reorder-drops-zero-point", "expected 9, actual 10"},
                                   {"int8-weights-halved", "expected 508, actual 0"}}) {
    const Outcome outcome = run_program(fmt::format("bugs/{}", name));
    BOOST_TEST(outcome.status == 1);
    BOOST_TEST(contains(outcome.out, line));
  }
  BOOST_TEST(contains(read("bugs/int8-pair-saturates/report.md"),
                      "benchdnn --matmul --dt=u8:s8:s32 --stag=abx --wtag=abx --dtag=abx 1x2:2x1\n"));
  BOOST_TEST(contains(shell("ulpbench run bugs/reorder-drops-zero-point --backend onednn --isa avx2 "
                            "--no-timing --no-save --diagnose")
                          .out,
                      "passes under sse4, avx"));
}

BOOST_AUTO_TEST_CASE(a_program_passes_where_the_library_is_right, *precondition(has_avx2)) {
  // No kernel can meet this tolerance; the sed below gives the program a fair one.
  write("s.json",
        R"({"name": "n", "layer": "attention", "params": {"is_causal": true}, "tolerance": {"ulp": 0},
                      "inputs": [{"shape": [1, 2, 3, 8]}, {"shape": [1, 1, 5, 8], "layout": "abdc"}, {"shape": [1, 1, 5, 300], "strides": [2000, 2000, 301, 1]}]})");
  BOOST_TEST(shell("ulpbench run s.json --backend onednn --no-timing --no-save --save-failures bugs;"
                   "sed -i 's/actual >= each.lowest && actual <= each.highest/std::abs(actual - each.value) "
                   "< 1e-5/' bugs/n/repro.cpp")
                 .status == 0);
  const Outcome outcome = run_program("bugs/n");
  BOOST_TEST(outcome.status == 0, outcome.out);
}

BOOST_AUTO_TEST_CASE(another_library_has_its_own_faults, *precondition(has_older_library)) {
  BOOST_TEST(shell("ln -s " + shell_word(older_library()) + " 'old: lib.so'").status == 0);
  BOOST_TEST(check_faults("--onednn-library 'old: lib.so'") == "3.11.1");
  BOOST_TEST(run_program("bugs/matmul-padded-batch",
                         "LD_LIBRARY_PATH=" +
                             shell_word(std::filesystem::path(older_library()).parent_path().string()))
                 .status == 1);
  BOOST_TEST(shell("./repro").status == 0);
}

BOOST_AUTO_TEST_CASE(a_file_that_is_no_onednn_is_refused) {
  write("text.so", "not a library");
  for (const char* file : {"text.so", "absent.so", "."}) {
    const Outcome outcome = shell(fmt::format("ulpbench info --onednn-library {}", file));
    BOOST_TEST(outcome.status == 2);
    BOOST_TEST(contains(outcome.err, fmt::format("--onednn-library {}: ", file)));
  }
}

BOOST_AUTO_TEST_CASE(fuzzing_finds_faults_in_four_layers_and_they_replay, *precondition(has_avx2)) {
  BOOST_TEST(shell("ulpbench fuzz --backend onednn --isa avx2 --cases 1000 --out found").status == 1);
  BOOST_TEST(shell("ulpbench run found --backend onednn --isa avx2 --no-timing --json r.json").status == 1);
  std::set<std::string> layers;
  const Document results = json("r.json");
  for (const Node& row : results.root().at("results").items()) {
    if (row.at("status").text() == "fail") layers.insert(row.at("layer").text());
  }
  BOOST_TEST(layers.size() >= 4);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
