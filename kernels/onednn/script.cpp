#include "kernels/onednn/script.h"

#include <cxxabi.h>
#include <oneapi/dnnl/dnnl_debug.h>

#include <cmath>
#include <memory>

namespace ulpbench::onednn {
namespace {

constexpr std::string_view kDeclarations = R"code(using desc = dnnl::memory::desc;
using dims = dnnl::memory::dims;
using dt = dnnl::memory::data_type;
using tag = dnnl::memory::format_tag;

struct Argument {
  int number;
  desc md;
  unsigned char* data;
};

// An argument that the primitive wants in another layout (format_tag::any) is reordered on the way.
void run(const dnnl::primitive_desc_base& pd, const std::vector<Argument>& inputs,
         const std::vector<Argument>& outputs) {
  std::printf("implementation: %s\n", pd.impl_info_str());
  const dnnl::engine engine = pd.get_engine();
  dnnl::stream stream(engine);
  std::unordered_map<int, dnnl::memory> stated, bound;
  for (const auto* list : {&inputs, &outputs}) {
    for (const Argument& each : *list) {
      bound[each.number] = stated[each.number] = dnnl::memory(each.md, engine, each.data);
      const desc wanted = pd.query_md(dnnl::query::exec_arg_md, each.number);
      if (!wanted.is_zero() && wanted != each.md)
        bound[each.number] = dnnl::memory(wanted, engine, scratch(wanted.get_size()));
    }
  }
  const desc pad = pd.scratchpad_desc();
  if (pad.get_size() > 0) bound[DNNL_ARG_SCRATCHPAD] = dnnl::memory(pad, engine, scratch(pad.get_size()));
  // A forward pass leaves it for the backward one.
  static unsigned char* workspace;
  if (const desc space = pd.workspace_desc(); !space.is_zero()) {
    if (!stated.count(DNNL_ARG_DIFF_DST)) workspace = scratch(space.get_size());
    bound[DNNL_ARG_WORKSPACE] = dnnl::memory(space, engine, workspace);
  }
  const auto copy = [&](dnnl::memory& from, dnnl::memory& to) {
    if (from.get() != to.get()) dnnl::reorder(from, to).execute(stream, from, to);
  };
  for (const Argument& each : inputs) copy(stated[each.number], bound[each.number]);
  dnnl::primitive(pd.get()).execute(stream, bound);
  for (const Argument& each : outputs) copy(bound[each.number], stated[each.number]);
  stream.wait();
}
)code";

#define ULPBENCH_NAMED(macro) {macro, #macro}
constexpr std::pair<int, std::string_view> kArgumentNames[] = {ULPBENCH_NAMED(DNNL_ARG_SRC),
                                                               ULPBENCH_NAMED(DNNL_ARG_SRC_1),
                                                               ULPBENCH_NAMED(DNNL_ARG_SRC_2),
                                                               ULPBENCH_NAMED(DNNL_ARG_DST),
                                                               ULPBENCH_NAMED(DNNL_ARG_DST_1),
                                                               ULPBENCH_NAMED(DNNL_ARG_DST_2),
                                                               ULPBENCH_NAMED(DNNL_ARG_WEIGHTS),
                                                               ULPBENCH_NAMED(DNNL_ARG_WEIGHTS_1),
                                                               ULPBENCH_NAMED(DNNL_ARG_WEIGHTS_2),
                                                               ULPBENCH_NAMED(DNNL_ARG_WEIGHTS_3),
                                                               ULPBENCH_NAMED(DNNL_ARG_BIAS),
                                                               ULPBENCH_NAMED(DNNL_ARG_MEAN),
                                                               ULPBENCH_NAMED(DNNL_ARG_VARIANCE),
                                                               ULPBENCH_NAMED(DNNL_ARG_SCALE),
                                                               ULPBENCH_NAMED(DNNL_ARG_SHIFT),
                                                               ULPBENCH_NAMED(DNNL_ARG_DIFF_SRC),
                                                               ULPBENCH_NAMED(DNNL_ARG_DIFF_DST),
                                                               ULPBENCH_NAMED(DNNL_ARG_DIFF_WEIGHTS),
                                                               ULPBENCH_NAMED(DNNL_ARG_DIFF_BIAS),
                                                               ULPBENCH_NAMED(DNNL_ARG_DIFF_SCALE),
                                                               ULPBENCH_NAMED(DNNL_ARG_DIFF_SHIFT),
                                                               ULPBENCH_NAMED(DNNL_ARG_DIFF_SRC_1),
                                                               ULPBENCH_NAMED(DNNL_ARG_DIFF_SRC_2),
                                                               ULPBENCH_NAMED(DNNL_ARG_DIFF_DST_1),
                                                               ULPBENCH_NAMED(DNNL_ARG_DIFF_DST_2),
                                                               ULPBENCH_NAMED(DNNL_ARG_DIFF_WEIGHTS_1),
                                                               ULPBENCH_NAMED(DNNL_ARG_DIFF_WEIGHTS_2),
                                                               ULPBENCH_NAMED(DNNL_ARG_DIFF_WEIGHTS_3)};

}  // namespace

Script::Script(const Problem& problem) {
  for (const Tensor* tensor : problem.tensors_read())
    buffers_.emplace(tensor->data, Buffer{tensor->name + ".data"});
  for (const Operand& output : problem.outputs) buffers_.emplace(output.data, Buffer{output.name + ".data"});
}

std::string_view Script::declarations() { return kDeclarations; }

std::string Script::statements() const {
  std::map<std::string, std::string> by_name;
  for (const auto& [address, buffer] : buffers_) {
    if (!buffer.name.starts_with("scratch")) continue;
    std::string& text = by_name[buffer.name];
    text = fmt::format("  unsigned char* {} = scratch({});\n", buffer.name, buffer.scratch.size());
    // What no primitive writes, the binding has filled: a mask, or zeros.
    if (buffer.written) continue;
    const std::span bytes(reinterpret_cast<const uint8_t*>(address), buffer.scratch.size());
    text += fmt::format("  from_hex({}, \"{:02x}\");\n", buffer.name, fmt::join(bytes, ""));
  }
  std::string text = "  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);\n";
  for (const auto& [name, declaration] : by_name) text += declaration;
  return text + lines_;
}

std::string Script::declare(std::string_view type, std::string_view stem) {
  std::string name = fmt::format("{}_{}", stem, declared_[std::string(stem)]++);
  lines_ += fmt::format("  {} {};\n", type, name);
  return name;
}

void Script::add_scratch(std::span<const std::byte> bytes) {
  buffers_[bytes.data()] = {fmt::format("scratch_{}", declared_["scratch"]++), bytes};
}

void Script::add_run(const std::string& descriptor, const Arguments& inputs, const Arguments& outputs) {
  const std::string read = spell_arguments(inputs, false);
  const std::string written = spell_arguments(outputs, true);
  lines_ += fmt::format("  run({},\n      {},\n      {});\n", descriptor, read, written);
}

std::string Script::spell_arguments(const Arguments& arguments, bool are_written) {
  std::vector<std::string> entries;
  for (const auto& [number, memory] : arguments) {
    auto& [start, buffer] = *std::prev(buffers_.upper_bound(memory.data));
    buffer.written = buffer.written || are_written;
    entries.push_back(fmt::format("{{{}, {}, {}{}}}", argument(number).code, spell(memory.desc), buffer.name,
                                  memory.data == start ? "" : fmt::format(" + {}", memory.data - start)));
  }
  return fmt::format("{{{}}}", fmt::join(entries, ",\n       "));
}

Script::Verbatim Script::argument(int number) {
  const auto flagged = [&](const std::string& name, int flag) {
    return Verbatim{name + " | " + argument(number - flag).code};
  };
  if (const int position = number / DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE - 1; position >= 0) {
    return flagged(fmt::format("DNNL_ARG_ATTR_MULTIPLE_POST_OP({})", position),
                   DNNL_ARG_ATTR_MULTIPLE_POST_OP(position));
  }
  if ((number & DNNL_ARG_ATTR_ZERO_POINTS) != 0)
    return flagged("DNNL_ARG_ATTR_ZERO_POINTS", DNNL_ARG_ATTR_ZERO_POINTS);
#if ULPBENCH_DNNL_AT_LEAST(3, 0)
  if ((number & DNNL_ARG_ATTR_SCALES) != 0) return flagged("DNNL_ARG_ATTR_SCALES", DNNL_ARG_ATTR_SCALES);
#endif
  for (const auto& [known, name] : kArgumentNames) {
    if (known == number) return {std::string(name)};
  }
  return {fmt::format("(DNNL_ARG_MULTIPLE_SRC + {})", number - DNNL_ARG_MULTIPLE_SRC)};
}

std::string Script::name_of(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  return name.get();
}

std::string Script::spell(const Desc& desc) {
  if (desc.is_zero()) return "desc()";
  const std::string code =
      !desc.blocked_as.empty()
          ? desc.blocked_as
          : fmt::format("desc({}, {}, {})", spell(dims_of(desc)), spell(type_of(desc)),
                        is_any(desc) ? "tag::any" : "/* strides */ " + spell(strides_of(desc)));
  const auto [entry, is_new] = desc_names_.emplace(code, fmt::format("md_{}", desc_names_.size()));
  if (is_new) lines_ += fmt::format("  const desc {} = {};\n", entry->second, code);
  return entry->second;
}

std::string Script::spell(const std::vector<Desc>& descs) {
  std::vector<std::string> names;
  for (const Desc& desc : descs) names.push_back(spell(desc));
  return fmt::format("std::vector<desc>{{{}}}", fmt::join(names, ", "));
}

std::string Script::spell(float value) {
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value > 0 ? "INFINITY" : "-INFINITY";
  return fmt::format("{:#}f", value);
}

std::string Script::spell(const Dims& dims) { return fmt::format("dims{{{}}}", fmt::join(dims, ", ")); }

std::string Script::spell(const std::vector<float>& values) {
  std::vector<std::string> numbers;
  for (const float value : values) numbers.push_back(spell(value));
  return fmt::format("std::vector<float>{{{}}}", fmt::join(numbers, ", "));
}

std::string Script::spell(Type type) {
  return fmt::format("dt::{}", dnnl_dt2str(dnnl::memory::convert_to_c(type)));
}

std::string Script::spell(dnnl::algorithm algorithm) {
  return fmt::format("dnnl::algorithm::{}", dnnl_alg_kind2str(dnnl::convert_to_c(algorithm)));
}

std::string Script::spell(dnnl::prop_kind kind) {
  return fmt::format("dnnl::prop_kind::{}", dnnl_prop_kind2str(dnnl::convert_to_c(kind)));
}

std::string Script::spell(dnnl::fpmath_mode mode) {
  // 2.x puts "fpmath_mode_" in front.
  const std::string_view name = dnnl_fpmath_mode2str(dnnl::convert_to_c(mode));
  return fmt::format("dnnl::fpmath_mode::{}", name.substr(name.rfind('_') + 1));
}

std::string Script::spell(dnnl::rnn_direction direction) {
  return fmt::format("dnnl::rnn_direction::{}", dnnl_rnn_direction2str(dnnl::convert_to_c(direction)));
}

std::string Script::spell(dnnl::normalization_flags flags) {
  using Flags = dnnl::normalization_flags;
  std::vector<std::string> names;
  for (const auto& [flag, name] : {std::pair{Flags::use_global_stats, "use_global_stats"},
                                   {Flags::use_scale, "use_scale"},
                                   {Flags::use_shift, "use_shift"},
                                   {Flags::fuse_norm_relu, "fuse_norm_relu"},
                                   {kRmsNormFlag.value_or(Flags::none), "rms_norm"}}) {
    if ((flags & flag) != Flags::none) names.push_back(fmt::format("dnnl::normalization_flags::{}", name));
  }
  return fmt::format("{}", fmt::join(names, " | "));
}

}  // namespace ulpbench::onednn
