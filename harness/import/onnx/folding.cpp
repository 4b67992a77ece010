// Exporters compute shapes and indices with nodes of their own. Once the sizes are known, those are
// constants. The reference computes them, except for lists of int64, which may hold more than a layer takes.
#include <algorithm>

#include "harness/import/onnx/builder.h"
#include "harness/suite/npy.h"
#include "reference/judge/element.h"
#include "reference/naive/reference.h"

namespace ulpbench::importing {
namespace {

OnnxTensor list_of(const Numbers& numbers) {
  return OnnxTensor::of(OnnxType::s64, {std::ssize(numbers)}, numbers);
}

OnnxTensor stated_constant(Builder& builder) {
  if (builder.node.value) return *builder.node.value;
  for (const auto& [key, type] : {std::pair{"value_int", OnnxType::s64},
                                  {"value_ints", OnnxType::s64},
                                  {"value_float", OnnxType::f32},
                                  {"value_floats", OnnxType::f32}}) {
    const std::optional<Json> value = builder.take(key);
    if (!value) continue;
    const Node node(*value, key);
    Numbers numbers;
    for (const Node& item : node.is_list() ? node.items() : std::vector{node})
      numbers.push_back(type == OnnxType::s64 ? static_cast<Number>(item.integer()) : item.number());
    return OnnxTensor::of(type, node.is_list() ? Shape{std::ssize(numbers)} : Shape{}, numbers);
  }
  reject("only dense numbers are supported");
}

OnnxTensor filled(Builder& builder) {
  OnnxTensor result = builder.node.value.value_or(OnnxTensor::of(OnnxType::f32, {}, {0}));
  require(result.items && element_count(*result.shape) == 1, "its value must be one number");
  result.shape = builder.integers(0);
  validate_shape(*result.shape);
  require(element_count(*result.shape) <= kLargestFolded, "it is past the limit of 2^24 elements");
  result.items = [item = result.items().front(), count = element_count(*result.shape)] {
    return std::vector<uint64_t>(count, item);
  };
  return result;
}

OnnxTensor counted(Builder& builder) {
  std::array<Number, 3> stated{};
  for (size_t i = 0; i < stated.size(); ++i) {
    require(element_count(builder.shape(i)) == 1, "input {} must be one number", i);
    stated[i] = builder.constant(i).numbers().front();
  }
  const auto [start, limit, step] = stated;
  const Number count = std::max<Number>(std::ceil((limit - start) / step), 0);
  require(step != 0 && count <= kLargestFolded, "it is past the limit of 2^24 elements");
  Numbers numbers(static_cast<size_t>(count));
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = start + step * i;
  return OnnxTensor::of(builder.tensor(builder.input(0)).type, {std::ssize(numbers)}, numbers);
}

/// A cast from or to a type whose values no layer can hold.
std::optional<OnnxTensor> widely_cast(Builder& builder) {
  const OnnxTensor& from = builder.tensor(builder.input(0));
  const OnnxType to =
      builder.node.op == "Cast" ? onnx_type(builder.take("to", 0)) : builder.tensor(builder.input(1)).type;
  const bool is_wide = from.type == OnnxType::f64 || from.type == OnnxType::s64 || to == OnnxType::f64;
  if (!is_wide || (to != OnnxType::f64 && is_integer(dtype_of(to)))) {
    if (builder.node.op == "Cast") builder.node.attributes["to"] = static_cast<Dim>(to);
    return std::nullopt;
  }
  builder.take("saturate");
  return OnnxTensor::of(to, *from.shape, from.numbers());
}

OnnxTensor sliced(const Numbers& list, const Slice& slice) {
  const Slice::Range range = slice.ranges({std::ssize(list)}).front();
  Numbers part;
  for (Dim i = 0; i < range.count; ++i) part.push_back(list[range.start + i * range.step]);
  return list_of(part);
}

OnnxTensor combined(Builder& builder) {
  const std::string& op = builder.node.op;
  const Numbers a = builder.constant(0).numbers();
  const Numbers b = builder.constant(1).numbers();
  const Shape shape = broadcast(builder.shape(0), builder.shape(1));
  Numbers result;
  for (Dim i = 0; i < element_count(shape); ++i) {
    const Number x = a[i % a.size()];
    const Number y = b[i % b.size()];
    require(op != "Div" || y != 0, "it divides by 0");
    if (op == "Div") result.push_back(std::trunc(x / y));
    if (op == "Mul") result.push_back(x * y);
    if (op == "Add" || op == "Sub") result.push_back(op == "Add" ? x + y : x - y);
  }
  return OnnxTensor::of(OnnxType::s64, shape, result);
}

/// The first input is a constant list of int64, or one such number.
std::optional<OnnxTensor> folded_indices(Builder& builder) {
  const std::string& op = builder.node.op;
  Numbers first = builder.constant(0).numbers();
  if (op == "Add" || op == "Sub" || op == "Mul" || op == "Div") return combined(builder);
  if (op == "Neg") {
    std::ranges::transform(first, first.begin(), std::negate());
    return OnnxTensor::of(OnnxType::s64, builder.shape(0), first);
  }
  if (op == "Slice") {
    const auto list = [&](const char* name, size_t index) {
      return builder.take_list(name, index).value_or(Dims{});
    };
    return sliced(first, {.starts = list("starts", 1),
                          .ends = list("ends", 2),
                          .axes = list("axes", 3),
                          .steps = list("steps", 4)});
  }
  if (op != "Concat" && op != "Gather") return std::nullopt;
  builder.take("axis");
  if (op == "Concat") {
    for (size_t i = 1; i < builder.node.inputs.size(); ++i)
      std::ranges::copy(builder.constant(i).numbers(), std::back_inserter(first));
    require(std::ssize(first) <= kLargestFolded, "it is past the limit of 2^24 elements");
    return list_of(first);
  }
  Numbers picked;
  for (const Dim index : builder.integers(1)) picked.push_back(first[resolve_axis(index, std::ssize(first))]);
  return OnnxTensor::of(OnnxType::s64, builder.shape(1), picked);
}

std::optional<OnnxTensor> folded_value(Builder& builder) {
  const std::string& op = builder.node.op;
  if (op == "Constant") return stated_constant(builder);
  if (op == "ConstantOfShape") return filled(builder);
  if (op == "Range") return counted(builder);
  if ((op == "Cast" || op == "CastLike") && builder.is_weight(builder.input(0))) return widely_cast(builder);
  if (op == "Size")
    return OnnxTensor::of(OnnxType::s64, {}, {static_cast<Number>(element_count(builder.shape(0)))});
  if (op == "Shape") {
    const Shape shape = builder.shape(0);
    return sliced({shape.begin(), shape.end()},
                  {.starts = {builder.take("start", 0)}, .ends = {builder.take("end", INT64_MAX)}});
  }
  const auto is_index_list = [&](const std::string& name) {
    return name.empty() || (builder.is_weight(name) && builder.tensor(name).type == OnnxType::s64 &&
                            rank(*builder.tensor(name).shape) <= 1);
  };
  return builder.has_input(0) && std::ranges::all_of(builder.node.inputs, is_index_list)
             ? folded_indices(builder)
             : std::nullopt;
}

class LazyLayer {
 public:
  LazyLayer(Problem problem, std::map<std::string, OnnxTensor> inputs)
      : problem_(std::move(problem)), inputs_(std::move(inputs)) {}

  const std::vector<Values>& results() {
    if (!results_.empty()) return results_;
    ValuesByName values;
    for (const auto& [role, tensor] : inputs_) values[role] = tensor.values();
    std::vector<Values> stored;
    for (const naive::Array& array : naive::compute_reference(problem_, values)) {
      const DType dtype = problem_.outputs[stored.size()].dtype;
      for (const naive::Real& real : array.data) {
        if (dtype == DType::s64 && std::isfinite(real.value)) encode_stated(dtype, std::round(real.value));
        const Expectation expectation(dtype, real, {});
        const auto [lowest, highest] = expectation.accepted_range();
        is_exact_ = is_exact_ && expectation.judged() && lowest == highest && array.alternatives.empty();
      }
      stored.push_back(array.stored_as(dtype));
    }
    inputs_.clear();
    return results_ = std::move(stored);
  }

  bool is_exact() {
    results();
    return is_exact_;
  }

 private:
  Problem problem_;
  std::map<std::string, OnnxTensor> inputs_;
  std::vector<Values> results_;
  bool is_exact_ = true;
};

}  // namespace

std::function<bool()> compute_lazily(const Problem& problem, std::map<std::string, OnnxTensor> inputs,
                                     std::vector<OnnxTensor>& outputs) {
  // Each step of a chain is a call within a call, so a long one is worked off as it grows.
  constexpr int kLongestChain = 200;
  int depth = 1;
  for (const auto& [role, tensor] : inputs) depth = std::max(depth, tensor.depth + 1);
  const auto step = std::make_shared<LazyLayer>(problem, std::move(inputs));
  // An int64 that no case can hold is to stop this node, and no later one.
  if (depth == kLongestChain || problem.output().dtype == DType::s64) step->results();
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].depth = depth % kLongestChain;
    outputs[i].items = [step, i] {
      const Values& values = step->results()[i];
      std::vector<uint64_t> items(values.codes.begin(), values.codes.end());
      for (uint64_t& item : items) {
        if (values.dtype == DType::s64) item = static_cast<uint64_t>(Dim{static_cast<int32_t>(item)});
      }
      return items;
    };
  }
  return [step] { return step->is_exact(); };
}

bool fold_constants(Builder& builder) {
  std::optional<OnnxTensor> value = folded_value(builder);
  if (value) builder.model.tensors[builder.output()] = std::move(*value);
  return value.has_value();
}

}  // namespace ulpbench::importing
