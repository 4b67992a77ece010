#include "harness/cli/backends.h"

#include <algorithm>

#include "reference/support/error.h"

namespace ulpbench::cli {
namespace {

void add_plugin_entry(const std::string& file, Arguments& arguments) {
  const BackendInfo info = probe_plugin(file);
  const bool taken = folded(info.library) == kRecordedBackend ||
                     std::ranges::count(arguments.known_backends, folded(info.library),
                                        [](const BackendEntry& entry) { return folded(entry.name); }) > 0;
  require(!taken, "--plugin {}: another back end is called {}", file, info.library);
  const auto has_layer = [layers = info.declared_layers](const Layer& layer) {
    return std::ranges::count(layers, name_of(layer)) > 0;
  };
  arguments.known_backends.push_back({info.library, nullptr, has_layer});
  arguments.run.worker.plugins[info.library] = file;
}

}  // namespace

void resolve_backends(const BackendEntries& built_in, Arguments& arguments) {
  arguments.known_backends = built_in;
  for (const std::string& file : arguments.plugins) add_plugin_entry(file, arguments);
  std::vector<std::string>& names = arguments.run.backends;
  arguments.names_backends = !names.empty();
  const bool takes_defaults =
      arguments.plugins.empty() || arguments.command == Command::run || arguments.command == Command::info;
  std::vector<std::string_view> known;
  std::vector<std::string> resolved;
  for (const BackendEntry& entry : arguments.known_backends) {
    known.emplace_back(entry.name);
    if (names.empty() && entry.runs_by_default && takes_defaults) resolved.push_back(entry.name);
  }
  require(std::erase(names, "plugin") == 0 || !arguments.plugins.empty(),
          "--backend plugin needs --plugin FILE.so");
  for (const BackendEntry& entry : arguments.known_backends) {
    if (arguments.run.worker.plugins.contains(entry.name)) names.push_back(entry.name);
  }
  if (const std::string& fallback = arguments.run.worker.fallback;
      !fallback.empty() && std::ranges::count(known, fallback) == 0)
    within("--fallback", [&] { reject_unknown("back end", fallback, known); });
  known.push_back(kRecordedBackend);
  for (const std::string& name : names) {
    const auto found = std::ranges::find(known, folded(name), folded);
    if (found == known.end()) within("--backend", [&] { reject_unknown("back end", name, known); });
    if (std::ranges::count(resolved, *found) == 0) resolved.emplace_back(*found);
  }
  names = resolved;
}

}  // namespace ulpbench::cli
