#include "harness/import/primitive.h"

#include <algorithm>
#include <charconv>
#include <span>

#include "reference/support/error.h"

namespace ulpbench::importing {
namespace {

template <class Number>
Number parsed(std::string_view text, std::string_view what) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  require(error == std::errc() && end == text.data() + text.size(), "\"{:.40}\" is not {}", text, what);
  return value;
}

Parameter read_parameter(std::span<const std::string> parts) {
  Parameter parameter{.mask = parts[0]};
  const auto is_dynamic = [](const std::string& part) { return is_among(part, "mx dynamic_fp dynamic_mx"); };
  require(std::ranges::none_of(parts, is_dynamic), "scales that the primitive computes are not supported");
  for (std::string part : parts.subspan(1)) {
    // A star marks a value that is given at run time.
    if (part.ends_with('*')) part.pop_back();
    if (part.empty() || part == "host_scalar") continue;
    if (std::isalpha(static_cast<unsigned char>(part[0])) != 0) {
      require(parameter.dtype.empty(), "quantization of the kind {:.40} is not supported", part);
      parameter.dtype = part;
    } else if (part.find('x') != std::string::npos) {
      parameter.groups = to_dims(part);
    } else {
      parameter.value = to_number(part);
    }
  }
  return parameter;
}

}  // namespace

std::string Primitive::setting(std::string_view name, std::string_view otherwise) const {
  const auto found = settings.find(name);
  return lower_case(found != settings.end() ? found->second : otherwise);
}

double Primitive::number(std::string_view name, double otherwise) const {
  return settings.contains(name) ? to_number(setting(name)) : otherwise;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t begin = 0; begin <= text.size(); begin += parts.back().size() + 1) {
    parts.emplace_back(text.substr(begin, text.find(separator, begin) - begin));
  }
  return parts;
}

std::vector<std::string> split_terms(std::string_view text) {
  std::vector<std::string> terms;
  for (const std::string& part : split(text, '+')) {
    const bool goes_on =
        !terms.empty() && !part.empty() && std::isdigit(static_cast<unsigned char>(part[0])) != 0;
    goes_on ? terms.back() += "+" + part : terms.emplace_back(part);
  }
  return terms;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

bool is_among(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words, ' '), word) > 0;
}

Dim to_integer(std::string_view text) {
  const Dim value = parsed<Dim>(text, "a whole number");
  require(value >= INT32_MIN && value <= kMaxElements, "{} is past the limit of 2^40", value);
  return value;
}

double to_number(std::string_view text) { return parsed<double>(text, "a number"); }

Dims to_dims(std::string_view text) {
  Dims dims;
  for (const std::string& part : split(text, 'x')) dims.push_back(to_integer(part));
  require(rank(dims) <= kMaxRank, "{} axes are past the limit of {}", dims.size(), kMaxRank);
  return dims;
}

void read_parameters(std::string_view text, std::map<std::string, Parameter, std::less<>>& parameters) {
  if (text.empty()) return;
  for (const std::string& entry : split_terms(lower_case(text))) {
    const std::vector<std::string> parts = split(entry, ':');
    require(parts.size() >= 2, "\"{:.40}\" is no scale or zero point", entry);
    parameters[parts[0] == "src0" ? "src" : parts[0]] = read_parameter(std::span(parts).subspan(1));
  }
}

}  // namespace ulpbench::importing
