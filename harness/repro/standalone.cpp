#include "harness/repro/standalone.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "harness/repro/standalone_support.h"
#include "harness/results/text.h"
#include "harness/run/storage.h"
#include "reference/judge/misses.h"

namespace ulpbench {
namespace {

/// In bytes of tensors. Compilers take string literals of this size in a few seconds.
constexpr Dim kLargestEmbedded = Dim{32} << 20;
/// Longer inputs are embedded as hex, and of longer outputs only wrong elements are checked.
constexpr Dim kMostListed = 1024;

template <class Float>
std::string literal(Float value) {
  if (std::isnan(value)) return std::signbit(value) ? "-NAN" : "NAN";
  if (std::isinf(value)) return value > 0 ? "INFINITY" : "-INFINITY";
  const bool whole =
      value == std::floor(value) && std::abs(value) < 0x1p24 && (value != 0 || !std::signbit(value));
  return whole ? fmt::format("{}", value)
               : fmt::format("{:#}{}", value, std::is_same_v<Float, float> ? "f" : "");
}

/// The items with commas, on lines of a readable length.
std::string wrapped(const std::vector<std::string>& items) {
  constexpr size_t kWidth = 100;
  std::string text;
  size_t line_start = 0;
  for (const std::string& item : items) {
    const bool breaks = text.size() - line_start + item.size() > kWidth;
    if (!text.empty()) text += breaks ? ",\n      " : ", ";
    if (breaks) line_start = text.size();
    text += item;
  }
  return text;
}

std::string declaration(const Tensor& tensor) {
  const Layout& layout = tensor.layout;
  std::string map = fmt::format("std::string({}, 'x')", layout.span);
  if (layout.span != element_count(tensor.shape)) {
    std::string letters(layout.span, layout.blocks.empty() ? '.' : '0');
    for (const Dim offset : element_offsets(layout)) letters[offset] = 'x';
    map = '"' + letters + '"';
  }
  return fmt::format("  Tensor {0}(\"{0}\", {1}, {2});  // {3} {4}\n", tensor.name, traits(tensor.dtype).bits,
                     map, name_of(tensor.dtype), tensor.shape);
}

std::string filling(const Tensor& tensor, const Values& values) {
  const Dims offsets = element_offsets(tensor.layout);
  Dims order(offsets.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Dim i) { return offsets[i]; });

  const DTypeTraits& type = traits(tensor.dtype);
  const int bits = std::max(type.bits, 8);
  const std::string element =
      tensor.dtype == DType::f32
          ? "float"
          : fmt::format("{}int{}_t", is_integer(tensor.dtype) && type.lowest < 0 ? "" : "u", bits);
  if (values.size() > kMostListed) {
    std::string digits;
    for (const Dim i : order) {
      for (int shift = 0; shift < bits; shift += 8)
        fmt::format_to(std::back_inserter(digits), "{:02x}", values.codes[i] >> shift & 0xff);
    }
    return fmt::format("  {}.fill_from_hex<{}>(\"{}\");\n", tensor.name, element, digits);
  }
  std::vector<std::string> items;
  for (const Dim i : order) {
    if (tensor.dtype == DType::f32) {
      items.push_back(literal(static_cast<float>(values[i])));
    } else {
      items.push_back(is_integer(tensor.dtype) ? fmt::format("{:.0f}", values[i])
                                               : fmt::format("{:#x}", values.codes[i]));
    }
  }
  return fmt::format("  {}.fill<{}>({{{}}});\n", tensor.name, element, wrapped(items));
}

/// The body of a function from `code` to the value.
std::string decoding(DType dtype) {
  const DTypeTraits& type = traits(dtype);
  if (dtype == DType::f32) return "float y; std::memcpy(&y, &code, 4); return y;";
  if (dtype == DType::f4_e2m1) return "return (code & 8 ? -0.5 : 0.5) * (0xc8643210 >> (code & 7) * 4 & 15);";
  if (!is_integer(dtype))
    return fmt::format("return small_float(code, {}, {}, {});", type.bits, type.mantissa_bits,
                       dtype != DType::f8_e4m3);
  return type.lowest == 0 ? "return code;"
                          : fmt::format("return int32_t(code << {0}) >> {0};", 32 - type.bits);
}

std::string expectations(const Operand& output, const naive::Array& expected, const Values* actual,
                         const Tolerance& tolerance) {
  Dims positions;
  if (expected.size() > kMostListed && actual != nullptr) {
    Misses misses = find_misses(expected, *actual, tolerance);
    if (std::ssize(misses) > kMostListed) misses.resize(kMostListed);
    for (const Miss& miss : misses) positions.push_back(miss.position);
  }
  if (positions.empty()) {
    positions.resize(std::min(expected.size(), kMostListed));
    std::iota(positions.begin(), positions.end(), 0);
  }
  const Dims offsets = element_offsets(output.layout);
  std::vector<std::string> items;
  for (const Dim i : positions) {
    const Expectation expectation(output.dtype, expected[i], tolerance);
    auto [lowest, highest] = expectation.accepted_range();
    bool may_be_nan = false;
    for (const naive::Real& alternative : expected.alternatives.at(i)) {
      may_be_nan = may_be_nan || std::isnan(alternative.value);
      const auto [other_lowest, other_highest] =
          Expectation(output.dtype, alternative, tolerance).accepted_range();
      lowest = std::min(lowest, other_lowest);
      highest = std::max(highest, other_highest);
    }
    // A range cannot say that NaN is one of several right answers.
    const double nan = std::numeric_limits<double>::quiet_NaN();
    if (!expectation.judged() || (may_be_nan && (actual == nullptr || std::isnan((*actual)[i]))) ||
        (expectation.accepts(nan) && !std::isnan(expectation.value()) &&
         (actual == nullptr || expectation.accepts((*actual)[i]))))
      continue;
    items.push_back(fmt::format("{{{}, {}, {}, {}}}", offsets[i], literal(expectation.value()),
                                literal(lowest), literal(highest)));
  }
  return fmt::format("  expect({}, [](uint32_t code) {{ {} }},\n     {{{}}});\n", output.name,
                     decoding(output.dtype), wrapped(items));
}

std::string tensors(const Trial& trial) {
  const Problem& problem = trial.test.problem();
  std::string text;
  for (const Tensor* tensor : problem.tensors_read())
    text += declaration(*tensor) + filling(*tensor, trial.inputs.at(tensor->name));
  for (const Operand& output : problem.outputs) {
    const bool shared = problem.in_place && &output == &problem.output();
    text += shared ? fmt::format("  Tensor& {} = {};\n", output.name, problem.input(0).name)
                   : declaration(output);
  }
  return text;
}

std::string memory_checks(const Problem& problem) {
  std::string text = "  expect_no_write_outside_buffers();\n";
  for (const Tensor* tensor : problem.tensors_read()) {
    if (!problem.in_place || tensor != &problem.input(0))
      text += fmt::format("  expect_untouched({}, false);\n", tensor->name);
  }
  for (const Operand& output : problem.outputs)
    text += fmt::format("  expect_untouched({}, true);\n", output.name);
  return text;
}

constexpr std::string_view kProgram = R"code(// {library} {version}, {layer}: {message}.
// Written by ulpbench. It exits non-zero on the fault. The problem itself is in reproduce(), near the end.
//   {build}
#include <{include}>

{support}
{declarations}
void reproduce() {{
{tensors}
{statements}
  // For each element: its offset, its exact value, and the lowest and highest that f32 arithmetic can explain.
{checks}}}

int main() {{
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  if (omp_set_num_threads) omp_set_num_threads({threads});
{set_up}{alarm}  for (const bool first : {{true, false}}) {{
    against_end = first;
    poison = first ? {first_poison:#x} : {second_poison:#x};
    mallopt(M_PERTURB, 0x100 | (poison ^ 0xff));
    buffers.clear();
    reproduce();
  }}
  std::printf(faults ? "FAILED: %d wrong in two runs\n" : "passed\n", faults);
  return faults ? 1 : 0;
}}
)code";

}  // namespace

std::string build_command(const Transcript& transcript) {
  return fmt::format("c++ -std=c++17 repro.cpp -l{} -o repro", transcript.link);
}

std::optional<std::string> standalone_program(const Transcript& transcript, Trial& trial,
                                              const Outcome& failure, const BackendInfo& backend) {
  const Problem& problem = trial.test.problem();
  Dim bytes = 0;
  for (const Tensor* tensor : problem.tensors_read()) bytes += tensor->bytes();
  for (const Operand& output : problem.outputs) bytes += output.layout.span - element_count(output.shape);
  const Fault fault = failure.row.verdict.fault.value();
  if (bytes > kLargestEmbedded || !shows_in_one_call(fault)) return std::nullopt;

  std::string support(kStandaloneSupport);
  std::string checks;
  for (size_t i = 0; i < problem.outputs.size(); ++i) {
    checks += expectations(problem.outputs[i], trial.judge.widest()[i],
                           failure.outputs.empty() ? nullptr : &failure.outputs[i], trial.test.tolerance);
  }
  if (checks.find("small_float") != std::string::npos) support += kStandaloneSmallFloats;
  if (fault == Fault::out_of_bounds || fault == Fault::changed_input || fault == Fault::padding) {
    support += kStandaloneMemoryChecks;
    checks += memory_checks(problem);
  }
  using fmt::arg;
  return fmt::format(fmt::runtime(kProgram), arg("library", backend.library), arg("version", backend.version),
                     arg("layer", failure.row.layer), arg("message", printable(failure.row.verdict.message)),
                     arg("build", build_command(transcript)), arg("include", transcript.include),
                     arg("support", support), arg("declarations", transcript.declarations),
                     arg("tensors", tensors(trial)), arg("statements", transcript.statements),
                     arg("checks", checks), arg("threads", backend.threads), arg("set_up", transcript.set_up),
                     arg("alarm", fault == Fault::timeout ? "  alarm(60);  // The fault is a hang.\n" : ""),
                     arg("first_poison", std::to_integer<int>(kAgainstEnd.poison)),
                     arg("second_poison", std::to_integer<int>(kAgainstStart.poison)));
}

}  // namespace ulpbench
