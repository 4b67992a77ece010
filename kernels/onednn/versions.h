// The differences between oneDNN 2.x and 3.x that do not change a primitive's meaning.
// Those that do, such as when the bias is added, are in attributes.cpp.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "reference/tensor/dtype.h"

#define ULPBENCH_DNNL_AT_LEAST(major, minor) \
  (DNNL_VERSION_MAJOR * 100 + DNNL_VERSION_MINOR >= (major) * 100 + (minor))

namespace ulpbench::onednn {

struct Desc : dnnl::memory::desc {
  using desc::desc;
  Desc() = default;
  Desc(const desc& described, std::string code = "") : desc(described), blocked_as(std::move(code)) {}

  /// For a blocked layout, the C++ that makes it: the public interface cannot rebuild one from its parts.
  std::string blocked_as;
};
using Type = dnnl::memory::data_type;

inline std::optional<Type> type_for(DType dtype) {
  switch (dtype) {
    case DType::f32: return Type::f32;
    case DType::f16: return Type::f16;
    case DType::bf16: return Type::bf16;
    case DType::s32: return Type::s32;
    case DType::s8: return Type::s8;
    case DType::u8:
    case DType::boolean: return Type::u8;
#if ULPBENCH_DNNL_AT_LEAST(3, 9)
    case DType::f4_e2m1: return Type::f4_e2m1;
    case DType::e8m0: return Type::e8m0;
#endif
#if ULPBENCH_DNNL_AT_LEAST(3, 5)
    case DType::f8_e4m3: return Type::f8_e4m3;
    case DType::f8_e5m2: return Type::f8_e5m2;
    case DType::s4: return Type::s4;
    case DType::u4: return Type::u4;
#endif
    default: return std::nullopt;
  }
}

#if ULPBENCH_DNNL_AT_LEAST(3, 9)
constexpr std::optional<dnnl::normalization_flags> kRmsNormFlag = dnnl::normalization_flags::rms_norm;
#else
constexpr std::optional<dnnl::normalization_flags> kRmsNormFlag;
#endif

#if ULPBENCH_DNNL_AT_LEAST(3, 0)

using Pooling = dnnl::pooling_forward;
using PoolingBackward = dnnl::pooling_backward;
using SoftmaxPrimitive = dnnl::softmax_forward;
using SoftmaxBackward = dnnl::softmax_backward;
constexpr std::optional<dnnl::fpmath_mode> kTf32Mode = dnnl::fpmath_mode::tf32;
constexpr std::optional<dnnl::algorithm> kHardSigmoid = dnnl::algorithm::eltwise_hardsigmoid;

inline dnnl::memory::dims dims_of(const Desc& desc) { return desc.get_dims(); }
inline dnnl::memory::dims strides_of(const Desc& desc) { return desc.get_strides(); }
inline Type type_of(const Desc& desc) { return desc.get_data_type(); }
inline bool is_blocked(const Desc& desc) { return desc.get_inner_nblks() > 0; }
inline bool is_any(const Desc& desc) { return desc.get_format_kind() == dnnl::memory::format_kind::any; }

/// The next three functions as C++, from the primitive's name, its arguments, the attributes and the hint.
template <class Primitive>
constexpr std::string_view kDescriptorCall = "{0}::primitive_desc(engine, {1}, {2})";
template <class Primitive>
constexpr std::string_view kBackwardCall = "{0}::primitive_desc(engine, {1},\n          {3}, {2})";
constexpr std::string_view kJoiningCall = "{0}::primitive_desc(engine, {1}, {2})";

template <class Primitive, class... Args>
auto create_descriptor(const dnnl::engine& engine, const dnnl::primitive_attr& attr, const Args&... args) {
  return typename Primitive::primitive_desc(engine, args..., attr);
}

template <class Primitive, class Hint, class... Args>
auto create_backward(const dnnl::engine& engine, const dnnl::primitive_attr& attr, const Hint& hint,
                     const Args&... args) {
  return typename Primitive::primitive_desc(engine, args..., hint, attr);
}

template <class Primitive, class How>
auto create_joining(const dnnl::engine& engine, const dnnl::primitive_attr& attr, const Desc& y,
                    const How& how, const std::vector<Desc>& parts) {
  return typename Primitive::primitive_desc(engine, y, how, {parts.begin(), parts.end()}, attr);
}

/// For primitives that in 2.x have no descriptor for their destination: it is the source's.
/// The same goes for the gradients of the two.
#define ULPBENCH_AND_DESTINATION(argument, y) (argument), (y)

#else

using Pooling = dnnl::pooling_v2_forward;
using PoolingBackward = dnnl::pooling_v2_backward;
using SoftmaxPrimitive = dnnl::softmax_v2_forward;
using SoftmaxBackward = dnnl::softmax_v2_backward;
constexpr std::optional<dnnl::fpmath_mode> kTf32Mode;
constexpr std::optional<dnnl::algorithm> kHardSigmoid;

inline dnnl::memory::dims dims_of(const Desc& desc) { return desc.dims(); }
inline dnnl::memory::dims strides_of(const Desc& desc) {
  const auto* strides = desc.data.format_desc.blocking.strides;
  return {strides, strides + desc.data.ndims};
}
inline Type type_of(const Desc& desc) { return desc.data_type(); }
inline bool is_blocked(const Desc& desc) { return desc.data.format_desc.blocking.inner_nblks > 0; }

inline bool is_any(const Desc& desc) { return desc.data.format_kind == dnnl_format_kind_any; }

// A shuffle alone takes its attributes last.
template <class Primitive>
constexpr std::string_view kDescriptorCall =
    std::is_same_v<Primitive, dnnl::shuffle_forward> ? "{0}::primitive_desc({0}::desc({1}), engine, {2})"
                                                     : "{0}::primitive_desc({0}::desc({1}), {2}, engine)";
template <class Primitive>
constexpr std::string_view kBackwardCall =
    std::is_same_v<Primitive, dnnl::shuffle_backward>
        ? "{0}::primitive_desc({0}::desc({1}), engine,\n          {3}, {2})"
        : "{0}::primitive_desc({0}::desc({1}), {2}, engine,\n          {3})";
constexpr std::string_view kJoiningCall = "{0}::primitive_desc({1}, engine, {2})";

template <class Primitive, class... Args>
auto create_descriptor(const dnnl::engine& engine, const dnnl::primitive_attr& attr, const Args&... args) {
  if constexpr (std::is_same_v<Primitive, dnnl::shuffle_forward>) {
    return typename Primitive::primitive_desc(typename Primitive::desc(args...), engine, attr);
  } else {
    return typename Primitive::primitive_desc(typename Primitive::desc(args...), attr, engine);
  }
}

template <class Primitive, class Hint, class... Args>
auto create_backward(const dnnl::engine& engine, const dnnl::primitive_attr& attr, const Hint& hint,
                     const Args&... args) {
  if constexpr (std::is_same_v<Primitive, dnnl::shuffle_backward>) {
    return typename Primitive::primitive_desc(typename Primitive::desc(args...), engine, hint, attr);
  } else {
    return typename Primitive::primitive_desc(typename Primitive::desc(args...), attr, engine, hint);
  }
}

template <class Primitive, class How>
auto create_joining(const dnnl::engine& engine, const dnnl::primitive_attr& attr, const Desc& y,
                    const How& how, const std::vector<Desc>& parts) {
  return typename Primitive::primitive_desc(y, how, {parts.begin(), parts.end()}, engine, attr);
}

#define ULPBENCH_AND_DESTINATION(argument, y) (argument)

#endif

}  // namespace ulpbench::onednn
