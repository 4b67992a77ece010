#include "harness/import/onnx/onnx_import.h"

#include <algorithm>
#include <fstream>

#include "harness/import/calibration.h"
#include "harness/import/onnx/builder.h"
#include "harness/suite/npy.h"
#include "harness/support/files.h"
#include "reference/support/parallel.h"

namespace ulpbench::importing {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTestModel = "model.onnx";

/// The graph's inputs are whatever its nodes read and do not give.
Case as_graph(std::vector<Made> layers, const std::vector<std::string>& outputs) {
  Case test{.graph = {}};
  Graph& graph = test.graph;
  std::map<std::string, Operand> given;
  std::set<std::string> taken;
  for (Made& made : layers) {
    GraphNode& node = graph.nodes.emplace_back(GraphNode{made.test.name, made.test.problem(), made.links});
    test.of_nodes.push_back({.sources = std::move(made.test.sources)});
    const auto plain = [&](const Operand& operand) {
      return Operand{
          {node.links.at(operand.name), operand.shape, operand.dtype, Layout::row_major(operand.shape)}};
    };
    for (const Operand* input : node.linked_inputs()) {
      const std::string& name = node.links.at(input->name);
      if (!given.contains(name) && taken.insert(name).second) graph.inputs.push_back(plain(*input));
    }
    for (Operand& output : node.problem.outputs) {
      given[node.links.at(output.name)] = plain(output);
      output.layout.any = true;
    }
  }
  for (const std::string& name : outputs) {
    if (auto output = given.extract(name)) graph.outputs.push_back(std::move(output.mapped()));
  }
  return test;
}

class OnnxImport {
 public:
  OnnxImport(const OnnxOptions& options, Collection& collection)
      : options_(options), collection_(collection) {}

  void read_model(const fs::path& file) {
    Builder builder(
        read_onnx_model(file, options_.dims),
        [&](const std::string& name, const OnnxTensor& tensor, bool is_needed) {
          return is_needed || options_.real_weights ? std::optional(source_for(name, tensor)) : std::nullopt;
        },
        Builder::Folding::all);
    const OnnxModel& model = builder.model;
    require(model.open_dims.empty(), "its inputs have symbolic sizes; give them as --dim {}=N",
            fmt::join(model.open_dims, "=N --dim "));
    require(model.inference_error.empty(), "ONNX's shape inference failed: {:.300}", model.inference_error);

    std::vector<Made> nodes;
    std::vector<std::string> outputs = model.outputs;
    Cut cut{.total = std::ssize(model.nodes)};
    for (const OnnxNode& node : model.nodes) {
      throw_if_stopped();
      const std::string place = fmt::format("node \"{}\"", node.name);
      try {
        std::ranges::move(within(node.op, [&] { return builder.translate(node); }),
                          std::back_inserter(nodes));
        for (const std::string& change : builder.changes)
          collection_.note_change(node.op + ": " + change, place);
        ++cut.kept;
      } catch (const InvalidInput& reason) {
        collection_.note_skip(reason.what(), place);
        for (const std::string& input : node.inputs) outputs.push_back(builder.origin_of(input));
        if (!options_.as_graph) continue;
        collection_.note_change("the graph is cut at a skipped node, whose results become seeded inputs",
                                place);
      }
    }
    fuse_quantized(nodes, outputs);
    if (!options_.as_graph) {
      for (Made& made : nodes) add_layer(std::move(made.test), made.place);
      return;
    }
    if (nodes.empty()) return;
    outputs.push_back(nodes.back().links.at("output_0"));
    for (const Made& node : nodes) {
      if (!options_.real_weights && is_scaled(node.test.problem()))
        collection_.note_change(
            "seeded weights may saturate under the model's scales; --weights keeps the real ones",
            node.place);
    }
    Case graph = as_graph(std::move(nodes), outputs);
    if (cut.kept < cut.total) graph.cut = cut;
    add_named(std::move(graph), file.stem().string());
  }

  void read_test_cases(const fs::path& folder) {
    std::vector<fs::path> models;
    for (const fs::path& file : fs::recursive_directory_iterator(folder)) {
      if (file.filename() == kTestModel) {
        models.push_back(file);
      } else if (file.extension() == ".onnx") {
        collection_.note_skip(fmt::format("a test case's model is called {}", kTestModel),
                              file.lexically_relative(folder));
      }
    }
    require(!models.empty(), "the folder holds no {}", kTestModel);
    std::ranges::sort(models);
    for (const fs::path& file : models) {
      throw_if_stopped();
      const fs::path relative = file.lexically_relative(folder);
      const std::string name =
          relative.has_parent_path() ? relative.parent_path() : fs::canonical(folder).filename();
      const OnnxModel model = within(relative.string(), [&] { return read_onnx_model(file, {}); });
      std::vector<fs::path> sets;
      for (const fs::path& entry : fs::directory_iterator(file.parent_path())) {
        if (entry.filename().string().starts_with("test_data_set_")) sets.push_back(entry);
      }
      std::ranges::sort(sets);
      if (sets.empty()) collection_.note_skip("it has no test_data_set folder", name);
      for (const fs::path& set : sets)
        read_data_set(model, set, sets.size() == 1 ? name : name + "/" + set.filename().string());
    }
  }

 private:
  static bool is_scaled(const Problem& problem) {
    return std::ranges::any_of(problem.operands(),
                               [](const Operand* operand) { return operand->scale.has_value(); });
  }

  /// Small tensors stand in the suite itself.
  Source source_for(const std::string& name, const OnnxTensor& tensor) {
    constexpr Dim kMostLiterals = 64;
    if (element_count(*tensor.shape) <= kMostLiterals) return tensor.values();
    if (tensor.type == OnnxType::s64)
      static_cast<void>(tensor.values());  // Refused now, it costs only its case.
    const fs::path folder = fs::path(options_.suite).replace_extension(".data");
    fs::path file = folder / fmt::format("{}-{}.npy", files_++, plain_file_name(name));
    collection_.offer_file(file, [tensor] {
      try {
        return npy_bytes(*tensor.shape, tensor.values());
      } catch (const CorruptData& error) {
        reject("{}", error.what());
      }
    });
    return file;
  }

  void add_named(Case test, const std::string& name) {
    test.name = name;
    collection_.add_case(std::move(test), options_.suite);
  }

  void add_layer(Case test, const std::string& place) {
    Problem& problem = test.problem();
    // ONNX states no layouts, and a framework lets its convolutions choose.
    if (signature_of(problem.layer).layouts == Layouts::chosen)
      problem.inputs[0]->layout.any = problem.outputs[0].layout.any = true;
    if (is_scaled(problem) && !options_.real_weights) {
      std::erase_if(test.sources, [](const auto& source) { return source.first.ends_with("_scale"); });
      calibrate(test, Range::full);
      collection_.note_change("scales are chosen to suit the seeded data; --weights keeps the real ones",
                              place);
    }
    collection_.count_case(std::move(test), options_.suite);
  }

  void read_data_set(OnnxModel model, const fs::path& set, const std::string& name) {
    const auto is_tensor = [&](const std::string& tensor) {
      return model.tensors[tensor].type != OnnxType::unknown;
    };
    if (!std::ranges::all_of(model.inputs, is_tensor) || !std::ranges::all_of(model.outputs, is_tensor))
      return collection_.note_skip("an input or output is no tensor of a known type", name);
    std::map<std::string, OnnxTensor> recorded;
    const auto load = [&](const char* kind, const std::vector<std::string>& names, auto& tensors) {
      for (size_t i = 0; i < names.size(); ++i) {
        const fs::path file = set / fmt::format("{}_{}.pb", kind, i);
        tensors[names[i]] = within(shown_path(file), [&] { return read_onnx_tensor(file); });
      }
    };
    load("input", model.inputs, model.tensors);
    load("output", model.outputs, recorded);
    try {
      require(!exists(set / fmt::format("output_{}.pb", model.outputs.size())),
              "it records more outputs than its model has");
      require(model.inference_error.empty(), "ONNX's shape inference failed: {:.300}", model.inference_error);
      add_recorded(std::move(model), recorded, name);
    } catch (const InvalidInput& reason) {
      collection_.note_skip(reason.what(), name);
    }
  }

  void add_recorded(OnnxModel model, const std::map<std::string, OnnxTensor>& recorded,
                    const std::string& name) {
    const auto keep = [&](const std::string& tensor_name, const OnnxTensor& tensor, bool = true) {
      return source_for(name + "." + tensor_name, tensor);
    };
    Builder builder(std::move(model), keep, Builder::Folding::exact);
    std::vector<Made> nodes;
    std::set<std::string> changes;
    for (const OnnxNode& node : builder.model.nodes) {
      std::ranges::move(within(node.op, [&] { return builder.translate(node); }), std::back_inserter(nodes));
      for (const std::string& change : builder.changes) changes.insert(node.op + ": " + change);
    }
    fuse_quantized(nodes, builder.model.outputs);
    Case test = as_graph(nodes, builder.model.outputs);
    require(test.graph.outputs.size() == recorded.size(),
            "an output is a constant, or is not computed by a layer");
    for (const Operand& input : test.graph.inputs) {
      require(builder.tensor(input.name).items != nullptr, "a node reads an output that is not supported");
      test.sources[input.name] = keep(input.name, builder.tensor(input.name));
    }
    for (const Operand& output : test.graph.outputs) {
      const OnnxTensor& tensor = recorded.at(output.name);
      require(output.dtype != DType::bf16 || name_of(tensor.type) != "uint16", "it records bf16 as uint16");
      require(tensor.shape == output.shape && tensor.type == onnx_type(output.dtype), "{}", kWrongRecording);
      const auto is_index = [&](Number number) { return std::abs(number) <= traits(DType::s64).highest; };
      // What the nodes give has been found to fit.
      require(output.dtype != DType::s64 || std::ranges::all_of(tensor.numbers(), is_index), "{}",
              kWrongRecording);
      test.sources[output.name] = keep(output.name, tensor);
    }
    if (nodes.size() == 1 && nodes[0].test.problem().outputs.size() == recorded.size()) {
      for (const auto& [role, tensor] : nodes[0].links) nodes[0].test.sources[role] = test.sources.at(tensor);
      test = std::move(nodes[0].test);
    }
    for (const std::string& change : changes) collection_.note_change(change, name);
    add_named(std::move(test), name);
  }

  const OnnxOptions& options_;
  Collection& collection_;
  int files_ = 0;
};

}  // namespace

bool is_onnx_source(const fs::path& source) {
  constexpr int kIrVersionTag = 0x08;
  std::error_code absent;
  return fs::is_directory(source, absent) || folded(source.extension().string()) == ".onnx" ||
         (fs::is_regular_file(source, absent) && std::ifstream(source).get() == kIrVersionTag);
}

void read_onnx(const fs::path& source, const OnnxOptions& options, Collection& collection) {
  OnnxImport import(options, collection);
  try {
    if (!fs::is_directory(source)) return import.read_model(source);
    require(options.dims.empty(), "--dim: test cases take their sizes from their data");
    import.read_test_cases(source);
  } catch (const CorruptData& error) {
    reject("{}", error.what());
  } catch (const fs::filesystem_error& error) {
    reject("{}: {}", shown_path(error.path1()), error.code().message());
  }
}

}  // namespace ulpbench::importing
