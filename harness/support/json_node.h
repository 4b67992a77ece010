// Reads JSON with errors that name the field. It also keeps the slow JSON header out of its callers.
#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "reference/support/error.h"
#include "reference/tensor/shape.h"

namespace ulpbench {

using Json = nlohmann::ordered_json;

constexpr int kMaxNesting = 32;

/// A value inside a document, which must outlive it. Every accessor throws InvalidInput on a wrong type.
class Node {
 public:
  explicit Node(const Json& value, std::string path = "") : value_(&value), path_(std::move(path)) {}

  [[nodiscard]] const Json& json() const { return *value_; }
  [[nodiscard]] bool is_null() const;
  [[nodiscard]] bool is_text() const;
  [[nodiscard]] bool is_list() const;
  [[nodiscard]] bool is_object() const;

  void allow_keys(const std::vector<std::string_view>& allowed) const;
  [[nodiscard]] std::optional<Node> find(std::string_view key) const;
  [[nodiscard]] Node at(std::string_view key) const;
  [[nodiscard]] std::vector<std::string> keys() const;
  [[nodiscard]] size_t size() const;
  [[nodiscard]] Node item(size_t index) const;
  [[nodiscard]] std::vector<Node> items() const;

  [[nodiscard]] std::string text() const;
  /// A number, or a string that holds one: "nan", "-inf", "0x1.8p3".
  [[nodiscard]] double number() const;
  /// 3.0 counts as 3.
  [[nodiscard]] Dim integer() const;
  /// true or false, or as ONNX writes them, 1 or 0.
  [[nodiscard]] bool flag() const;
  /// The index of this string among `names`, whatever its case.
  [[nodiscard]] size_t choice(std::string_view what, const std::vector<std::string_view>& names) const;
  [[nodiscard]] Dims integers() const;
  /// A list of strings, or just one.
  [[nodiscard]] std::vector<std::string> texts() const;

  /// Runs `action`, and blames this field for any InvalidInput.
  template <class Action>
  decltype(auto) blame(const Action& action) const {
    return within(path_, action);
  }

  template <class... Args>
  void require(bool holds, fmt::format_string<Args...> format, Args&&... args) const {
    if (!holds) blame([&] { reject(format, std::forward<Args>(args)...); });
  }

 private:
  void require_type(bool holds, std::string_view expected) const;

  const Json* value_;
  std::string path_;
};

class Document {
 public:
  /// Allows comments. Throws InvalidInput on malformed text, a repeated key, or nesting past kMaxNesting.
  explicit Document(std::string_view text);
  static Document from_file(const std::filesystem::path& file);

  [[nodiscard]] Node root() const { return Node(*root_); }

 private:
  std::shared_ptr<const Json> root_;
};

/// Throws InvalidInput unless the document's "version", if it has one, is one that this release reads.
void require_known_version(const Node& root);

/// JSON has no NaN or infinity, so those become strings.
Json json_number(double value);
/// For a measurement, whose further digits are noise and would double the file's size.
Json json_figure(double value);

/// Bytes that are not UTF-8, as a file name may hold, are replaced.
std::string json_text(const Json& value, int indent = -1);
std::string json_string(std::string_view text);
std::string valid_utf8(std::string_view text);

}  // namespace ulpbench
