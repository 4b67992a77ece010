#include "harness/run/worker_main.h"

#include <malloc.h>
#include <omp.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <numeric>

#include "harness/run/channel.h"
#include "harness/run/placed_problem.h"
#include "harness/run/protocol.h"
#include "harness/run/storage.h"
#include "harness/suite/case_reader.h"
#include "harness/timing/sampler.h"

namespace ulpbench {
namespace {

void report_guard_hit(int signal, siginfo_t* info, void* /*context*/) {
  static std::atomic_flag reporting;
  while (reporting.test_and_set()) pause();  // Several threads may fault at once; the first ends them all.
  if (const GuardedBuffer* buffer = GuardedBuffer::around(info->si_addr)) {
    std::array<char, 200> text{};
    Channel channel(kWorkerSocket);
    channel.send(Reply::guard_hit);
    channel.send_text(buffer->describe(static_cast<const std::byte*>(info->si_addr), text));
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void prepare_to_crash() {
  struct sigaction action{};
  action.sa_sigaction = report_guard_hit;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);
  // The harness decides when a worker ends, even if a signal is sent to every process of a job.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  const rlimit no_core_files{};
  setrlimit(RLIMIT_CORE, &no_core_files);
  std::ofstream("/proc/self/oom_score_adj") << 1000;
}

/// While it lives, what malloc returns is filled with the poison.
class PoisonedHeap {
 public:
  // glibc fills with the complement of the low byte, and takes 0 to mean "off".
  explicit PoisonedHeap(std::byte poison) { mallopt(M_PERTURB, 0x100 | std::to_integer<int>(~poison)); }
  ~PoisonedHeap() { mallopt(M_PERTURB, 0); }
  PoisonedHeap(const PoisonedHeap&) = delete;
  PoisonedHeap& operator=(const PoisonedHeap&) = delete;
};

class Server {
 public:
  Server(Channel& channel, std::unique_ptr<Backend> backend)
      : channel_(channel), backend_(std::move(backend)) {
    channel_.send(Reply::ready);
    for (const std::string& text :
         {backend_->library(), backend_->version(), backend_->isa(), backend_->library_file()})
      channel_.send_text(text);
    channel_.send(omp_get_max_threads());
    channel_.send(backend_->declared_layers().size());
    for (const std::string& layer : backend_->declared_layers()) channel_.send_text(layer);
  }

  void serve(Request request) {
    switch (request) {
      case Request::load: return load();
      case Request::check: return check(channel_.receive<Placement>());
      case Request::sample: return sample(channel_.receive<double>());
      case Request::collect: return send_outputs();
      case Request::sweep: return sweep(channel_.receive<std::array<Code, 2>>());
      case Request::transcribe: return transcribe();
    }
  }

 private:
  void release() {
    kernel_.reset();
    placed_.reset();
  }

  void load() {
    release();
    inputs_.clear();
    problem_ = read_case(Document(channel_.receive_text()).root(), {}).problem;
    for (const Tensor* tensor : problem_.tensors_read()) {
      inputs_[tensor->name] = {tensor->dtype,
                               channel_.receive_list<std::vector<Code>>(element_count(tensor->shape))};
    }
  }

  /// Returns false, having replied, if the back end does not support the problem.
  bool prepare() {
    const Stopwatch stopwatch;
    Prepared prepared = backend_->prepare(placed_->problem(), *placed_);
    const double nanoseconds = stopwatch.nanoseconds() - placed_->allocation_ns();
    if (const auto* unsupported = std::get_if<Unsupported>(&prepared)) {
      channel_.send(Reply::unsupported);
      channel_.send_text(unsupported->reason);
      return false;
    }
    kernel_ = std::move(std::get<std::unique_ptr<Kernel>>(prepared));
    const std::string implementation = kernel_->implementation();
    channel_.send(Reply::prepared);
    channel_.send_text(implementation);
    channel_.send(nanoseconds);
    return true;
  }

  void place(Placement placement) {
    release();
    placed_ = std::make_unique<PlacedProblem>(problem_, inputs_, placement);
  }

  void check(Placement placement) {
    place(placement);
    {
      const PoisonedHeap heap(placement.poison);
      if (!prepare()) return;
      kernel_->run();
    }
    send_outputs();
  }

  /// For the requests that run one kernel again and again.
  bool prepare_once() {
    if (kernel_) return true;
    place(kAgainstStart);
    return prepare();
  }

  void sample(double duration_ns) {
    if (!prepare_once()) return;
    std::function<void()> reset;
    if (problem_.in_place) reset = [&] { placed_->restore_first_input(); };
    const Sample taken = take_sample([&] { kernel_->run(); }, reset, duration_ns);
    channel_.send(Reply::sample);
    channel_.send(taken);
  }

  void sweep(std::array<Code, 2> first_and_last) {
    if (!prepare_once()) return;
    const Problem& placed = placed_->problem();
    Values& x = inputs_.at(placed.input(0).name);
    const auto end = x.codes.begin() + (first_and_last[1] - first_and_last[0]) + 1;
    std::iota(x.codes.begin(), end, first_and_last[0]);
    std::fill(end, x.codes.end(), first_and_last[1]);
    store_values(x, placed.input(0));
    std::fill_n(placed.output().data, placed.output().bytes(), kAgainstStart.poison);
    kernel_->run();
    send_outputs(true);
  }

  void transcribe() {
    place(kAgainstStart);
    const std::optional<Transcript> transcript = backend_->transcribe(placed_->problem(), *placed_);
    release();
    channel_.send(Reply::transcript);
    channel_.send(transcript.has_value());
    if (!transcript) return;
    for (const auto part : kTranscriptParts) channel_.send_text(*transcript.*part);
  }

  void send_outputs(bool keep_kernel = false) {
    kernel_->export_outputs();
    const std::string implementation = kernel_->implementation();
    const std::optional<Damage> damage = placed_->find_damage();
    std::vector<Values> outputs;
    for (const Operand& output : placed_->problem().outputs) outputs.push_back(load_values(output));
    // Before replying, so that a crash in the kernel's clean-up is blamed on this case.
    if (!keep_kernel) release();

    channel_.send(Reply::outputs);
    channel_.send_text(implementation);
    channel_.send(damage.has_value());
    if (damage) {
      channel_.send(damage->fault);
      channel_.send_text(damage->message);
    }
    for (const Values& output : outputs) channel_.send_list<Code>(output.codes);
  }

  Channel& channel_;
  std::unique_ptr<Backend> backend_;
  Problem problem_;
  ValuesByName inputs_;
  std::unique_ptr<PlacedProblem> placed_;
  std::unique_ptr<Kernel> kernel_;
};

}  // namespace

int worker_main(const BackendEntry& entry, std::optional<Isa> cap) {
  prepare_to_crash();
  Channel channel(kWorkerSocket);
  std::string problem;
  try {
    Server server(channel, entry.create(cap));
    for (;;) server.serve(channel.receive<Request>());
  } catch (const ChannelClosed&) {
    return 0;
  } catch (const std::bad_alloc&) {
    problem = "the worker ran out of memory";
  } catch (const std::exception& error) {
    problem = error.what();
  }
  channel.send(Reply::error);
  channel.send_text(problem);
  return 1;
}

}  // namespace ulpbench
