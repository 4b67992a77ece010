#include "harness/run/worker.h"

#include <fmt/format.h>

#include "harness/suite/case_writer.h"
#include "harness/suite/files.h"
#include "reference/support/parallel.h"

namespace ulpbench {
namespace {

std::vector<std::string> environment_for(const WorkerOptions& options) {
  // Blocks from malloc's per-thread cache would escape the poisoning of the heap.
  const char* tunables = std::getenv("GLIBC_TUNABLES");
  std::vector<std::string> environment = {
      fmt::format("GLIBC_TUNABLES={}{}glibc.malloc.tcache_count=0", tunables != nullptr ? tunables : "",
                  tunables != nullptr ? ":" : ""),
      "OMP_DYNAMIC=false"};
  if (options.threads) environment.push_back(fmt::format("OMP_NUM_THREADS={}", *options.threads));
  if (!options.threads_spin) environment.emplace_back("OMP_WAIT_POLICY=passive");
  return environment;
}

}  // namespace

/// Lets the worker run for the length of `talk`, and turns its death or silence into NoResult.
template <class Talk>
auto Worker::converse(const Talk& talk) {
  struct Awake {
    explicit Awake(const std::unique_ptr<ChildProcess>& child) : process(child) { process->resume(); }
    ~Awake() {
      if (process) process->suspend();
    }
    const std::unique_ptr<ChildProcess>& process;
  } const awake(process_);

  Channel channel(process_->socket());
  channel.set_time_limit(options_.timeout_seconds);
  try {
    return talk(channel);
  } catch (const ChannelTimedOut&) {
    process_.reset();
    throw NoResult(Status::timeout, Fault::timeout,
                   fmt::format("no result after {} s", options_.timeout_seconds));
  } catch (const ChannelClosed&) {
    const std::string cause = process_->cause_of_death();
    process_.reset();
    throw_if_stopped();
    throw NoResult(Status::crash, Fault::crash, "the worker " + cause);
  }
}

Worker::Worker(std::string backend, const WorkerOptions& options)
    : options_(options), info_{std::move(backend)} {
  const bool preloads = info_.name == "onednn" && !options.onednn_library.empty();
  std::string users_file = preloads ? "--onednn-library " + shown_path(options.onednn_library) : "";
  if (options.plugins.contains(info_.name))
    users_file = "--plugin " + shown_path(options.plugins.at(info_.name));
  within(users_file, [&] {
    try {
      if (preloads) preload_.emplace(options.onednn_library);
      start();
    } catch (const NoResult& failure) {
      require(users_file.empty(), "cannot be loaded: {}", failure.what());
      throw std::runtime_error(fmt::format("the back end {} did not start: {}", info_.name, failure.what()));
    }
  });
}

BackendInfo probe_plugin(const std::filesystem::path& file) {
  return Worker("", {.plugins = {{"", file}}}).info();
}

void Worker::start() {
  constexpr double kSecondsToStart = 60;
  std::vector<std::string> arguments = {"ulpbench", std::string(kWorkerCommand), info_.name};
  if (options_.plugins.contains(info_.name))
    arguments.back() = std::filesystem::absolute(options_.plugins.at(info_.name));
  if (options_.isa) arguments.emplace_back(name_of(*options_.isa));
  std::vector<std::string> environment = environment_for(options_);
  if (preload_) std::ranges::move(preload_->environment(), std::back_inserter(environment));
  process_ = std::make_unique<ChildProcess>(arguments, environment);
  converse([&](Channel& channel) {
    channel.set_time_limit(kSecondsToStart);
    await(channel, Reply::ready);
    for (std::string* text : {&info_.library, &info_.version, &info_.isa}) *text = channel.receive_text();
    const std::string file = channel.receive_text();
    info_.threads = channel.receive<int>();
    info_.declared_layers.clear();
    for (auto count = channel.receive<size_t>(); count > 0; --count)
      info_.declared_layers.push_back(channel.receive_text());
    require(!preload_ || preload_->is(file), "is not a oneDNN library that this machine can load");
  });
}

void Worker::await(Channel& channel, Reply wanted) {
  for (;;) {
    const auto reply = channel.receive<Reply>();
    if (reply == wanted) return;
    const std::string text = channel.receive_text();
    if (reply == Reply::prepared) {
      implementation_ = text;
      prepare_ns_ = channel.receive<double>();
      continue;
    }
    if (reply == Reply::unsupported) throw NoResult(Status::unsupported, std::nullopt, text);
    if (reply != Reply::error && reply != Reply::guard_hit) throw ChannelClosed();
    process_.reset();
    if (reply == Reply::error) throw NoResult(Status::error, Fault::error, text);
    throw NoResult(Status::crash, Fault::out_of_bounds,
                   "SIGSEGV on a guard page: read or wrote outside a buffer, " + text);
  }
}

void Worker::load(const Problem& problem, const ValuesByName& inputs) {
  problem_ = &problem;
  implementation_.clear();

  if (!process_) start();
  converse([&](Channel& channel) {
    channel.send(Request::load);
    channel.send_text(problem_text(problem));
    for (const Tensor* tensor : problem.tensors_read())
      channel.send_list<Code>(inputs.at(tensor->name).codes);
  });
}

Execution Worker::receive_execution(Channel& channel) {
  await(channel, Reply::outputs);
  implementation_ = channel.receive_text();
  Execution execution;
  if (channel.receive<bool>()) execution.damage = Damage{channel.receive<Fault>(), channel.receive_text()};
  for (const Operand& output : problem_->outputs) {
    const Dim count = element_count(output.shape);
    execution.outputs.push_back({output.dtype, channel.receive_list<std::vector<Code>>(count)});
    if (execution.outputs.back().size() != count) throw ChannelClosed();
  }
  return execution;
}

Execution Worker::check(Placement placement) {
  return converse([&](Channel& channel) {
    channel.send(Request::check);
    channel.send(placement);
    return receive_execution(channel);
  });
}

Sample Worker::sample(double duration_ns) {
  return converse([&](Channel& channel) {
    // The limit is for one call of the kernel; a sample makes two or more, and takes its own duration.
    channel.set_time_limit(2 * (options_.timeout_seconds + duration_ns / 1e9));
    channel.send(Request::sample);
    channel.send(duration_ns);
    await(channel, Reply::sample);
    return channel.receive<Sample>();
  });
}

Execution Worker::sweep(Code first, Code last) {
  return converse([&](Channel& channel) {
    channel.send(Request::sweep);
    channel.send(std::array{first, last});
    return receive_execution(channel);
  });
}

std::optional<Transcript> Worker::transcribe() {
  return converse([&](Channel& channel) -> std::optional<Transcript> {
    channel.send(Request::transcribe);
    await(channel, Reply::transcript);
    if (!channel.receive<bool>()) return std::nullopt;
    Transcript transcript;
    for (const auto part : kTranscriptParts) transcript.*part = channel.receive_text();
    return transcript;
  });
}

Execution Worker::collect() {
  return converse([&](Channel& channel) {
    channel.send(Request::collect);
    return receive_execution(channel);
  });
}

}  // namespace ulpbench
