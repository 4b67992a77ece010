#include "harness/import/descriptor.h"

#include <algorithm>

#include "reference/support/error.h"

namespace ulpbench::importing {
namespace {

constexpr std::string_view kDescriptorKeys[] = {"g",  "mb", "ic",  "oc",  "id",  "ih",    "iw",   "od", "oh",
                                                "ow", "kd", "kh",  "kw",  "sd",  "sh",    "sw",   "pd", "ph",
                                                "pw", "dd", "dh",  "dw",  "ls",  "alpha", "beta", "k",  "eps",
                                                "l",  "t",  "sic", "slc", "dhc", "dic"};

/// Of the number at the start of the text, which may have an exponent.
size_t number_length(std::string_view text) {
  size_t length = std::min(text.find_first_not_of("-.0123456789"), text.size());
  const std::string_view rest = text.substr(length);
  if (rest.size() > 1 && rest[0] == 'e' && rest[1] != 'p')
    length += std::min(rest.find_first_not_of("+-0123456789", 1), rest.size());
  return length;
}

}  // namespace

Descriptor::Descriptor(std::string_view text) {
  while (!text.empty()) {
    const std::string_view key = text.substr(0, text.find_first_of("-.0123456789"));
    require(std::ranges::count(kDescriptorKeys, key) > 0 && key.size() < text.size(),
            "\"{:.20}\" is no entry of a problem descriptor", text);
    text.remove_prefix(key.size());
    entries_[std::string(key)] = text.substr(0, number_length(text));
    text.remove_prefix(number_length(text));
    if (text.starts_with('_')) text.remove_prefix(1);
  }
}

Dim Descriptor::size(std::string_view key, std::optional<Dim> otherwise) const {
  require(has(key) || otherwise, "the descriptor lacks {}", key);
  const Dim value = has(key) ? to_integer(entries_.find(key)->second) : *otherwise;
  require(value <= INT32_MAX, "{}{} is past the limit of 2^31", key, value);
  return value;
}

float Descriptor::number(std::string_view key, float otherwise) const {
  return has(key) ? static_cast<float>(to_number(entries_.find(key)->second)) : otherwise;
}

/// The letter whose entries each spatial axis takes: a depth or a height alone stands for the axes after it
/// too.
std::string Descriptor::axis_letters() const {
  if (has("id")) return has("ih") || has("iw") ? "dhw" : "ddd";
  if (has("ih")) return has("iw") ? "hw" : "hh";
  return has("iw") ? "w" : "";
}

Dims Descriptor::spatial(char letter) const {
  Dims sizes;
  for (const char axis : axis_letters()) sizes.push_back(size(std::string{letter, axis}));
  return sizes;
}

Shape Descriptor::image() const {
  Shape shape = spatial('i');
  shape.insert(shape.begin(), {size("mb", 2), size("ic")});
  return shape;
}

WindowAxes Descriptor::window(bool transposed) const {
  WindowAxes axes;
  for (const char letter : axis_letters()) {
    const auto key = [&](char kind) { return std::string{kind, letter}; };
    WindowAxis axis{.input = size(key('i')),
                    .kernel = size(key('k')),
                    .stride = size(key('s'), 1),
                    .dilation = size(key('d'), 0) + 1};
    require(axis.stride > 0 && axis.kernel > 0 && axis.dilation > 0,
            "a stride or a kernel's size is not positive");
    const auto padding_for = [&](Dim output) {
      return transposed ? (axis.input - 1) * axis.stride + axis.extent() - output
                        : (output - 1) * axis.stride + axis.extent() - axis.input;
    };
    axis.pad_begin = size(key('p'), has(key('o')) ? padding_for(size(key('o'))) / 2 : 0);
    const Dim symmetric = transposed ? padding_for(2 * axis.pad_begin)
                                     : (axis.input + 2 * axis.pad_begin - axis.extent()) / axis.stride + 1;
    axis.output = size(key('o'), symmetric);
    // The trailing pad is not written down, and several may give this output.
    axis.pad_end = axis.output == symmetric && axis.input + 2 * axis.pad_begin >= axis.extent()
                       ? axis.pad_begin
                       : padding_for(axis.output) - axis.pad_begin;
    axes.push_back(axis);
  }
  return axes;
}

std::pair<std::string, std::string> split_off_name(std::string_view problem) {
  const size_t mark = problem.find('n');
  std::string sizes(problem.substr(0, mark));
  if (sizes.ends_with('_')) sizes.pop_back();
  std::string name(mark == std::string_view::npos ? "" : problem.substr(mark + 1));
  std::erase_if(name, [](char c) { return c == '"' || c == '\\'; });
  return {sizes, name};
}

bool looks_like_problem(std::string_view word) {
  const std::string sizes = split_off_name(word).first;
  if (sizes.find_first_not_of("0123456789x:") == std::string::npos)
    return sizes.find('x') != std::string::npos;
  return std::ranges::count(kDescriptorKeys, sizes.substr(0, sizes.find_first_of("0123456789"))) > 0 &&
         sizes.find("ic") != std::string::npos;
}

Shapes to_shapes(std::string_view text) {
  Shapes shapes;
  for (const std::string& part : split(text, ':')) {
    validate_shape(shapes.emplace_back(to_dims(part)));
  }
  return shapes;
}

}  // namespace ulpbench::importing
