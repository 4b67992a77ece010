// A fused graph as a case like any other.
#include <utility>

#include "harness/results/text.h"
#include "harness/suite/case_writer.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

constexpr std::string_view kNorm = R"({"name": "norm", "fused": "scaled_rms_norm",
 "inputs": [{"name": "x", "shape": [64, 100], "dtype": "bf16", "fill": {"kind": "normal", "std": 0.01}}],
 "nodes": [
   {"layer": "rms_norm", "inputs": ["x", {"shape": [100], "fill": {"kind": "constant", "value": 1}}], "outputs": [{"name": "h", "dtype": "bf16"}]},
   {"layer": "mul", "inputs": ["h", {"shape": [100], "dtype": "bf16"}], "outputs": [{"name": "y", "dtype": "bf16"}]}],
 "outputs": ["y"]})";

/// It never rounds between the two steps, and has the first one's constant built in.
constexpr std::string_view kNormPlugin = R"code(#include <math.h>
#include <string.h>
#include <ulpbench/plugin.h>
static float load(const struct ulpbench_tensor* t, int64_t i) {
  const uint32_t bits = (uint32_t)((const uint16_t*)t->data)[i] << 16;
  float value;
  memcpy(&value, &bits, 4);
  return value;
}
static int run(const struct ulpbench_problem* problem, void* state) {
  const struct ulpbench_layer* layer = problem->layer;
  const struct ulpbench_tensor* x = layer->inputs[0];
  const int64_t n = x->shape[1];
  float epsilon = 0;
  for (int i = 0; i < layer->param_count; ++i)
    if (strcmp(layer->params[i]->name, "h.epsilon") == 0) epsilon = layer->params[i]->floats[0];
  for (int64_t first = 0; first < x->elements; first += n) {
    float squares = 0;
    for (int64_t i = 0; i < n; ++i) squares += load(x, first + i) * load(x, first + i);
    for (int64_t i = 0; i < n; ++i) {
      const float y = load(x, first + i) / sqrtf(squares / n + epsilon) * load(layer->inputs[2], i);
      uint32_t bits;
      memcpy(&bits, &y, 4);
      ((uint16_t*)problem->outputs[0]->data)[first + i] = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
  }
  return 0;
}
static const char* prepare(const struct ulpbench_problem* problem, struct ulpbench_kernel* kernel) {
  kernel->run = run;
  return strcmp(problem->layer->name, "scaled_rms_norm") == 0 ? NULL : "another kernel";
}
static const struct ulpbench_plugin plugin = {ULPBENCH_PLUGIN_VERSION, "mine", "1", "scaled_rms_norm", ULPBENCH_TAKES_TYPES, prepare};
const struct ulpbench_plugin* ulpbench_plugin_entry(void) { return &plugin; }
)code";

struct FusedCases : Sandbox {
  FusedCases() { write("s.json", kNorm); }

  /// Runs the plugin, after a sed script.
  [[nodiscard]] Outcome run_plugin(std::string_view edit, std::string_view options = "--no-timing") const {
    write("p.c", kNormPlugin);
    const Outcome built = shell(fmt::format(
        "sed {} p.c | {} -x c -std=c99 -O1 -shared -fPIC -I{}/../kernels/plugin/include - -lm -o p.so",
        shell_word(edit), shell_word(ULPBENCH_CXX), shell_word(ULPBENCH_TESTS)));
    BOOST_REQUIRE_MESSAGE(built.status == 0, built.err);
    return shell(fmt::format("ulpbench run s.json --plugin p.so --backend plugin --json r.json {}", options));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(fused_test, FusedCases)

BOOST_AUTO_TEST_CASE(a_plugin_gets_it_whole_and_other_back_ends_run_the_nodes) {
  BOOST_TEST(run_plugin("", "--backend openmp --strict --repetitions 1 --sample-ms 1").status == 0);
  BOOST_TEST(result("r.json", 0, "implementation").starts_with("2 node(s)"));
  BOOST_TEST((result("r.json", 1, "implementation") == "plugin" &&
              result("r.json", 1, "fused") == "scaled_rms_norm"));
  BOOST_TEST(json("r.json").root().at("results").item(1).at("timing").at("bytes").number() ==
             2 * 2 * 6400 + 4 * 100 + 2 * 100);
  BOOST_TEST(run_plugin(R"(s/"1", "scaled_rms_norm"/"1", "mul other_kernel"/)").status == 1);
  BOOST_TEST(result("r.json", 0, "message") == R"(node "h" (rms_norm): the plugin lacks this layer)");
  BOOST_TEST(contains(read("r.json"), "lists other_kernel, which is neither a layer nor a fused graph"));
}

BOOST_AUTO_TEST_CASE(it_has_all_the_guards) {
  for (const auto& [edit, kind] :
       {std::pair{"s/first < x->elements/first <= x->elements/", "out_of_bounds"},
        {"s/first = 0;/first = n;/", "unwritten"},
        {"s/^  float epsilon = 0;/& static int calls; if (calls++) return 0;/", "later_call"}}) {
    BOOST_TEST(run_plugin(edit).status == 1);
    BOOST_TEST(result("r.json", 0, "kind") == kind);
  }
}

BOOST_AUTO_TEST_CASE(a_failure_is_diagnosed_saved_and_shrunk) {
  BOOST_TEST(run_plugin("s/n + epsilon/n + 1e-6f/", "--no-timing --save-failures bugs").status == 1);
  BOOST_TEST(result("r.json", 0, "diagnosis") == "as if h.epsilon were 1e-06, not 1e-05");
  BOOST_TEST(shell("ulpbench run bugs/norm/case.json --backend recorded --json again.json").status == 1);
  BOOST_TEST(result("again.json", 0, "message") == result("r.json", 0, "message"));
  BOOST_TEST(shell("ulpbench run bugs/norm/case.json --backend openmp --no-timing --no-save").status == 0);

  BOOST_TEST(run_plugin(R"(s/i < n; ++i) squares/i < (n > 8 ? 1 : n); ++i) squares/)").status == 1);
  BOOST_TEST(contains(shell("ulpbench shrink s.json --plugin p.so --out small").out,
                      "to:   scaled_rms_norm bf16[1,9] f32[9] bf16[9] -> bf16[1,9]"));
  BOOST_TEST(
      shell("ulpbench run small/case.json --plugin p.so --backend plugin --no-timing --no-save").status == 1);
  BOOST_TEST(shell("ulpbench run small/case.json --backend openmp --no-timing --no-save").status == 0);
}

BOOST_AUTO_TEST_CASE(results_that_went_through_a_narrower_type_are_named) {
  const std::string coarse =
      "s/(bits + 0x7fff + (bits >> 16 & 1)) >> 16/(bits + 0x3ffff + (bits >> 19 \\& 1)) >> 19 << 3/";
  BOOST_TEST(run_plugin(coarse).status == 1);
  BOOST_TEST(result("r.json", 0, "diagnosis") == "the results have only 5 significant bits");
  BOOST_TEST(run_plugin(coarse + "; s/x, first + i) . sqrtf/x, i) \\/ sqrtf/").status == 1);
  BOOST_TEST(!contains(read("r.json"), "significant bits"));
}

BOOST_AUTO_TEST_CASE(it_is_dumped_and_checked) {
  BOOST_TEST(contains(shell("ulpbench dump s.json --out d").out, "input_2.npy (y.input_1)"));
  BOOST_TEST(run_plugin("s/0x7fff + (bits >> 16 & 1)/0/", "--no-timing --save-failures bugs").status == 1);
  const std::string said = shell("ulpbench check s.json bugs/norm/actual_0.npy").out;
  BOOST_TEST((contains(said, "rounded toward zero") && !contains(said, "would pass")));
  BOOST_TEST(shell("cmp d/input_0.npy bugs/norm/input_0.npy").status == 0);
}

BOOST_AUTO_TEST_CASE(it_is_written_as_it_was_read) {
  const Case test = parse_case(R"({"name": "q", "fused": "q", "arithmetic": "nvidia-hopper",
    "inputs": [{"name": "x", "shape": [3, 40], "dtype": "f16", "layout": "ba"}, {"name": "rows", "shape": [2, 1], "dtype": "s64"}], "nodes": [
      {"layer": "reorder", "inputs": ["x"], "outputs": [{"name": "codes", "dtype": "f8_e4m3", "round": "may", "quant": {"scale": 0.5}}]},
      {"layer": "matmul", "inputs": [{"name": "codes", "quant": {"scale": 0.5}}, {"shape": [40, 6], "dtype": "f4_e2m1", "quant": {"block": [32, 1], "scale": {"dtype": "e8m0"}}}],
       "post_ops": [{"layer": "elu", "params": {"alpha": 2}}], "outputs": [{"name": "h", "layout": "ba"}]},
      {"layer": "reshape", "params": {"shape": [2]}, "inputs": ["rows"], "outputs": [{"name": "flat", "dtype": "s64"}]},
      {"layer": "gather", "inputs": ["h", "flat"], "outputs": ["y"]}], "outputs": ["y", "h"]})");
  write("s.json", case_text(test));
  const Case again = parse_case(read("s.json"));
  BOOST_TEST((case_text(again) == read("s.json") && again.input_values(0) == test.input_values(0)));
  for (const char* part : {R"("round": "may")", "nvidia-hopper", R"("alpha": 2)", R"("block": [32, 1])"})
    BOOST_TEST(contains(read("s.json"), part));
  BOOST_TEST(again.outputs()[1].layout.tag == "ba");
  BOOST_TEST(shell("ulpbench run s.json --backend openmp --no-timing --json r.json").status != 2);
  BOOST_TEST(json("r.json").root().at("results").item(0).at("accuracy").at("mismatches").integer() == 0);
  BOOST_TEST(contains(
      shell(R"(sed -i 's/"fill": {"kind": "integers"[^}]*}/"values": [0, 3]/' s.json; ulpbench run s.json)")
          .err,
      "holds 3, but an index"));
}

BOOST_AUTO_TEST_CASE(what_has_no_meaning_in_it_is_refused) {
  for (const auto& [edit, cause] :
       {std::pair{"s/scaled_rms_norm/two words/", "a kernel's name is letters"},
        {R"(s/"layer": "mul"/&, "tolerance": {"ulp": 1}/)", "judged only at its outputs"},
        {R"(s/"name": "h", "dtype": "bf16"/"name": "h", "dtype": "s32", "round": "may"/)", "must round it"},
        {R"(s/"fused": "[a-z_]*",//; s/"name": "h"/&, "round": "may"/)",
         R"(is for a graph that is "fused")"}}) {
    const Outcome outcome =
        shell(fmt::format("sed {} s.json > t.json; ulpbench run t.json", shell_word(edit)));
    BOOST_TEST((outcome.status == 2 && contains(outcome.err, cause)), outcome.err);
  }
}

BOOST_AUTO_TEST_CASE(a_slip_in_a_plugins_list_is_refused_and_an_old_plugin_keeps_its_layers) {
  BOOST_TEST(contains(run_plugin(R"(s/"1", "scaled_rms_norm"/"1", "scaled_rms_norm sofmax"/)").err,
                      R"(did you mean "softmax")"));
  BOOST_TEST(shell("sed -i s/scaled_rms_norm/mul/ s.json").status == 0);
  BOOST_TEST(run_plugin("s/scaled_rms_norm/mul/; s/{ULPBENCH_PLUGIN_VERSION/{1/").status == 1);
  BOOST_TEST(result("r.json", 0, "message") == R"(node "h" (rms_norm): the plugin lacks this layer)");
}

BOOST_AUTO_TEST_CASE(a_dead_product_verifies_nothing) {
  write("s.json",
        R"({"fused": "f", "inputs": [{"name": "x", "shape": [4, 4], "fill": {"kind": "normal", "std": 0}}],
      "nodes": [{"layer": "matmul", "inputs": ["x", {"shape": [4, 4]}], "outputs": ["y"]}], "outputs": ["y"]})");
  BOOST_TEST(contains(shell("ulpbench run s.json --backend openmp --no-timing --no-save").out,
                      "every expected value is 0"));
}

BOOST_AUTO_TEST_CASE(a_diagnosis_that_puts_an_index_out_of_range_loses_no_failure) {
  write(
      "s.json",
      R"({"fused": "table", "inputs": [{"name": "x", "shape": [4], "values": [0.1, 0.4, 0.6, 0.9]}], "nodes": [
      {"layer": "mul", "inputs": ["x", {"shape": [], "values": [4]}], "outputs": [{"name": "at"}]},
      {"layer": "cast", "inputs": ["at"], "outputs": [{"name": "i", "dtype": "s64"}]},
      {"layer": "gather", "inputs": [{"shape": [4], "values": [1, 2, 3, 4]}, "i"], "outputs": ["y"]}],
      "outputs": [{"name": "y", "values": [1.01, 2.02, 3.03, 4.04]}]})");
  BOOST_TEST(shell("ulpbench run s.json --backend recorded --json r.json").status == 1);
  BOOST_TEST(result("r.json", 0, "diagnosis") == "off by a constant factor of 1.01");
}

BOOST_AUTO_TEST_CASE(an_excused_element_hides_no_fault_of_the_whole) {
  const std::string last_is_zero = "s/const float y = /&first + i + 1 == x->elements ? 0 : ";
  const std::string gated = "--no-timing --baseline base.json";
  BOOST_TEST(run_plugin(last_is_zero + "/").status == 1);
  write("base.json", read("r.json"));
  BOOST_TEST(run_plugin(last_is_zero + "/", gated).status == 0);
  BOOST_TEST(run_plugin(last_is_zero + "1.008f * /", gated).status == 1);
  BOOST_TEST(shell("ulpbench compare base.json r.json").status == 1);

  double before = 1;
  for (const char* factor : {"1.003f", "1.01f", "1.04f", "1.2f"}) {
    BOOST_TEST(run_plugin(fmt::format("s/const float y = /&{} * /", factor)).status == 1);
    const double used =
        json("r.json").root().at("results").item(0).at("accuracy").at("tolerance_used").number();
    BOOST_TEST(used > std::exchange(before, used));
  }
}

BOOST_AUTO_TEST_CASE(a_kernel_that_no_longer_runs_whole_is_a_regression) {
  BOOST_TEST(shell("ulpbench run s.json --backend openmp --no-timing --json r.json").status == 0);
  BOOST_TEST(shell("sed 's/2 node(s): /whole /' r.json > base.json").status == 0);
  BOOST_TEST(
      contains(shell("ulpbench run s.json --backend openmp --no-timing --no-save --baseline base.json").out,
               "now node by node"));
  BOOST_TEST(shell("ulpbench compare base.json r.json --strict").status == 1);
  BOOST_TEST(shell("ulpbench compare r.json base.json --strict").status == 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
