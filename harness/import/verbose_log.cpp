#include "harness/import/verbose_log.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>

#include "harness/import/benchdnn_batch.h"
#include "harness/import/pasted.h"
#include "reference/support/error.h"

namespace ulpbench::importing {
namespace {

/// onednn_verbose, and the older dnnl_verbose and mkldnn_verbose.
size_t find_prefix(std::string_view text) {
  for (size_t at = text.find("_verbose,"); at != std::string_view::npos;
       at = text.find("_verbose,", at + 1)) {
    const auto is_before = [&](const char* library) { return text.substr(0, at).ends_with(library); };
    if (is_before("onednn") || is_before("dnnl") || is_before("mkldnn")) return at;
  }
  return std::string_view::npos;
}

/// The fields after "exec".
enum LogField : uint8_t {
  kEngine,
  kKind,
  kImplementation,
  kPropagation,
  kMemories,
  kAttributes,
  kAuxiliary,
  kProblem,
  kLogFields
};

constexpr std::pair<std::string_view, std::string_view> kDriverOfKind[] = {
    {"convolution", "conv"},
    {"deconvolution", "deconv"},
    {"inner_product", "ip"},
    {"pooling", "pool"},
    {"pooling_v2", "pool"},
    {"softmax_v2", "softmax"},
    {"logsoftmax", "softmax"},
    {"layer_normalization", "lnorm"},
    {"layer_normalization_v2", "lnorm"},
    {"batch_normalization", "bnorm"},
    {"group_normalization", "gnorm"}};

Propagation propagation_of(std::string_view name) {
  if (!name.starts_with("backward")) return Propagation::forward;
  if (name == "backward_data") return Propagation::backward_data;
  if (name == "backward_weights") return Propagation::backward_weights;
  require(name == "backward", "the propagation {:.30} is not supported", name);
  return Propagation::backward;
}

/// Where a log names no gradient, as for a convolution, it describes the gradient under its tensor's name.
void place_gradient(std::string_view role, const Memory& memory, Primitive& primitive) {
  if (role == "diff" || role == "diff_dst") primitive.output_gradient = memory;
  if (role == "diff" || role == "diff_src") primitive.input_gradients[0] = memory;
  if (role == "diff_wei" || role == "diff_scale") primitive.input_gradients[1] = memory;
  if (role == "diff_shift") primitive.input_gradients[2] = memory;
}

/// src:f32:a:blocked:acdb:STRIDES:f0 since 3.6; before it src_f32:a:blocked:acdb:STRIDES:f0, and in 2.x
/// without the strides.
void read_memory(const std::string& text, Primitive& primitive) {
  std::vector<std::string> parts = split(text, ':');
  const bool has_own_type_field =
      parts.size() > 2 && !parts[1].empty() && parts[1].find_first_not_of("apo0") != std::string::npos;
  if (!has_own_type_field) {
    const size_t last = parts[0].rfind('_');
    const size_t cut =
        parts[0].find("_f8_") != std::string::npos || parts[0].find("_f4_") != std::string::npos
            ? parts[0].rfind('_', last - 1)
            : last;
    require(cut != std::string::npos, "a memory descriptor is malformed");
    parts.insert(parts.begin() + 1, parts[0].substr(cut + 1));
    parts[0].resize(cut);
  }
  require(parts.size() >= 5, "a memory descriptor is malformed");
  const std::string& role = parts[0];
  if (parts[1] == "undef") return;
  Memory memory{parts[1], parts[4]};
  bool is_packed = parts[3] != "blocked";
  for (const std::string& extra : std::span(parts).subspan(5)) {
    const size_t mask = extra.find("_mask");
    if (mask != std::string::npos)
      primitive.settings["bia_mask"] = extra.substr(mask + std::string_view("_mask").size());
    if (!extra.empty() && std::isdigit(static_cast<unsigned char>(extra[0])) != 0)
      memory.strides = to_dims(extra);
    is_packed = is_packed || (extra.starts_with('f') && extra.substr(0, mask) != "f0");
  }
  require(parts[3] != "sparse" && memory.tag != "*", "sparse tensors and run-time strides are not supported");
  if (is_packed) {
    require(role.starts_with("wei"), "it packs weights into a private format of oneDNN, or out of one");
    primitive.changes.emplace_back("weights in a private format of oneDNN get the layout any");
    memory = {memory.dtype, "any"};
  }
  if (role == "src" || role == "data" || role == "src_layer") primitive.sources.push_back(memory);
  if (role == "dst" || role == "data") primitive.destination = memory;
  if (role == "dst_layer") primitive.destination = memory;
  if (role == "wei" && primitive.kind == "prelu") primitive.sources.push_back(memory);
  if (role == "wei" || role == "wei_layer") primitive.weights = memory;
  if (role == "bia") primitive.bias = memory;
  if (role == "scale" || role == "shift") primitive.settings["ss_dt"] = memory.dtype;
  if (role == "wei_peephole") primitive.settings["with-peephole"] = "true";
  if (role == "wei_proj") primitive.settings["with-projection"] = "true";
  place_gradient(role, memory, primitive);
}

void read_attribute(const std::string& text, Primitive& primitive) {
  const size_t colon = std::min(text.find(':'), text.size());
  const std::string name = text.substr(0, colon);
  const std::string value = text.substr(std::min(colon + 1, text.size()));
  require(text.find(';') == std::string::npos || text == "scratchpad_mode:user;",
          "its attributes are in the form of oneDNN 1.x or an early 2.x, which is not read; log it with 2.6 "
          "or later");
  if (name == "attr-scales") {
    read_parameters(value, primitive.scales);
  } else if (name == "attr-zero-points") {
    read_parameters(value, primitive.zero_points);
  } else if (name == "attr-oscale") {
    // The one scale of 2.x. Along the output's channels it is the weights' scale.
    const bool has_weights = primitive.has_weights();
    read_parameters((has_weights ? "wei:" : "src:") + value, primitive.scales);
    if (has_weights && !value.starts_with('0')) primitive.scales["wei"].mask = "per_oc";
  } else if (name == "attr-post-ops") {
    primitive.post_ops = value;
  } else if (name == "attr-fpmath" || name == "attr-fpmath_mode") {
    primitive.math = split(value, ':')[0];
  } else if (name == "attr-acc" || name == "attr-acc-mode") {
    primitive.accumulation = value;
  } else if (name == "attr-precomputed-reductions") {
    primitive.changes.emplace_back(kOwnReductions);
  } else {
    require(name == "attr-scratchpad" || name == "scratchpad_mode" || name == "attr-deterministic",
            "the attribute {:.40} is not supported", name);
  }
}

std::vector<std::string> words_of(const std::string& text) {
  std::vector<std::string> words = split(text, ' ');
  std::erase(words, "");
  return words;
}

Primitive read_execution(std::string_view entry) {
  const std::vector<std::string> fields = split(entry, ',');
  require(fields.size() == kLogFields, "the line is cut short, or mixed with another");
  Primitive primitive{.kind = fields[kKind].substr(0, 40), .descriptor = fields[kProblem]};
  for (const auto& [kind, driver] : kDriverOfKind) {
    if (kind == fields[kKind]) primitive.kind = driver;
  }
  within(primitive.kind, [&] {
    primitive.propagation = propagation_of(fields[kPropagation]);
    require(primitive.descriptor.find('*') == std::string::npos, "its sizes are given only at run time");
    for (const std::string& memory : words_of(fields[kMemories])) read_memory(memory, primitive);
    for (const std::string& attribute : words_of(fields[kAttributes])) read_attribute(attribute, primitive);
    for (const std::string& setting : words_of(fields[kAuxiliary])) {
      const size_t colon = setting.find(':');
      if (colon != std::string::npos)
        primitive.settings[setting.substr(0, colon)] = setting.substr(colon + 1);
    }
  });
  if (fields[kEngine].starts_with("gpu")) primitive.changes.emplace_back(kRanOnGpu);
  if (primitive.kind == "sum") primitive.changes.emplace_back("the log lacks a sum's scales, so they are 1");
  if (fields[kKind] == "logsoftmax") primitive.settings["alg"] = "logsoftmax";
  if (primitive.kind.ends_with("norm") || primitive.kind == "lrn") {
    primitive.changes.emplace_back(
        "the log has no epsilon, nor lrn's alpha and bias, so they take their defaults");
  }
  if (!primitive.scales.empty() || !primitive.zero_points.empty()) {
    primitive.changes.emplace_back(
        "scales and zero points whose values the log lacks get ones that keep the output in range");
  }
  return primitive;
}

/// Whether sizes stand where the time should. The time itself may have a decimal comma.
bool has_extra_fields(std::string_view time) {
  const std::string_view numbers = time.substr(0, time.find_first_not_of("0123456789x:,"));
  return std::ranges::count(numbers, ',') > (numbers.find('x') == std::string_view::npos ? 1 : 0);
}

double milliseconds_in(std::string_view time) {
  std::string number(time.substr(0, 32));
  std::ranges::replace(number, ',', '.');
  double value = 0;
  std::from_chars(number.data(), number.data() + number.size(), value);
  return std::isfinite(value) && value > 0 ? value : 0;
}

}  // namespace

bool holds_execution(std::string_view text) {
  const std::string plain = without_colours(text);
  return plain.find(",exec,", find_prefix(plain)) != std::string::npos;
}

std::string read_verbose_log(Lines& lines, Collection& collection) {
  /// Room for the format's version, a timestamp and the component.
  constexpr size_t kLongestLead = 64;
  constexpr size_t kLongestEntry = 1 << 16;
  std::string key;
  std::string problems;
  lines.for_each([&](std::string_view printed, size_t number) {
    const std::string plain = without_colours(printed);
    std::string_view line = plain;
    if (line.find("__REPRO:") != std::string_view::npos) {
      problems.append(line).append("\n");
      require(std::ssize(problems) <= kLongestBatch, "benchdnn's lines are past the limit of 64 MiB");
    }
    // Two threads may print on one line.
    for (size_t at = find_prefix(line); at != std::string_view::npos; at = find_prefix(line)) {
      const bool is_mkldnn = line.substr(0, at).ends_with("mkldnn");
      line.remove_prefix(at + 1);
      const std::string_view entry = line.substr(0, std::min(find_prefix(line), kLongestEntry));
      const std::string_view lead = entry.substr(0, std::min(entry.find(",exec,"), kLongestLead));
      if (!entry.substr(lead.size()).starts_with(",exec,")) continue;
      // Up to the time, which differs from call to call.
      const std::string_view fields = entry.substr(lead.size() + std::string_view(",exec,").size());
      size_t end = std::string_view::npos;
      for (int count = 0; count < kLogFields && (end = fields.find(',', end + 1)) != std::string_view::npos;
           ++count) {
      }
      const bool is_primitive = !lead.ends_with(",graph") && !lead.ends_with(",ukernel");
      key = is_primitive && end != std::string_view::npos ? fields.substr(0, end)
                                                          : (is_primitive ? "" : "graph");
      const bool is_shifted = is_primitive && !key.empty() && has_extra_fields(fields.substr(end + 1));
      if (is_shifted) key = "shifted";
      if (is_mkldnn) key = "mkldnn";
      const auto read = [&] {
        require(!is_mkldnn,
                "the line is from MKL-DNN, which is oneDNN 1.0 or older; log it with 2.6 or later");
        require(!is_shifted, "its parameters have decimal commas; run the workload with LC_ALL=C");
        require(is_primitive, "partitions of the graph API and microkernels are not supported");
        return read_execution(key);
      };
      const std::string_view time =
          is_primitive && !is_mkldnn && !is_shifted
              ? fields.substr(end == std::string_view::npos ? fields.size() : end + 1)
              : entry.substr(entry.rfind(',') + 1);
      collection.add({.line = key, .milliseconds = milliseconds_in(time)}, read,
                     [&] { return fmt::format("line {}", number); });
    }
  });
  return problems;
}

}  // namespace ulpbench::importing
