#include "harness/run/worker.h"

#include <fmt/format.h>

#include <boost/container_hash/hash.hpp>

#include "harness/suite/case_writer.h"
#include "harness/support/files.h"
#include "reference/support/parallel.h"

namespace ulpbench {
namespace {

/// A program that starts the workers, such as an emulator; usually none.
std::string launcher() {
  const char* program = std::getenv("ULPBENCH_LAUNCHER");
  return program != nullptr ? program : "";
}

std::vector<std::string> environment_for(const WorkerOptions& options) {
  // Blocks from malloc's per-thread cache would escape the poisoning of the heap.
  const char* tunables = std::getenv("GLIBC_TUNABLES");
  std::vector<std::string> environment = {
      fmt::format("GLIBC_TUNABLES={}{}glibc.malloc.tcache_count=0", tunables != nullptr ? tunables : "",
                  tunables != nullptr ? ":" : ""),
      "OMP_DYNAMIC=false"};
  if (options.threads) environment.push_back(fmt::format("OMP_NUM_THREADS={}", *options.threads));
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  if (!options.for_timing) {
    environment.emplace_back("OMP_WAIT_POLICY=passive");
  } else if (std::ranges::none_of(std::array{"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"}, is_set)) {
    environment.insert(environment.end(), {"OMP_PROC_BIND=close", "OMP_PLACES=cores"});
  }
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

template <class Message>
Message Worker::await(Channel& channel, const std::function<void()>& once_prepared) {
  auto reply = channel.receive<Reply>();
  for (; reply == Reply::prepared; reply = channel.receive<Reply>()) {
    std::tie(implementation_, prepare_ns_) = channel.receive<message::Prepared>().parts();
    if (once_prepared) once_prepared();
  }
  if (reply == Message::kTag) return channel.receive<Message>();
  const auto text = channel.receive<std::string>();
  if (reply == Reply::unsupported) throw NoResult(Status::unsupported, std::nullopt, text);
  if (reply != Reply::error && reply != Reply::guard_hit) throw ChannelClosed();
  process_.reset();
  if (reply == Reply::error) throw NoResult(Status::error, Fault::error, text);
  throw NoResult(Status::crash, Fault::out_of_bounds,
                 "SIGSEGV on a guard page: read or wrote outside a buffer, " + text);
}

template <class Question>
auto Worker::ask(const Question& question, double seconds) {
  return converse([&](Channel& channel) {
    channel.set_time_limit(seconds);
    post(channel, question);
    return await<typename Question::Answer>(channel).value;
  });
}

Worker::Worker(std::string backend, const WorkerOptions& options)
    : options_(options), info_{std::move(backend)} {
  const bool preloads =
      (info_.name == "onednn" || options.fallback == "onednn") && !options.onednn_library.empty();
  std::string users_file = preloads ? "--onednn-library " + shown_path(options.onednn_library) : "";
  if (options.plugins.contains(info_.name))
    users_file =
        info_.name.empty() ? "--plugin " + shown_path(options.plugins.at("")) : "the back end " + info_.name;
  if (!options.program.empty()) users_file = shown_path(options.program);
  if (!launcher().empty())
    users_file += fmt::format("{}ULPBENCH_LAUNCHER={}", users_file.empty() ? "" : " under ", launcher());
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

std::string Worker::locator_of(const std::string& backend) const {
  return options_.plugins.contains(backend) ? std::filesystem::absolute(options_.plugins.at(backend)).string()
                                            : backend;
}

void Worker::start() {
  constexpr double kSecondsToStart = 60;
  std::vector<std::string> arguments = {"ulpbench", std::string(kWorkerCommand), locator_of(info_.name)};
  if (options_.isa) arguments.emplace_back(name_of(*options_.isa));
  std::vector<std::string> environment = environment_for(options_);
  if (preload_) std::ranges::move(preload_->environment(), std::back_inserter(environment));
  std::string program = options_.program.empty() ? "/proc/self/exe" : options_.program.string();
  if (!launcher().empty()) {
    arguments[0] = std::filesystem::canonical(program);
    program = launcher();
    arguments.insert(arguments.begin(), program);
  }
  process_ = std::make_unique<ChildProcess>(program, arguments, environment);
  is_used_ = false;
  converse([&](Channel& channel) {
    channel.set_time_limit(kSecondsToStart);
    protocol_ = channel.receive<uint64_t>();
    require(protocol_ >= kFirstProtocolVersion && protocol_ <= kProtocolVersion,
            "is a build whose workers speak another protocol; time each build with run, and use compare");
    const auto ready = await<message::Ready>(channel);
    info_ = {info_.name, ready.library, ready.version, ready.isa, ready.threads, ready.declared_layers};
    require(!preload_ || info_.name != "onednn" || preload_->is(ready.library_file),
            "is not a oneDNN library that this machine can load");
  });
  if (protocol_ > kHostProtocolVersion) info_.device = ask(message::DescribeDevice{}, kSecondsToStart);
  require(!info_.device || !options_.cold_cache,
          "--cold-cache cannot empty the caches of a device, and {} runs on one", info_.name);
}

void Worker::load(const Problem& problem, const ValuesByName& inputs) {
  chain_.clear();
  implementation_.clear();
  if (!process_) start();
  append(problem, inputs, {});
}

void Worker::append(const Problem& problem, const ValuesByName& inputs, const Borrowed& borrowed) {
  chain_.push_back(&problem);
  is_used_ = true;
  converse([&](Channel& channel) {
    if (chain_.size() == 1) post(channel, message::Clear{});
    post(channel,
         message::Append{uses_fallback_ ? locator_of(options_.fallback) : "", problem_text(problem)});
    for (const Tensor* tensor : problem.tensors_read()) {
      const bool is_borrowed = borrowed.contains(tensor->name);
      channel.send(is_borrowed);
      is_borrowed ? channel.send(borrowed.at(tensor->name))
                  : channel.send_list<Code>(inputs.at(tensor->name).codes);
    }
    channel.flush();
  });
}

void Worker::unload() {
  if (!process_ || protocol_ <= kHostProtocolVersion) return retire();
  chain_.clear();
  try {
    converse([&](Channel& channel) {
      post(channel, message::Clear{});
      post(channel, message::DescribeDevice{});  // Any answer shows that it is done.
      await<message::DescribeDevice::Answer>(channel);
    });
  } catch (const NoResult&) {
    retire();
  }
}

LayoutTags Worker::choose_layouts(const Problem& problem, const ValuesByName& inputs) {
  try {
    load(problem, inputs);
    const auto tags = ask(message::Choose{}, options_.timeout_seconds);
    return {tags.begin(), tags.end()};
  } catch (const NoResult& failure) {
    if (failure.status != Status::unsupported) throw;
    return {};
  }
}

Execution Worker::receive_execution(Channel& channel, size_t step, bool with_codes) {
  Execution execution;
  std::tie(implementation_, execution.damage) = await<message::Outputs>(channel).parts();
  if (!with_codes) return execution;
  for (const Operand& output : chain_.at(step)->outputs) {
    const Dim count = element_count(output.shape);
    execution.outputs.push_back({output.dtype, channel.receive_list<std::vector<Code>>(count)});
    if (execution.outputs.back().size() != count) throw ChannelClosed();
  }
  return execution;
}

std::vector<Execution> Worker::receive_call(Channel& channel, const Call& call,
                                            const std::function<void()>& once_prepared) {
  const auto [digests, with_codes] = await<message::CallMade>(channel, once_prepared);
  if (digests.size() != chain_.size()) throw ChannelClosed();
  std::vector<Execution> steps(chain_.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    if (call.altered == kNoInput || with_codes) steps[i] = receive_execution(channel, i, with_codes);
    steps[i].digest = digests[i];
  }
  return steps;
}

Drilled Worker::drill(const Drill& drill, const std::function<void()>& meanwhile) {
  if (protocol_ == kFirstProtocolVersion) return drill_first_version(drill);
  Drilled drilled;
  try {
    converse([&](Channel& channel) {
      post(channel, message::RunDrill{drill});
      for (const Call& call : drill.calls) {
        drilled.calls.push_back(receive_call(channel, call, meanwhile));
        channel.set_time_limit(options_.timeout_seconds);
      }
      drilled.left = await<message::Drilled>(channel).value;
    });
  } catch (NoResult& failure) {
    failure.calls_made = drilled.calls.size();
    throw;
  }
  return drilled;
}

/// Such a worker makes one call, which stands for all those on the real data.
Drilled Worker::drill_first_version(const Drill& drill) {
  std::vector<Execution> steps;
  converse([&](Channel& channel) {
    for (size_t i = 0; i < chain_.size(); ++i) {
      drill.placement ? post(channel, message::Check{*drill.placement}) : post(channel, message::Collect{i});
      Execution& step = steps.emplace_back(receive_execution(channel, i, true));
      for (const Values& output : step.outputs) boost::hash_combine(step.digest, output.codes);
    }
  });
  if (std::ranges::equal(steps, drill.known, {}, &Execution::digest)) {
    for (Execution& step : steps) step.outputs.clear();
  }
  Drilled drilled;
  for (const Call& call : drill.calls) {
    const std::vector<Execution> not_made(steps.size(), {.digest = call.altered});
    drilled.calls.push_back(call.altered == kNoInput ? steps : not_made);
  }
  return drilled;
}

Sample Worker::sample(double duration_ns) {
  // The limit is for one call of the kernel; a sample makes two or more, and takes its own duration.
  const auto times = ask(message::TakeSample{duration_ns, options_.cold_cache},
                         2 * (options_.timeout_seconds + duration_ns / 1e9));
  return {times.iterations, times.wall_ns, times.cpu_ns, times.calibration_ns};
}

double Worker::time_traffic(double bytes) {
  return ask(message::TimeTraffic{bytes}, options_.timeout_seconds);
}

Execution Worker::sweep(Code first, Code last) {
  return converse([&](Channel& channel) {
    post(channel, message::Sweep{{first, last}});
    return receive_execution(channel, 0, true);
  });
}

std::optional<Transcript> Worker::transcribe() {
  return ask(message::Transcribe{}, options_.timeout_seconds);
}

std::vector<double> Worker::profile(int64_t runs) {
  std::vector<double> means = ask(message::Profile{runs, options_.cold_cache},
                                  options_.timeout_seconds * static_cast<double>(runs + 1));
  means.resize(chain_.size());
  return means;
}

Roofline Worker::measure_roofline() {
  const auto [peak_gflops, levels] = ask(message::Measure{}, options_.timeout_seconds);
  return {info_.threads, peak_gflops, levels};
}

}  // namespace ulpbench
