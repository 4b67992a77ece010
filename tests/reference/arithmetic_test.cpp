// Stated arithmetic, against simulations of the hardware that it describes.
#include <numbers>
#include <utility>

#include "tests/support.h"

namespace ulpbench::testing {
namespace {

struct MatrixUnit {
  int fraction_bits;
  Dim block;
  Dim promote_every = kMaxElements;

  /// Each block of products and the running sum are cut off at the largest one's last kept bit, and then
  /// added.
  [[nodiscard]] double sum(const std::vector<double>& terms) const {
    const auto cut = [](double value, double unit) { return std::trunc(value / unit) * unit; };
    float promoted = 0;
    double running = 0;
    for (Dim first = 0; first < std::ssize(terms); first += block) {
      std::vector<double> parts(terms.begin() + first,
                                terms.begin() + std::min(first + block, std::ssize(terms)));
      parts.push_back(running);
      const double largest =
          std::abs(std::ranges::max(parts, {}, [](double part) { return std::abs(part); }));
      if (largest == 0) continue;
      running = 0;
      for (const double part : parts)
        running += cut(part, std::ldexp(1, std::ilogb(largest) - fraction_bits));
      if (running != 0)
        running = cut(running, std::ldexp(1, std::ilogb(running) - std::min(fraction_bits, 23)));
      if ((first + block) % promote_every == 0) promoted += static_cast<float>(std::exchange(running, 0));
    }
    return promoted + static_cast<float>(running);
  }
};

constexpr Dim kColumns = 12;

std::string product_case(std::string_view dtype, Dim depth, std::string_view fill,
                         std::string_view arithmetic) {
  return fmt::format(
      R"({{"layer": "matmul", "arithmetic": {3}, "inputs": [{{"shape": [1, {1}], "dtype": "{0}", "fill": {2}}},
                         {{"shape": [{1}, {4}], "dtype": "{0}", "fill": {2}}}]}})",
      dtype, depth, fill, arithmetic, kColumns);
}

TestKernel product_by(const std::function<double(const std::vector<double>&)>& sum, Dim dropped = 0) {
  return [=](const ValuesByName& inputs) {
    const Values& a = inputs.at("input_0");
    std::vector<double> y;
    for (Dim n = 0; n < kColumns; ++n) {
      std::vector<double> terms;
      for (Dim k = 0; k + dropped < a.size(); ++k)
        terms.push_back(a[k] * inputs.at("input_1")[k * kColumns + n]);
      y.push_back(sum(terms));
    }
    return y;
  };
}

TestKernel product_on(MatrixUnit unit, Dim dropped = 0) {
  return product_by(std::bind_front(&MatrixUnit::sum, unit), dropped);
}

std::string_view status_of(std::string_view json, const TestKernel& kernel) {
  return name_of(verdict_on(json, kernel).status);
}

constexpr std::string_view kNormal = R"("normal")";
constexpr std::string_view kPositive = R"({"kind": "uniform", "min": 0, "max": 1})";

}  // namespace

BOOST_AUTO_TEST_SUITE(arithmetic_test)

BOOST_AUTO_TEST_CASE(a_matrix_unit_passes_under_its_preset_unless_it_drops_a_block) {
  for (const auto& [preset, dtype, unit] :
       {std::tuple{R"("nvidia-volta")", "f16", MatrixUnit{23, 4}},
        {R"("nvidia-ampere")", "bf16", {24, 8}},
        {R"("nvidia-hopper")", "f16", {25, 16}},
        {R"("nvidia-blackwell")", "f8_e4m3", {25, 32}},
        {R"({"preset": "nvidia-hopper", "promote_every": 128})", "f8_e4m3", {13, 32, 128}}}) {
    for (const Dim depth : {Dim{1}, Dim{5}, Dim{33}, Dim{1000}, Dim{16384}}) {
      for (const std::string_view fill : {kNormal, kPositive, {R"({"kind": "normal", "mean": 0.3})"}}) {
        BOOST_TEST(status_of(product_case(dtype, depth, fill, preset), product_on(unit)) == "pass",
                   preset << depth << fill);
      }
    }
    BOOST_TEST(status_of(product_case(dtype, 16384, kNormal, preset), product_on(unit, unit.block)) == "fail",
               preset);
  }
  BOOST_TEST(status_of(product_case("f16", 16384, kPositive, R"("ieee")"), product_on({23, 4})) == "fail");
  // It keeps next to no bits.
  BOOST_TEST(status_of(product_case("f8_e4m3", 4096, kPositive, R"("nvidia-hopper")"),
                       product_on({13, 32})) == "inconclusive");
}

BOOST_AUTO_TEST_CASE(a_preset_says_nothing_of_plain_f32) {
  BOOST_TEST(reference_of(product_case("f32", 99, kNormal, R"("nvidia-hopper")"))[0][0].error ==
             reference_of(product_case("f32", 99, kNormal, R"("ieee")"))[0][0].error);
}

BOOST_AUTO_TEST_CASE(a_narrow_accumulator_passes_where_it_is_stated) {
  const auto in = [](DType dtype) {
    return product_by([dtype](const std::vector<double>& terms) {
      double sum = 0;
      for (const double term : terms) sum = round_to(dtype, sum + term);
      return sum;
    });
  };
  for (const std::string_view fill : {kNormal, kPositive}) {
    BOOST_TEST(status_of(product_case("f16", 200, fill, R"({"fraction_bits": 10})"), in(DType::f16)) ==
               "pass");
    BOOST_TEST(status_of(product_case("f16", 200, fill, R"("ieee")"), in(DType::f16)) == "fail");
    BOOST_TEST(status_of(product_case("f16", 200, fill, R"({"fraction_bits": 13})"), in(DType::bf16)) ==
               "fail");
  }
}

BOOST_AUTO_TEST_CASE(an_approximate_function_passes_where_it_is_stated) {
  const auto judged = [](std::string_view layer, std::string_view arithmetic,
                         const std::function<double(float)>& function) {
    return status_of(
        fmt::format(
            R"({{"layer": "{}", "arithmetic": {}, "inputs": [{{"shape": [999], "fill": {{"kind": "uniform", "min": -40, "max": 40}}}}]}})",
            layer, arithmetic),
        [&](const ValuesByName& inputs) {
          std::vector<double> y(999);
          for (Dim i = 0; i < 999; ++i) y[i] = function(static_cast<float>(inputs.at("input_0")[i]));
          return y;
        });
  };
  const auto fast_exp = [](float x) { return std::exp2(x * std::numbers::log2e_v<float>); };
  const auto coarse_tanh = [](float x) { return round_to(DType::f16, std::tanh(x)); };
  const auto sigmoid_by_tanh = [&](float x) { return coarse_tanh(x / 2) / 2 + 0.5; };
  for (const auto& [arithmetic, status] :
       {std::pair{R"("cuda-fast-math")", "pass"}, {R"("nvidia-hopper")", "fail"}}) {
    BOOST_TEST(judged("exp", arithmetic, fast_exp) == status);
    BOOST_TEST(judged("tanh", arithmetic, coarse_tanh) == status);
    BOOST_TEST(judged("sigmoid", arithmetic, sigmoid_by_tanh) == status);
  }
  BOOST_TEST(judged("tanh", R"({"functions": {"tanh": {"relative": 1e-5}}})", coarse_tanh) == "fail");
}

BOOST_AUTO_TEST_CASE(a_failure_names_what_it_would_pass_under_and_records_it) {
  const Sandbox sandbox;
  const auto save = [&](std::string_view json, const TestKernel& kernel) {
    const std::vector<double> y = kernel(parse_case(json).input_values(0));
    sandbox.write("s.json", fmt::format(R"({}, "outputs": [{{"values": [{}]}}]}})",
                                        json.substr(0, json.rfind('}')), fmt::join(y, ",")));
  };
  const std::string run = "ulpbench run s.json --backend recorded --json r.json ";
  std::string plain = product_case("f16", 16384, kPositive, "0");
  plain.erase(plain.find(R"("arithmetic")"), std::string_view(R"("arithmetic": 0,)").size());
  save(plain, product_on({23, 4}));
  BOOST_TEST(contains(sandbox.shell(run).out, "it would pass under the arithmetic nvidia-volta"));
  BOOST_TEST(sandbox.shell(run + "--arithmetic NVIDIA_Volta").status == 0);
  BOOST_TEST(sandbox.result("r.json", 0, "arithmetic") == "nvidia-volta");

  BOOST_TEST(sandbox.shell(run + "--arithmetic ieee,cuda-fast-math --save-failures bugs").status == 1);
  BOOST_TEST(contains(sandbox.shell("cat bugs/*/case.json").out, R"("cuda-fast-math")"));
  BOOST_TEST(sandbox.shell(sandbox.result("r.json", 0, "command") + " --json again.json").status == 1);
  BOOST_TEST(sandbox.result("again.json", 0, "definition") == sandbox.result("r.json", 0, "definition"));

  save(R"({"layer": "matmul", "inputs": [{"shape": [1, 64]}, {"shape": [64, 12]}]})",
       [](ValuesByName inputs) {
         for (auto& [name, values] : inputs) {
           for (Code& code : values.codes)
             code = encode(DType::f32, round_to(DType::bf16, decode(DType::f32, code)));
         }
         return product_on({40, 1})(inputs);
       });
  BOOST_TEST(contains(sandbox.shell(run).out, "it would pass under the math bf16;"));
}

BOOST_AUTO_TEST_CASE(a_wrong_statement_is_refused) {
  for (const auto& [arithmetic, cause] : {std::pair{R"("nvidia-hoper")", R"(did you mean "nvidia-hopper")"},
                                          {R"(["nvidia-volta", "nvidia-ada"])", "several GPUs"},
                                          {R"({"fraction_bits": 0})", "from 1 to 52"},
                                          {R"({"promote_every": 128})", "go with"},
                                          {R"({"functions": {"exp": {"ulp": -1}}})", "not negative"}})
    BOOST_TEST(contains(
        rejection_of([text = arithmetic] { parse_case(product_case("f16", 1, kNormal, text)); }), cause));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
