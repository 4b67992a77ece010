// A primitive descriptor that has not been created yet, since creating it may be what crashes.
#pragma once

#include <functional>
#include <typeinfo>

#include "kernels/onednn/script.h"

namespace ulpbench::onednn {

struct Description {
  std::function<dnnl::primitive_desc_base(const dnnl::engine&)> create;
  std::function<std::string(Script&)> spell;
};

/// A backward primitive takes the descriptor of its forward one as a hint, and in that one's own type.
template <class Primitive>
struct DescriptionOf {
  std::function<typename Primitive::primitive_desc(const dnnl::engine&)> create;
  std::function<std::string(Script&)> spell;

  operator Description() const { return {create, spell}; }
};

struct Attr {
  dnnl::primitive_attr attr;
  std::string name = "dnnl::primitive_attr()";  ///< In the script.
};

template <class Primitive, class... Args>
DescriptionOf<Primitive> describe(const Attr& attr, const Args&... args) {
  return {
      [=](const dnnl::engine& engine) { return create_descriptor<Primitive>(engine, attr.attr, args...); },
      [=](Script& script) {
        return fmt::format(kDescriptorCall<Primitive>, Script::name_of(typeid(Primitive)),
                           script.spell_all(args...), attr.name);
      }};
}

template <class Primitive, class Forward, class... Args>
Description describe_backward(const DescriptionOf<Forward>& forward, const Attr& attr, const Args&... args) {
  return {[=](const dnnl::engine& engine) {
            return create_backward<Primitive>(engine, attr.attr, forward.create(engine), args...);
          },
          [=](Script& script) {
            const std::string hint = forward.spell(script);
            return fmt::format(kBackwardCall<Primitive>, Script::name_of(typeid(Primitive)),
                               script.spell_all(args...), attr.name, hint);
          }};
}

/// A concat along an axis, or a sum with scales.
template <class Primitive, class How>
Description describe_joining(const Attr& attr, const Desc& y, const How& how,
                             const std::vector<Desc>& parts) {
  return {
      [=](const dnnl::engine& engine) { return create_joining<Primitive>(engine, attr.attr, y, how, parts); },
      [=](Script& script) {
        return fmt::format(kJoiningCall, Script::name_of(typeid(Primitive)), script.spell_all(y, how, parts),
                           attr.name);
      }};
}

inline Description describe_reorder(const Attr& attr, const Desc& from, const Desc& to) {
  return {[=](const dnnl::engine& engine) {
            return dnnl::reorder::primitive_desc(engine, from, engine, to, attr.attr);
          },
          [=](Script& script) {
            const Script::Verbatim engine{"engine"};
            return fmt::format("dnnl::reorder::primitive_desc({}, {})",
                               script.spell_all(engine, from, engine, to), attr.name);
          }};
}

}  // namespace ulpbench::onednn
