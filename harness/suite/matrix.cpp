#include "harness/suite/matrix.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

namespace ulpbench {
namespace {

bool is_name_letter(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

std::string_view leading_name(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, is_name_letter) - text.begin());
}

/// A value as part of a name: 7, nhwc, 2x3. Empty for an object that has no "name".
std::string label_of(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_object()) return value.contains("name") ? label_of(value["name"]) : "";
  if (!value.is_array()) return json_text(value);
  if (value.empty()) return "none";
  std::vector<std::string> labels;
  for (const Json& item : value) {
    labels.push_back(label_of(item));
    if (labels.back().empty()) return "";
  }
  return fmt::format("{}", fmt::join(labels, "x"));
}

/// One combination of the matrix.
class Substitution {
 public:
  Substitution(const Json& matrix, Dim combination) {
    for (auto variable = matrix.rbegin(); variable != matrix.rend(); ++variable) {
      const Dim choices = std::ssize(*variable);
      const Json& value = (*variable)[combination % choices];
      const std::string label = label_of(value);
      variables_.insert(
          variables_.begin(),
          {variable.key(), &value, label.empty() ? std::to_string(combination % choices + 1) : label});
      combination /= choices;
    }
  }

  /// A reference that is a whole string becomes the value itself. `$v.key` is a member of an object; where
  /// the object lacks it, the result is absent, and the key or list item that held the reference is left out.
  std::optional<Json> apply(const Json& json) {
    if (json.is_string()) return apply_to_text(json.get_ref<const std::string&>());
    if (!json.is_structured()) return json;
    Json result = json.is_object() ? Json::object() : Json::array();
    for (auto member = json.begin(); member != json.end(); ++member) {
      std::optional<Json> value = apply(*member);
      if (!value) continue;
      json.is_object() ? void(result[member.key()] = std::move(*value)) : result.push_back(std::move(*value));
    }
    return result;
  }

  /// Names the variables that have not been substituted so far.
  [[nodiscard]] std::string suffix() const {
    std::string text;
    for (const Variable& each : variables_) {
      if (!each.used) text += fmt::format("{}{}={}", text.empty() ? '/' : ',', each.name, each.label);
    }
    return text;
  }

  void require_all_used() const {
    for (const Variable& each : variables_)
      require(each.used, "matrix.{0}: \"${0}\" stands nowhere", each.name);
  }

 private:
  struct Variable {
    std::string name;
    const Json* value;
    std::string label;
    bool used = false;
  };

  std::optional<Json> apply_to_text(std::string_view text) {
    std::string result;
    for (size_t at = 0; at < text.size();) {
      const std::string_view name = text[at] == '$' ? leading_name(text.substr(at + 1)) : "";
      const auto variable = std::ranges::find(variables_, name, &Variable::name);
      if (variable == variables_.end()) {
        result += text[at++];
        continue;
      }
      variable->used = true;
      const size_t start = std::exchange(at, at + 1 + name.size());
      const Json* value = variable->value;
      if (value->is_object() && text.substr(at).starts_with('.')) {
        const std::string key(leading_name(text.substr(at + 1)));
        at += 1 + key.size();
        value = value->contains(key) ? &(*value)[key] : nullptr;
      }
      if (start == 0 && at == text.size()) return value != nullptr ? std::optional(*value) : std::nullopt;
      if (value != nullptr) result += value == variable->value ? variable->label : label_of(*value);
    }
    return Json(result);
  }

  std::vector<Variable> variables_;
};

void merge_defaults(const Json& defaults, Json& body) {
  for (const auto& member : defaults.items()) {
    const Json& value = member.value();
    if (!body.contains(member.key())) {
      body[member.key()] = value;
      continue;
    }
    Json& own = body[member.key()];
    if (member.key() == "tags") {
      std::vector<std::string> tags = Node(value, "defaults.tags").texts();
      std::ranges::copy(Node(own, "tags").texts(), std::back_inserter(tags));
      own = tags;
    } else if (member.key() == "params" && own.is_object() && value.is_object()) {
      for (const auto& param : value.items()) own.emplace(param.key(), Json(param.value()));
    }
  }
}

/// Every "$v.key" in `text` must find its key in at least one value, or it is a misspelling; and every key
/// must be read, or it would be dropped silently.
void require_members_match(const std::string& name, const Json& values, std::string_view text) {
  std::set<std::string, std::less<>> read;
  const std::string reference = "$" + name + ".";
  for (size_t at = text.find(reference); at != std::string_view::npos; at = text.find(reference, at + 1)) {
    read.emplace(leading_name(text.substr(at + reference.size())));
  }
  if (read.empty() || !values.front().is_object()) return;

  for (const std::string& key : read) {
    require(std::ranges::any_of(values, [&](const Json& value) { return value.contains(key); }),
            "matrix.{}: no value has the key \"{}\"", name, key);
  }
  std::vector<std::string_view> allowed(read.begin(), read.end());
  allowed.emplace_back("name");
  for (const Node& value : Node(values, "matrix." + name).items()) value.allow_keys(allowed);
}

}  // namespace

CaseTemplate::CaseTemplate(const Node& entry, const std::optional<Node>& defaults)
    : body_(std::make_shared<Json>(entry.json())), matrix_(std::make_shared<Json>(Json::object())) {
  require(entry.is_object(), "a case must be an object");
  if (defaults) merge_defaults(defaults->json(), *body_);
  if (!body_->contains("matrix")) return;
  *matrix_ = std::move((*body_)["matrix"]);
  body_->erase("matrix");
  require(matrix_->is_object(), R"(matrix: expected an object such as {{"n": [7, 8, 9]}})");
  const std::string text = json_text(*body_);
  for (const auto& variable : matrix_->items()) {
    const Node values(variable.value(), "matrix." + variable.key());
    values.require(!variable.key().empty() && leading_name(variable.key()) == variable.key(),
                   "a variable's name is made of letters, digits and _");
    values.require(values.size() > 0, "needs at least one value");
    require_members_match(variable.key(), variable.value(), text);
  }
}

Dim CaseTemplate::count() const {
  Dim count = 1;
  for (const Json& values : *matrix_) count = std::min(kMaxCases + 1, count * std::ssize(values));
  return count;
}

double CaseTemplate::bytes_per_case() const {
  const std::string text = json_text(*body_);
  auto bytes = static_cast<double>(text.size());
  for (const auto& variable : matrix_->items()) {
    size_t longest = 0;
    for (const Json& value : variable.value()) longest = std::max(longest, json_text(value).size());
    const std::string reference = "$" + variable.key();
    for (size_t at = text.find(reference); at != std::string::npos; at = text.find(reference, at + 1)) {
      bytes += static_cast<double>(longest);
    }
  }
  return bytes;
}

void CaseTemplate::expand(const std::function<void(const Node&, const std::string&)>& take) const {
  if (matrix_->empty()) return take(Node(*body_), "");
  for (Dim combination = 0; combination < count(); ++combination) {
    Substitution substitution(*matrix_, combination);
    std::optional<Json> name;
    if (body_->contains("name")) name = substitution.apply(body_->at("name"));
    const std::string suffix = substitution.suffix();
    Json body = substitution.apply(*body_).value();
    if (name && body_->at("name").is_string()) body["name"] = label_of(*name);
    substitution.require_all_used();
    take(Node(body), suffix);
  }
}

}  // namespace ulpbench
