#include "harness/suite/graph_reader.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "harness/suite/case_reader.h"
#include "harness/suite/default_fills.h"
#include "harness/suite/fused_case.h"
#include "harness/suite/tensor_reader.h"

namespace ulpbench {
namespace {

/// A string is short for {"name": string}.
Json as_object(const Node& node) {
  if (node.is_text()) return {{"name", node.text()}};
  node.require(node.is_object(), "expected a tensor's name, or an object");
  return node.json();
}

class GraphReader {
 public:
  GraphReader(const Node& root, Case& owner) : root_(root), owner_(owner) {}

  void read() {
    for (const Node& input : root_.at("inputs").items()) read_input(input);
    const Node nodes = root_.at("nodes");
    nodes.require(nodes.size() > 0 && nodes.size() <= kMaxNodes, "a graph has from 1 to {} nodes", kMaxNodes);
    for (const Node& node : nodes.items()) read_node(node);
    const Node outputs = root_.at("outputs");
    outputs.require(outputs.size() > 0, "a graph needs an output");
    for (const Node& output : outputs.items()) read_output(output);

    const std::map<std::string, WholeRange> ranges = index_ranges(builder_.graph());
    for (const Operand& input : builder_.graph().inputs) {
      if (ranges.contains(input.name) && lacking_source_.contains(input.name))
        owner_.sources[input.name] = default_fill(input, ranges.at(input.name));
      owner_.sources.try_emplace(input.name, default_fill(input));
    }
    owner_.graph = std::move(builder_).graph();
    if (const auto fused = root_.find("fused")) return fuse_case(owner_, fused->text(), std::move(rounds_));
    const Fed fed{owner_.rules().data_is_random};
    for (size_t i = 0; i < owner_.of_nodes.size(); ++i) {
      for (const Operand* input : owner_.graph.nodes[i].linked_inputs())
        owner_.of_nodes[i].sources[input->name] = fed;
    }
  }

 private:
  const Operand& tensor_called(const Node& place, const std::string& name) const {
    return place.blame([&]() -> const Operand& { return builder_.tensor(name); });
  }

  void read_input(const Node& node) {
    node.require(!node.find("quant"), R"("quant" is stated by each node that reads the tensor)");
    const std::string name = node.at("name").text();
    Json tensor = node.json();
    tensor.erase("name");
    node.blame([&] { builder_.add_input(TensorReader(owner_).read_input(Node(tensor), name)); });
    if (!owner_.sources.contains(name)) lacking_source_.insert(name);
  }

  /// Replaces a reference to one of the graph's tensors by that tensor's description.
  void link_input(const Node& node, const std::string& role, Json& input, GraphNode& linked) const {
    if (node.is_null() || (node.is_object() && !node.find("name"))) return;
    const Json reference = as_object(node);
    const std::string name = node.blame([&] {
      Node(reference).allow_keys({"name", "quant"});
      return Node(reference).at("name").text();
    });
    const Operand& tensor = tensor_called(node, name);
    input = {{"shape", tensor.shape}, {"dtype", name_of(tensor.dtype)}};
    if (reference.contains("quant")) input["quant"] = reference["quant"];
    linked.links[role] = name;
  }

  /// The node as a case of one layer. Notes its links.
  Json as_case(const Node& node, GraphNode& linked) {
    node.allow_keys({"name", "layer", "params", "inputs", "outputs", "post_ops", "tolerance", "math",
                     "arithmetic", "backward"});
    node.require(!root_.find("fused") || !node.find("tolerance"),
                 R"(a fused graph is judged only at its outputs, so "tolerance" goes on the graph)");
    Json body = node.json();
    for (const char* key : {"tolerance", "math", "arithmetic"}) {
      if (root_.find(key) && !body.contains(key)) body[key] = root_.at(key).json();
    }
    for (size_t i = 0; i < node.at("inputs").size(); ++i)
      link_input(node.at("inputs").item(i), fmt::format("input_{}", i), body["inputs"][i], linked);
    for (size_t i = 0; node.find("post_ops") && i < node.at("post_ops").size(); ++i) {
      node.require(!node.at("post_ops").item(i).find("binding"), R"(a node's post-op has no "binding")");
      if (const auto input = node.at("post_ops").item(i).find("input"))
        link_input(*input, fmt::format("post_op_{}_input", i), body["post_ops"][i]["input"], linked);
    }
    const std::optional<Node> backward = node.find("backward");
    if (backward) {
      backward->require(root_.find("fused").has_value(), R"(is for a node of a graph that is "fused")");
      const Node given = backward->at("output_gradients");
      for (size_t i = 0; i < given.size(); ++i)
        link_input(given.item(i), fmt::format("output_gradient_{}", i),
                   body["backward"]["output_gradients"][i], linked);
    }
    const Node outputs = backward ? backward->at("input_gradients") : node.at("outputs");
    Json& stated = backward ? body["backward"]["input_gradients"] : body["outputs"];
    size_t count = 0;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!backward || !outputs.item(i).is_null())
        stated[i] = link_output(outputs.item(i), fmt::format("output_{}", count++), linked);
    }
    outputs.require(count > 0, "a node names at least one output");
    return body;
  }

  Json link_output(const Node& node, const std::string& role, GraphNode& linked) {
    Json output = as_object(node);
    linked.links[role] = node.blame([&] {
      Node(output).allow_keys({"name", "shape", "dtype", "layout", "strides", "quant", "round"});
      std::string name = Node(output).at("name").text();
      if (const auto round = Node(output).find("round")) {
        round->require(root_.find("fused").has_value(),
                       R"(is for a graph that is "fused"; any other rounds every tensor)");
        rounds_[name] = static_cast<Round>(round->choice("value", {kRoundNames.begin(), kRoundNames.end()}));
      }
      return name;
    });
    output.erase("name");
    output.erase("round");
    if (!output.contains("strides")) output.emplace("layout", "any");
    return output;
  }

  void read_node(const Node& node) {
    GraphNode linked;
    const Json body = as_case(node, linked);
    linked.name = node.find("name") ? node.at("name").text() : linked.links.at("output_0");
    Case layer =
        within(fmt::format("node \"{}\"", linked.name), [&] { return read_case(Node(body), owner_.file); });
    linked.problem = std::move(layer.problem());
    node.require(linked.links.contains(linked.problem.outputs.back().name),
                 "{} needs a name for each of its {} outputs", name_of(linked.problem.layer),
                 linked.problem.outputs.size());
    for (const Operand* input : linked.linked_inputs()) {
      // The default fill of an input keeps to the domain of the first node that reads it.
      const std::string& tensor = linked.links.at(input->name);
      if (lacking_source_.contains(tensor)) owner_.sources.try_emplace(tensor, layer.sources.at(input->name));
    }
    owner_.of_nodes.push_back({layer.tolerance, std::move(layer.sources)});
    node.blame([&] { builder_.add_node(std::move(linked)); });
  }

  void read_output(const Node& node) {
    Json output = as_object(node);
    const std::string name = node.blame([&] {
      Node(output).allow_keys({"name", "shape", "values", "file"});
      return Node(output).at("name").text();
    });
    output.erase("name");
    node.blame([&] {
      builder_.add_output(name);
      TensorReader(owner_).read_output(Node(output), builder_.tensor(name));
    });
  }

  const Node& root_;
  Case& owner_;
  GraphBuilder builder_;
  std::set<std::string> lacking_source_;
  std::map<std::string, Round> rounds_;
};

}  // namespace

void read_graph(const Node& node, Case& owner) {
  for (const char* key : {"layer", "params", "post_ops", "in_place", "binding"})
    require(!node.find(key), R"(a case with "nodes" is a graph, and has no "{}")", key);
  GraphReader(node, owner).read();
}

}  // namespace ulpbench
