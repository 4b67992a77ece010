// The harness's handle on one back end. Each back end has a long-lived process of its own, so that one
// cannot corrupt another, and the harness never runs kernel code.
#pragma once

#include "harness/run/child_process.h"
#include "harness/run/preload.h"
#include "harness/run/protocol.h"

namespace ulpbench {

struct WorkerOptions {
  std::optional<int> threads;  ///< By default, OpenMP's.
  std::optional<Isa> isa;
  double timeout_seconds = 300;                          ///< For each request.
  std::map<std::string, std::filesystem::path> plugins;  ///< By the name of the back end.
  /// Each thread keeps to one core, and spins for a while when idle. That steadies times, but takes cores
  /// from other work.
  bool for_timing = false;
  bool cold_cache = false;
  std::string fallback;           ///< The back end for those nodes of a graph that the worker's own lacks.
  std::filesystem::path program;  ///< Another build of this program; by default, this one.
  std::filesystem::path onednn_library;  ///< By default, the one that the program was built with.
};

/// A back end as its worker found it at run time.
struct BackendInfo {
  std::string name;
  std::string library;
  std::string version;
  std::string isa;
  int threads = 0;
  std::vector<std::string> declared_layers;
  std::optional<DeviceInfo> device;
};

/// A kernel gave no result: `unsupported`, `crash`, `timeout` or `error`.
class NoResult : public std::runtime_error {
 public:
  NoResult(Status outcome, std::optional<Fault> kind, const std::string& message)
      : std::runtime_error(message), status(outcome), fault(kind) {}

  Status status;
  std::optional<Fault> fault;
  size_t calls_made = 0;  ///< Of a drill's, before this.
};

/// One problem's part in a call.
struct Execution {
  std::vector<Values> outputs;  ///< Empty where a drill knows them, or alters only some inputs.
  std::optional<Damage> damage;
  Digest digest = 0;
};

struct Drilled {
  std::vector<std::vector<Execution>> calls;  ///< For each call, for each problem.
  FloatState left;
};

/// By role: the inputs that an earlier problem of a chain writes.
using Borrowed = std::map<std::string, StepOutput>;

/// Loads a plugin in a worker of its own, to learn what it is. Its name is the `library`. Throws
/// InvalidInput.
BackendInfo probe_plugin(const std::filesystem::path& file);

/// Every request throws NoResult if the kernel gives none. A worker that has died is replaced at the next
/// load.
class Worker {
 public:
  /// Starts the process, and throws std::runtime_error if the back end does not come up: InvalidInput if the
  /// library or the plugin that the options name is the cause.
  Worker(std::string backend, const WorkerOptions& options);

  [[nodiscard]] const BackendInfo& info() const { return info_; }
  /// Of the loaded problem, once it has been prepared; known even if the kernel then crashed.
  [[nodiscard]] const std::string& implementation() const { return implementation_; }
  /// Of its latest preparation. By the time that it is timed, the library has paid its start-up costs.
  [[nodiscard]] double prepare_ns() const { return prepare_ns_; }
  /// Whether the next problem would find a process that has run others.
  [[nodiscard]] bool is_used() const { return process_ && is_used_; }
  /// Whether this is all that it has loaded. It goes by the address, so ask only straight after a check.
  [[nodiscard]] bool holds(const Problem& problem) const {
    return process_ && chain_ == std::vector{&problem};
  }

  /// Whether the problems that follow go to the fallback back end.
  void use_fallback(bool use) { uses_fallback_ = use; }
  /// `problem` must outlive the requests that follow.
  void load(const Problem& problem, const ValuesByName& inputs);
  /// Adds a problem that runs after those already loaded.
  void append(const Problem& problem, const ValuesByName& inputs, const Borrowed& borrowed);
  /// What the back end makes of the problem's `any` tensors; nothing if it does not support the problem.
  LayoutTags choose_layouts(const Problem& problem, const ValuesByName& inputs);
  /// Calls `meanwhile` once the kernel is prepared, and so is known to be supported.
  /// The kernels end with it.
  Drilled drill(const Drill& drill, const std::function<void()>& meanwhile = {});
  Sample sample(double duration_ns);
  double time_traffic(double bytes);
  /// The mean time of each problem, over that many runs of them all.
  std::vector<double> profile(int64_t runs);
  Roofline measure_roofline();
  /// Runs the kernel on consecutive bit patterns; the last one fills what is left of the input.
  Execution sweep(Code first, Code last);
  std::optional<Transcript> transcribe();

  /// Its program and libraries, such as those that a plugin links.
  [[nodiscard]] std::set<std::filesystem::path> code_files() const { return code_files_of(process_->id()); }

  /// Frees the memory of what it has loaded.
  void unload();
  /// Ends the process, so that the next problem gets a new one.
  void retire() { process_.reset(); }

 private:
  void start();
  template <class Talk>
  auto converse(const Talk& talk);
  template <class Message>
  Message await(Channel& channel, const std::function<void()>& once_prepared = {});
  /// The value of its answer.
  template <class Question>
  auto ask(const Question& question, double seconds);
  Execution receive_execution(Channel& channel, size_t step, bool with_codes);
  std::vector<Execution> receive_call(Channel& channel, const Call& call,
                                      const std::function<void()>& once_prepared);
  Drilled drill_first_version(const Drill& drill);
  /// As the worker knows the back end.
  [[nodiscard]] std::string locator_of(const std::string& backend) const;

  WorkerOptions options_;
  BackendInfo info_;
  std::optional<Preload> preload_;
  std::unique_ptr<ChildProcess> process_;
  std::vector<const Problem*> chain_;
  uint64_t protocol_ = kProtocolVersion;
  bool is_used_ = false;
  bool uses_fallback_ = false;
  std::string implementation_;
  double prepare_ns_ = 0;
};

}  // namespace ulpbench
