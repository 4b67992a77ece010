#include "harness/import/benchdnn_options.h"

#include <algorithm>

#include "harness/import/descriptor.h"
#include "harness/import/translate.h"
#include "reference/support/error.h"

namespace ulpbench::importing {
namespace {

/// Reads options by name, and knows which have not been read.
class OptionReader {
 public:
  explicit OptionReader(Options options) : unread_(std::move(options)) {}

  std::string take(std::string_view name, std::string_view otherwise = "") {
    const auto found = unread_.find(name);
    std::string value = found == unread_.end() ? "" : unread_.extract(found).mapped();
    return value.empty() ? std::string(otherwise) : value;
  }

  /// A list with colons, in which one entry stands for all `count`.
  std::vector<std::string> take_list(std::string_view name, std::string_view otherwise, size_t count) {
    std::vector<std::string> list = split(take(name, otherwise), ':');
    require(list.size() == 1 || list.size() >= count, "--{} needs 1 or {} entries", name, count);
    list.resize(std::max(list.size(), count), list.back());
    return list;
  }

  void require_all_read() const {
    for (const auto& [name, value] : unread_)
      require(value.empty(), "the option --{:.40} is not supported", name);
  }

 private:
  Options unread_;
};

/// The older way to give types, as in u8s8f32, or f32 for all three.
std::string types_of_configuration(std::string_view text) {
  std::string types;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool starts_type = i > 0 && std::isdigit(static_cast<unsigned char>(text[i - 1])) != 0 &&
                             std::isalpha(static_cast<unsigned char>(text[i])) != 0;
    types += (starts_type ? ":" : "") + std::string(1, text[i]);
  }
  return types;
}

Propagation propagation_for(const std::string& direction, const Primitive& primitive) {
  if (direction.starts_with("fwd")) return Propagation::forward;
  require(is_among(direction, "bwdd bwdw bwdwb bwddw bwd"), "the direction {:.20} is not supported",
          direction);
  // These two have one backward primitive, and only a product has one for its weights alone.
  if (is_among(primitive.kind, "prelu rnn")) return Propagation::backward;
  if (direction == "bwdd") return Propagation::backward_data;
  return primitive.has_weights() && direction.starts_with("bwdw") ? Propagation::backward_weights
                                                                  : Propagation::backward;
}

void read_weighted(OptionReader& options, const std::string& direction, Primitive& primitive) {
  const std::vector<std::string> types =
      options.take_list("dt", types_of_configuration(options.take("cfg", "f32")), 3);
  primitive.sources = {{types[0], options.take("stag", "any")}};
  primitive.weights = {types[1], options.take("wtag", "any")};
  primitive.destination = {types[2], options.take("dtag", "any")};
  std::string bias = options.take("bia-dt", options.take("bia_dt", "undef"));
  if (is_among(direction, "fwdb bwdwb") && primitive.kind != "matmul") bias = "f32";
  if (bias != "undef" && primitive.propagation != Propagation::backward_data) primitive.bias = Memory{bias};
}

void read_unweighted(OptionReader& options, Primitive& primitive) {
  const std::string& kind = primitive.kind;
  if (is_among(kind, "pool eltwise bnorm lrn lnorm gnorm rnn shuffle")) {
    std::string configuration = types_of_configuration(options.take("cfg", "f32"));
    if (kind == "rnn") {
      // Its second type is the bias's.
      require(is_among(configuration, "f32 bf16 f16 bf16:f32 f16:f32"), "int8 cells are not supported");
      configuration = split(configuration, ':')[0];
    }
    const std::vector<std::string> types = options.take_list("dt", configuration, 2);
    const std::vector<std::string> tags = options.take_list("tag", "abx", 2);
    primitive.sources = {{types.front(), tags[0]}};
    primitive.weights = {types.front()};
    primitive.destination = {types.back(), tags.back()};
    if (kind == "rnn") primitive.weights.tag = tags.size() > 2 ? tags[1] : "any";
    return;
  }
  const bool has_two = is_among(kind, "binary prelu sum");
  const std::vector<std::string> types = options.take_list("sdt", "f32", has_two ? 2 : 1);
  const std::string source_tags = kind == "resampling"
                                      ? options.take("tag", "abx")
                                      : options.take("stag", has_two && kind != "sum" ? "abx:any" : "abx");
  const std::vector<std::string> tags = split(source_tags, ':');
  for (size_t i = 0; i < std::max(types.size(), tags.size()); ++i) {
    primitive.sources.push_back({types[std::min(i, types.size() - 1)], tags[std::min(i, tags.size() - 1)]});
  }
  // oneDNN lays out a second operand of any layout like the first.
  if (has_two && primitive.sources[1].tag == "any") primitive.sources[1].tag = primitive.sources[0].tag;
  std::string tag = is_among(kind, "concat sum") ? "undef" : "any";
  if (kind == "reorder" || kind == "resampling") tag = kind == "reorder" ? "abx" : tags[0];
  primitive.destination = {options.take("ddt", kind == "prelu" ? types[0] : "f32"),
                           options.take("dtag", tag)};
  // oneDNN then gets no description of the output, and gives it the first source's type.
  if (primitive.destination.tag == "undef") primitive.destination = {types[0], "any"};
}

void read_attention(OptionReader& options, Primitive& primitive) {
  const std::vector<std::string> types = options.take_list("dt", "f32", 4);
  for (const char* tag : {"qtag", "ktag", "vtag"})
    primitive.sources.push_back({types[primitive.sources.size()], options.take(tag, "abx")});
  primitive.sources.push_back({options.take("mdt", "f32")});
  primitive.destination = {types[3], options.take("dtag", "abx")};
  primitive.settings["mask"] = options.take("mask", "none");
  options.take("scale");  // Each way of giving it means the same number.
}

void read_strides(OptionReader& options, bool has_weights, Primitive& primitive) {
  const std::vector<std::string> lists = split(options.take("strides"), ':');
  std::vector<Memory*> memories;
  for (Memory& source : primitive.sources) memories.push_back(&source);
  if (has_weights) memories.push_back(&primitive.weights);
  memories.push_back(&primitive.destination);
  require(lists.size() <= memories.size(), "--strides has too many entries");
  for (size_t i = 0; i < lists.size(); ++i) {
    if (!lists[i].empty()) memories[i]->strides = to_dims(lists[i]);
  }
}

/// --mb replaces the first size.
void override_batch(const std::string& batch, std::string& sizes) {
  if (to_integer(batch) == 0) return;
  if (std::isdigit(static_cast<unsigned char>(sizes[0])) != 0) {
    sizes.replace(0, sizes.find('x'), batch);
  } else if (const size_t at = sizes.find("mb"); at != std::string::npos) {
    sizes.replace(at + 2, sizes.find_first_not_of("0123456789", at + 2) - at - 2, batch);
  } else {
    sizes.insert(0, "mb" + batch);
  }
}

}  // namespace

bool is_driver(std::string_view name) {
  return is_among(name,
                  "binary bnorm brgemm concat conv deconv eltwise gnorm graph ip lnorm lrn matmul pool prelu "
                  "reduction reorder "
                  "resampling rnn sdpa self shuffle softmax sum zeropad");
}

bool is_about_running(std::string_view option) {
  return is_among(option,
                  "allow-enum-tags-only attr-deterministic attr-scratchpad canonical check-ref-impl "
                  "cold-cache cpu-isa-hints ctx-exe ctx-init "
                  "execution-mode fast-ref fast-ref-gpu fix-times-per-prb global-impl "
                  "global-skip-impl impl max-ms-per-prb mem-check "
                  "memory-kind mode mode-modifier num-streams perf-template repeats-per-prb skip-impl start "
                  "stat_tag stream-kind "
                  "summary trivial-strides verbose");
}

Primitive primitive_for(const std::string& driver, const Options& stated, const std::string& sizes) {
  Primitive primitive{.kind = driver, .descriptor = sizes};
  within(driver, [&] {
    require(has_translation(driver), "this driver is not supported");
    require(!sizes.empty(), "a problem has no sizes");
    OptionReader options(stated);
    const std::string direction = folded(options.take("dir", options.take("prop", "FWD_B")));
    primitive.propagation = propagation_for(direction, primitive);
    const bool has_weights = primitive.has_weights();
    if (driver == "sdpa") {
      read_attention(options, primitive);
    } else {
      has_weights ? read_weighted(options, direction, primitive) : read_unweighted(options, primitive);
    }
    read_strides(options, has_weights, primitive);
    override_batch(options.take("mb", "0"), primitive.descriptor);

    if (driver.ends_with("norm")) primitive.settings["eps"] = "0.0625";
    if (driver == "lrn") primitive.settings["lrn_alpha"] = "0.0001220703125";
    for (const char* name :
         {"alg", "alpha", "beta", "axis", "flags", "p", "eps", "bia_mask", "ss_dt", "direction",
          "with-peephole", "with-projection", "group", "scales", "activation"}) {
      if (std::string value = options.take(name); !value.empty()) primitive.settings[name] = std::move(value);
    }
    if (driver == "rnn") {
      options.take("scaling");  // Only int8 cells use it.
      primitive.settings["rnn_alpha"] = "0.9";
      // Of two entries in a descriptor, the later counts.
      for (const char* name : {"l", "t"}) {
        if (const std::string size = options.take(name, "0"); size != "0")
          primitive.descriptor += name + size;
      }
    }
    read_parameters(options.take("attr-scales"), primitive.scales);
    read_parameters(options.take("attr-zero-points"), primitive.zero_points);
    if (const std::string scale = options.take("attr-oscale"); !scale.empty())
      read_parameters((has_weights ? "wei:" : "src:") + scale, primitive.scales);
    primitive.post_ops = options.take("attr-post-ops");
    primitive.math = split(options.take("attr-fpmath", "strict"), ':')[0];
    primitive.in_place = is_among(options.take("inplace", "false"), "true 1");
    for (const char* name : {"runtime-dim-mask", "runtime_dim_mask", "runtime_dims_masks"}) {
      if (options.take(name).find_first_not_of("0:") != std::string::npos)
        primitive.changes.emplace_back("run-time sizes become fixed ones");
    }
    primitive.accumulation = lower_case(options.take("attr-acc-mode", "strict"));
    if (!options.take("attr-precomputed-reductions").empty()) primitive.changes.emplace_back(kOwnReductions);
    for (const auto& [name, usual] : {std::pair{"cross-engine", "none"}, {"skip-nonlinear", "false"}}) {
      require(options.take(name, usual) == usual, "the option --{} is supported only as {}", name, usual);
    }
    options.require_all_read();
  });
  return primitive;
}

}  // namespace ulpbench::importing
