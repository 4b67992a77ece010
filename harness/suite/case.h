#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <utility>

#include "harness/suite/fill.h"
#include "harness/suite/origin.h"
#include "reference/judge/judge.h"

namespace ulpbench {

struct KnownIssue;

constexpr std::string_view kGraphLayer = "graph";

/// For a node's input that its graph gives it.
struct Fed {
  bool random = false;
};

/// Where a tensor's values come from: a generator, the case itself, a .npy file, or a graph.
using Source = std::variant<Fill, Values, std::filesystem::path, Fed>;
/// By tensor name. An output has one only if it is recorded.
using Sources = std::map<std::string, Source, std::less<>>;

/// A node is called GRAPH/NODE.
using LayersByCase = std::map<std::string, std::string_view>;

/// Says that a graph is only part of the model that it was imported from.
struct Cut {
  Dim kept = 0;
  Dim total = 0;  ///< The model's nodes.

  [[nodiscard]] std::string text() const;
};

inline bool is_cut_shorter(const std::optional<Cut>& before, const std::optional<Cut>& now) {
  return now && (!before || now->total - now->kept > before->total - before->kept);
}

/// A graph, which may be a single layer, with its data and the way that it is judged.
struct Case {
  struct OfNode {
    Tolerance tolerance;
    Sources sources;
  };

  std::string name;
  std::filesystem::path file;
  std::vector<std::string> tags;
  std::string imported_from;     ///< A line of a log or a batch.
  std::optional<uint64_t> seed;  ///< Takes the place of the run's.
  std::optional<Dim> calls;      ///< How often its workload runs it.
  Tolerance tolerance;
  Graph graph = Graph::of({});
  Sources sources;
  std::vector<OfNode> of_nodes;  ///< Empty for a layer.
  std::optional<Cut> cut;
  std::shared_ptr<const std::vector<KnownIssue>> known_issues;
  std::shared_ptr<const Origin> origin;  ///< Set if it is a bundle's case.

  /// The validated draft, with default fills. Throws InvalidInput.
  static Case of(Problem draft);

  [[nodiscard]] bool is_graph() const { return !graph.is_layer(); }
  /// Whether no node has both data to read and a result to write.
  [[nodiscard]] bool is_empty() const;
  /// Null unless it is a fused graph, which counts as one layer.
  [[nodiscard]] const Formula* formula() const { return is_graph() ? nullptr : formula_in(problem()); }
  /// Only for a layer.
  [[nodiscard]] const Problem& problem() const;
  Problem& problem() { return const_cast<Problem&>(std::as_const(*this).problem()); }
  /// A graph's node as a case of one layer, with a seed of its own so that no two draw the same weights.
  [[nodiscard]] Case node(size_t index, uint64_t run_seed) const;

  /// "FILE: case "NAME"", to put in front of a message.
  [[nodiscard]] std::string place() const;
  [[nodiscard]] std::string_view layer_name() const;
  [[nodiscard]] const std::vector<Operand>& outputs() const { return graph.results(); }
  /// What it has a source for, besides its outputs: all that a layer reads, or a graph's inputs.
  [[nodiscard]] std::vector<const Tensor*> inputs() const;
  /// The .npy files that it and its nodes refer to.
  [[nodiscard]] std::set<std::filesystem::path> data_files() const;
  /// What a reader of its files might not expect.
  [[nodiscard]] std::vector<std::string> notes_on_files() const;

  [[nodiscard]] Rules rules() const;
  /// The tolerance under which a copy that states its values gets the same verdict.
  [[nodiscard]] Tolerance kept_tolerance() const;
  /// The case and the values must outlive it.
  [[nodiscard]] Judge judge(const ValuesByName& values, uint64_t run_seed = 0) const;

  [[nodiscard]] Values values_of(const Tensor& tensor, uint64_t run_seed) const;
  /// Of its inputs, besides those that are `given` or fed.
  [[nodiscard]] ValuesByName input_values(uint64_t run_seed, ValuesByName given = {}) const;
};

}  // namespace ulpbench
