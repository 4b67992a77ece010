#include "harness/import/onnx/model.h"

#include <onnx/shape_inference/implementation.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <set>

#include "harness/import/onnx/nodes.h"
#include "harness/support/files.h"

namespace ulpbench::importing {
namespace {

namespace fs = std::filesystem;

using Items = std::vector<uint64_t>;

template <class Message>
std::shared_ptr<Message> parse_message(const fs::path& file, std::string_view what) {
  constexpr Dim kProtobufLimit = INT32_MAX;
  auto message = std::make_shared<Message>();
  require(message->ParseFromString(read_file(file, kProtobufLimit)),
          "is not an ONNX {}, or is cut short or corrupt", what);
  return message;
}

/// Elements are little-endian, and two of 4 bits share a byte, the first in the low half.
Items unpack(std::string_view bytes, int bits, Dim count) {
  Items items(count);
  for (Dim i = 0; i < count; ++i) {
    std::memcpy(&items[i], bytes.data() + i * bits / 8, ceil_div(bits, 8));
    if (bits == 4) items[i] = (items[i] >> (i % 2 * 4)) % 16;
  }
  return items;
}

/// What raw_data would hold, from the fields that have a number for each element.
std::string packed_fields(const onnx::TensorProto& proto, int bits) {
  std::string bytes;
  const auto append = [&](const auto& field) {
    for (const auto number : field)
      bytes.append(reinterpret_cast<const char*>(&number),
                   std::min<size_t>(sizeof number, ceil_div(bits, 8)));
  };
  append(proto.float_data());
  append(proto.int32_data());
  append(proto.int64_data());
  append(proto.double_data());
  return bytes;
}

/// Returns what reads the bytes, so that a model's layers can be imported without its weights.
std::function<std::string()> external_bytes(const onnx::TensorProto& proto, const fs::path& folder,
                                            Dim count) {
  std::map<std::string, std::string> entries = {{"offset", "0"}, {"length", std::to_string(count)}};
  for (const auto& entry : proto.external_data()) entries[entry.key()] = entry.value();
  const std::string& stated_offset = entries["offset"];
  Dim offset = -1;
  std::from_chars(stated_offset.data(), stated_offset.data() + stated_offset.size(), offset);
  require(offset >= 0 && entries["length"] == std::to_string(count),
          "its external data has a wrong offset or length");
  std::error_code error;
  const fs::path file = fs::weakly_canonical(folder / entries["location"], error);
  const fs::path inside = file.lexically_relative(folder);
  require(!error && fs::path(entries["location"]).is_relative() && !inside.empty() && *inside.begin() != "..",
          "its data lies at \"{}\", which is outside the model's folder", entries["location"]);
  return [=] {
    std::error_code absent;
    if (!fs::is_regular_file(file, absent) || static_cast<Dim>(fs::file_size(file)) - count < offset)
      throw CorruptData(fmt::format("its data file {} is missing or cut short", shown_path(file)));
    std::string bytes(count, '\0');
    if (!std::ifstream(file, std::ios::binary).seekg(offset).read(bytes.data(), count))
      throw CorruptData(fmt::format("its data file {} cannot be read", shown_path(file)));
    return bytes;
  };
}

OnnxTensor description_from(const onnx::ValueInfoProto& info) {
  const auto& type = info.type().tensor_type();
  OnnxTensor tensor{onnx_type(type.elem_type())};
  if (!type.has_shape()) return tensor;
  Shape shape;
  for (const auto& dim : type.shape().dim()) shape.push_back(dim.has_dim_value() ? dim.dim_value() : -1);
  if (std::ranges::all_of(shape, [](Dim size) { return size >= 0; })) tensor.shape = shape;
  return tensor;
}

/// Gives the symbolic sizes their numbers, and returns those of the inputs that are left.
std::vector<std::string> settle_dims(onnx::GraphProto& graph, const std::map<std::string, Dim>& dims) {
  std::set<std::string> known;
  std::set<std::string> open;
  for (auto* infos : {graph.mutable_input(), graph.mutable_value_info(), graph.mutable_output()}) {
    for (onnx::ValueInfoProto& info : *infos) {
      if (!info.type().tensor_type().has_shape()) continue;
      int axis = -1;
      for (auto& dim : *info.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim()) {
        ++axis;
        if (dim.has_dim_value() && dim.dim_value() >= 0) continue;
        const std::string name =
            dim.dim_param().empty() ? fmt::format("{}:{}", info.name(), axis) : dim.dim_param();
        if (infos == graph.mutable_input()) known.insert(name);
        if (infos == graph.mutable_input() && !dims.contains(name)) open.insert(name);
        dims.contains(name) ? dim.set_dim_value(dims.at(name)) : dim.clear_dim_value();
      }
    }
  }
  for (const auto& [name, size] : dims) {
    require(!known.empty(), "--dim {}: the model's inputs have no symbolic size", name);
    if (!known.contains(name))
      within("--dim", [&] { reject_unknown("size", name, {known.begin(), known.end()}); });
  }
  return {open.begin(), open.end()};
}

/// The inferred tensors as value_info, and any error as doc_string. It runs in a child process, since the
/// library can crash on a corrupt model.
onnx::GraphProto infer_apart(onnx::ModelProto& model) {
  onnx::OpSchemaRegistry::Schema("Conv");  // Builds the registry once, and not in each child.
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::system_error(errno, std::generic_category(), "cannot open a pipe");
  onnx::GraphProto answer;
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core_files{};
    setrlimit(RLIMIT_CORE, &no_core_files);
    try {
      onnx::shape_inference::InferShapes(model, onnx::OpSchemaRegistry::Instance(),
                                         onnx::ShapeInferenceOptions{false, 0, true});
    } catch (const std::exception& error) {
      answer.set_doc_string(error.what());
    }
    *answer.mutable_value_info() = model.graph().value_info();
    answer.mutable_value_info()->MergeFrom(model.graph().output());
    _exit(answer.SerializeToFileDescriptor(ends[1]) ? 0 : 1);
  }
  close(ends[1]);
  const bool answered = answer.ParseFromFileDescriptor(ends[0]);
  close(ends[0]);
  int status = -1;
  if (child > 0) waitpid(child, &status, 0);
  if (!answered || status != 0) answer.set_doc_string("the library crashed, so the model is likely corrupt");
  return answer;
}

void read_nodes(const std::shared_ptr<const onnx::ModelProto>& proto, const fs::path& folder,
                OnnxModel& model) {
  std::set<std::string> names;
  std::set<std::string> defined = {""};
  for (const auto& [name, tensor] : model.tensors) defined.insert(name);
  const NodeContext context{proto, folder, opset_of(proto->opset_import(), 1)};
  for (const onnx::NodeProto& source : proto->graph().node()) {
    OnnxNode& node = model.nodes.emplace_back(node_from({proto, &source}, context));
    const std::string stem = valid_utf8(
        source.name().empty() ? fmt::format("{}_{}", node.op, model.nodes.size() - 1) : source.name());
    node.name = stem;
    for (int number = 2; !names.insert(node.name).second; ++number)
      node.name = fmt::format("{}#{}", stem, number);
    require(!node.outputs.empty(), "node \"{}\" has no output", node.name);
    for (const std::string& input : node.inputs)
      require(defined.contains(input), R"(node "{}" reads "{}", which nothing before it gives)", node.name,
              input);
    for (const std::string& output : node.outputs)
      require(output.empty() || defined.insert(output).second, "two tensors are called \"{}\"", output);
  }
}

fs::path folder_of(const fs::path& file) { return fs::canonical(fs::absolute(file).parent_path()); }

}  // namespace

OnnxTensor tensor_from(const std::shared_ptr<const onnx::TensorProto>& proto, const fs::path& folder) {
  return within(fmt::format("tensor \"{}\"", proto->name()), [&] {
    OnnxTensor tensor{onnx_type(proto->data_type()), Shape(proto->dims().begin(), proto->dims().end())};
    validate_shape(*tensor.shape);
    const Dim count = element_count(*tensor.shape);
    const int bits = bits_of(tensor.type);
    if (bits == 0) return tensor;
    const Dim size = ceil_div(count * bits, 8);
    std::function<std::string()> bytes = [=] {
      return proto->has_raw_data() ? proto->raw_data() : packed_fields(*proto, bits);
    };
    if (proto->data_location() == onnx::TensorProto::EXTERNAL) {
      bytes = external_bytes(*proto, folder, size);
    } else {
      const size_t held = proto->has_raw_data() ? proto->raw_data().size() : bytes().size();
      require(static_cast<Dim>(held) == size, "has {} bytes of data, but its shape {} needs {}", held,
              *tensor.shape, size);
    }
    tensor.items = [=] { return unpack(bytes(), bits, count); };
    return tensor;
  });
}

OnnxModel read_onnx_model(const fs::path& file, const std::map<std::string, Dim>& dims) {
  const auto proto = parse_message<onnx::ModelProto>(file, "model");
  const onnx::GraphProto& graph = proto->graph();
  require(graph.node_size() > 0 && graph.output_size() > 0 &&
              (proto->opset_import_size() > 0 || proto->ir_version() < 3),
          "is not an ONNX model, or is cut short: it lacks its nodes, outputs or opset");
  OnnxModel model{.open_dims = settle_dims(*proto->mutable_graph(), dims)};
  const fs::path folder = folder_of(file);
  for (const onnx::TensorProto& tensor : graph.initializer())
    model.tensors[tensor.name()] = tensor_from({proto, &tensor}, folder);
  for (const auto& sparse : graph.sparse_initializer()) model.tensors.try_emplace(sparse.values().name());
  for (const onnx::ValueInfoProto& input : graph.input()) {
    if (model.tensors.emplace(input.name(), description_from(input)).second)
      model.inputs.push_back(input.name());
  }
  for (const onnx::ValueInfoProto& output : graph.output()) model.outputs.push_back(output.name());
  read_nodes(proto, folder, model);

  const onnx::GraphProto inferred = infer_apart(*proto);
  model.inference_error = inferred.doc_string();
  for (const onnx::ValueInfoProto& info : inferred.value_info())
    model.tensors.emplace(info.name(), description_from(info));
  return model;
}

OnnxTensor read_onnx_tensor(const fs::path& file) {
  const auto proto = parse_message<onnx::TensorProto>(file, "tensor");
  require(proto->has_data_type(), "is not an ONNX tensor, or is cut short");
  return tensor_from(proto, folder_of(file));
}

}  // namespace ulpbench::importing
