#include "harness/import/onnx/tensor.h"

#include <algorithm>

#include "harness/suite/npy.h"
#include "reference/support/error.h"

namespace ulpbench::importing {
namespace {

struct TypeEntry {
  std::string_view name;
  int bits = 0;
  std::optional<DType> dtype;
};

/// In the order of their numbers.
constexpr TypeEntry kOnnxTypes[] = {{"a type that is no known tensor's"},
                                    {"float", 32, DType::f32},
                                    {"uint8", 8, DType::u8},
                                    {"int8", 8, DType::s8},
                                    {"uint16", 16},
                                    {"int16"},
                                    {"int32", 32, DType::s32},
                                    {"int64", 64, DType::s64},
                                    {"string"},
                                    {"bool", 8, DType::boolean},
                                    {"float16", 16, DType::f16},
                                    {"double", 64},
                                    {"uint32"},
                                    {"uint64"},
                                    {"complex64"},
                                    {"complex128"},
                                    {"bfloat16", 16, DType::bf16},
                                    {"float8e4m3fn", 8, DType::f8_e4m3},
                                    {"float8e4m3fnuz", 8, DType::f8_e4m3fnuz},
                                    {"float8e5m2", 8, DType::f8_e5m2},
                                    {"float8e5m2fnuz", 8, DType::f8_e5m2fnuz},
                                    {"uint4", 4, DType::u4},
                                    {"int4", 4, DType::s4},
                                    {"float4e2m1", 4, DType::f4_e2m1},
                                    {"float8e8m0", 8, DType::e8m0}};

const TypeEntry& entry_of(OnnxType type) { return kOnnxTypes[static_cast<size_t>(type)]; }

}  // namespace

OnnxType onnx_type(Dim number) {
  return number > 0 && number < std::ssize(kOnnxTypes) ? static_cast<OnnxType>(number) : OnnxType::unknown;
}

OnnxType onnx_type(DType dtype) {
  return onnx_type(std::ranges::find(kOnnxTypes, dtype, &TypeEntry::dtype) - kOnnxTypes);
}

std::string_view name_of(OnnxType type) { return entry_of(type).name; }
int bits_of(OnnxType type) { return entry_of(type).bits; }

DType dtype_of(OnnxType type) {
  require(entry_of(type).dtype.has_value(), "no layer takes {}", name_of(type));
  return entry_of(type).dtype.value();
}

OnnxTensor OnnxTensor::of(OnnxType type, Shape shape, const Numbers& numbers) {
  std::vector<uint64_t> items;
  for (const Number number : numbers) {
    if (type == OnnxType::s64)
      require(number >= INT64_MIN && number <= INT64_MAX, "a constant overflows int64");
    if (type == OnnxType::s64) {
      items.push_back(static_cast<uint64_t>(static_cast<Dim>(number)));
    } else {
      const auto value = static_cast<double>(number);
      items.push_back(type == OnnxType::f64 ? std::bit_cast<uint64_t>(value)
                                            : encode_stated(dtype_of(type), value));
    }
  }
  return {type, std::move(shape), [items = std::move(items)] { return items; }};
}

Numbers OnnxTensor::numbers() const {
  Numbers result;
  for (const uint64_t item : items()) {
    if (type == OnnxType::s64 || type == OnnxType::boolean) {
      result.push_back(static_cast<Number>(static_cast<Dim>(item)));
    } else {
      result.push_back(type == OnnxType::f64 ? std::bit_cast<double>(item)
                                             : decode(dtype_of(type), static_cast<Code>(item)));
    }
  }
  return result;
}

Values OnnxTensor::values() const {
  std::vector<uint64_t> all = items();
  for (uint64_t& item : all) {
    if (type == OnnxType::s64) item = encode_stated(DType::s64, static_cast<double>(static_cast<Dim>(item)));
    if (type == OnnxType::boolean) item = item != 0 ? 1 : 0;
  }
  return {dtype_of(type), {all.begin(), all.end()}};
}

}  // namespace ulpbench::importing
