#pragma once

#include <filesystem>
#include <memory>
#include <set>

#include "harness/suite/fill.h"
#include "harness/suite/origin.h"
#include "reference/layers/problem.h"
#include "reference/naive/sum.h"

namespace ulpbench {

struct Graph;
struct KnownIssue;

/// How far an output may lie from the reference. By default, `factor` times the reference's error.
struct Tolerance {
  enum class Rule : uint8_t { derived, ulp, allclose };

  Rule rule = Rule::derived;
  double factor = naive::kErrorFactor;
  std::optional<naive::Bound> bound;  ///< By default it depends on whether the data is random.
  double ulp = 0;
  double floor = 0;  ///< The magnitude below which ULPs stop shrinking.
  double rtol = 0;
  double atol = 0;
};

/// Where a tensor's values come from: a generator, the case itself, or a .npy file.
using Source = std::variant<Fill, Values, std::filesystem::path>;

/// Says that a graph is only part of the model that it was imported from.
struct Cut {
  Dim kept = 0;
  Dim total = 0;  ///< The model's nodes.

  [[nodiscard]] std::string text() const;
};

struct Case {
  std::string name;
  std::filesystem::path file;
  std::vector<std::string> tags;
  std::optional<uint64_t> seed;  ///< Takes the place of the run's.
  std::optional<Dim> calls;      ///< How often its workload runs it.
  Tolerance tolerance;
  Problem problem;                     ///< Empty in a graph.
  std::shared_ptr<const Graph> graph;  ///< Null in a case of one layer.
  std::optional<Cut> cut;
  bool fed_random_data =
      false;  ///< In a graph's node: whether the inputs that have no source count as random.
  /// By tensor name. An output has one only if it is recorded.
  std::map<std::string, Source, std::less<>> sources;
  std::shared_ptr<const std::vector<KnownIssue>> known_issues;
  std::shared_ptr<const Origin> origin;  ///< Set if it is a bundle's case.

  /// "FILE: case "NAME"", to put in front of a message.
  [[nodiscard]] std::string place() const;

  [[nodiscard]] std::string_view layer_name() const;
  [[nodiscard]] const std::vector<Operand>& outputs() const;
  /// Its own, or those of its nodes.
  [[nodiscard]] std::vector<const Problem*> problems() const;

  /// The .npy files that it and its nodes refer to.
  [[nodiscard]] std::set<std::filesystem::path> data_files() const;

  /// What a reader of its files might not expect.
  [[nodiscard]] std::vector<std::string> notes_on_files() const;

  /// Whether the main operands all come from random fills, so that roundings do not all point one way.
  [[nodiscard]] bool has_random_data() const;
  /// Whether the main operands are all literal, constant or empty.
  [[nodiscard]] bool states_its_data() const;
  /// The tolerance under which a copy that states its values gets the same verdict.
  [[nodiscard]] Tolerance kept_tolerance() const;

  [[nodiscard]] Values values_of(const Tensor& tensor, uint64_t run_seed) const;
  /// Of everything that the kernel reads and that is not `given`; for a graph, of the inputs that it names.
  [[nodiscard]] ValuesByName input_values(uint64_t run_seed, ValuesByName given = {}) const;
};

}  // namespace ulpbench
