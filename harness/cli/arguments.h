// The command line as plain data. CLI11 is slow to compile, so no header includes it.
#pragma once

#include "harness/run/runner.h"
#include "harness/suite/shard.h"
#include "harness/suite/suite.h"

namespace ulpbench::cli {

enum ExitStatus : uint8_t { kAllWell = 0, kFailed = 1, kWrongInput = 2 };

enum class Command : uint8_t {
  run,
  list,
  info,
  dump,
  check,
  shrink,
  fuzz,
  sweep,
  import_suite,
  compare,
  ab,
  report,
  merge
};

enum class Format : uint8_t { table, markdown, json };

struct Arguments {
  std::string program;  ///< As it was started.
  Command command = Command::run;
  BackendEntries known_backends;  ///< With the plugins, whose entries cannot create them.
  std::vector<std::string> plugins;
  Selection selection;
  RunOptions run;
  std::vector<std::string> known_issues;
  std::string baseline;
  bool names_backends = false;  ///< Whether --backend was given.
  bool strict = false;
  bool quiet = false;
  bool names_only = false;
  bool no_save = false;
  bool diagnose = false;
  std::string save_failures;
  std::string json;
  std::string junit;
  std::string benchmark_json;
  std::string out;
  std::vector<std::string> output_files;
  std::optional<double> seconds;
  std::optional<Dim> cases;
  bool backward = false;
  std::vector<std::string> layers;
  std::vector<std::string> parameters;  ///< NAME=VALUE
  std::optional<std::string> dtype;
  std::optional<std::string> range;
  std::string source;
  std::string driver;
  bool full_range = false;
  bool as_graph = false;
  bool real_weights = false;
  std::map<std::string, Dim> dims;
  std::string machine_name;
  std::optional<Shard> shard;
  bool resume = false;
  std::vector<std::string> results;
  std::vector<std::string> old_side;
  std::vector<std::string> new_side;
  std::optional<double> threshold;  ///< A fraction.
  int rounds = 48;
  Format format = Format::table;
  std::string markdown;
};

/// Returns nothing once it has printed the help or the version. Throws InvalidInput.
std::optional<Arguments> parse_arguments(int argc, const char* const* argv, const BackendEntries& backends);

}  // namespace ulpbench::cli
