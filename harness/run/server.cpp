#include "harness/run/server.h"

#include <malloc.h>
#include <omp.h>

#include <numeric>
#include <ranges>

#include "harness/run/bulk.h"
#include "harness/run/storage.h"
#include "harness/suite/case_reader.h"
#include "harness/timing/probes.h"
#include "harness/timing/sampler.h"
#include "kernels/nodes.h"

namespace ulpbench {
namespace {

/// While it lives, what malloc returns is filled with the poison.
class PoisonedHeap {
 public:
  // glibc fills with the complement of the low byte, and takes 0 to mean "off".
  explicit PoisonedHeap(std::byte poison) { mallopt(M_PERTURB, 0x100 | std::to_integer<int>(~poison)); }
  ~PoisonedHeap() { mallopt(M_PERTURB, 0); }
  PoisonedHeap(const PoisonedHeap&) = delete;
  PoisonedHeap& operator=(const PoisonedHeap&) = delete;
};

}  // namespace

Server::Server(Channel& channel, const std::string& backend, BackendFactory create)
    : channel_(channel), create_(std::move(create)), own_(backend) {
  if (omp_get_max_threads() > omp_get_thread_limit()) {
    omp_set_num_threads(omp_get_thread_limit());
    unsetenv("OMP_NUM_THREADS");
  }
  // A plugin with threads of its own reads this, and the results will name this count.
  setenv("OMP_NUM_THREADS", std::to_string(omp_get_max_threads()).c_str(), 0);
  const Backend& own = backend_called(backend);
  modes_ = {};
  post(channel_, message::Ready{own.library(), own.version(), own.isa(), own.library_file(),
                                omp_get_max_threads(), own.declared_layers()});
}

void Server::serve(Request request) {
  switch (request) {
    case Request::clear:
      release();
      chain_.clear();
      return GuardedBuffer::free_large_spares();
    case Request::append: return append(channel_.receive<message::Append>());
    case Request::check:
    case Request::collect: throw std::logic_error("a request of an earlier protocol");
    case Request::drill: return drill(channel_.receive<message::RunDrill>().value);
    case Request::choose: return choose();
    case Request::sample: return sample(channel_.receive<message::TakeSample>());
    case Request::traffic:
      return post(channel_,
                  message::TimeTraffic::Answer{time_traffic(channel_.receive<message::TimeTraffic>().bytes)});
    case Request::profile: return profile(channel_.receive<message::Profile>());
    case Request::sweep: return sweep(channel_.receive<message::Sweep>().value);
    case Request::transcribe: return transcribe();
    case Request::device: {
      const Device* device = backend_called(own_).device();
      return post(channel_, message::DescribeDevice::Answer{device != nullptr ? std::optional(device->info())
                                                                              : std::nullopt});
    }
    case Request::measure: {
      const Roofline roofline = measure_roofline();
      return post(channel_, message::Measure::Answer{{roofline.peak_gflops, roofline.levels}});
    }
  }
}

Backend& Server::backend_called(const std::string& name) {
  std::unique_ptr<Backend>& backend = backends_[name];
  if (!backend) backend = create_(name);
  return *backend;
}

void Server::release() {
  for (const auto& [device, memory] : twins_) device->wait();
  for (Loaded& step : chain_) step.kernel.reset();
  for (Loaded& step : chain_) step.placed.reset();
  twins_.clear();
}

void Server::append(const message::Append& request) {
  const std::string& second = request.second_backend;
  Loaded& step = chain_.emplace_back(Loaded{&backend_called(second.empty() ? own_ : second)});
  step.problem = read_case(Document(request.problem).root(), {}).problem();
  for (const Tensor* tensor : step.problem.tensors_read()) {
    if (channel_.receive<bool>()) {
      step.borrowed[tensor->name] = channel_.receive<StepOutput>();
    } else {
      step.inputs[tensor->name] = {tensor->dtype,
                                   channel_.receive_list<std::vector<Code>>(element_count(tensor->shape))};
    }
  }
}

void Server::place(Placement placement) {
  release();
  for (Loaded& step : chain_) {
    Problem problem = step.problem;
    for (Tensor* tensor : problem.tensors_read()) {
      const auto lender = step.borrowed.find(tensor->name);
      if (lender != step.borrowed.end())
        tensor->data = chain_[lender->second.step].placed->problem().outputs[lender->second.output].data;
    }
    Device* const device = step.backend->device();
    DeviceMemory* const twins =
        device != nullptr ? &twins_.try_emplace(device, *device, placement.poison).first->second : nullptr;
    step.placed = std::make_unique<PlacedProblem>(std::move(problem), step.inputs, placement, twins);
  }
}

bool Server::prepare() {
  double nanoseconds = 0;
  for (Loaded& step : chain_) {
    step.placed->copy_to_device();
    const Stopwatch stopwatch;
    Prepared prepared = prepare_on(*step.backend, step.placed->problem_for_kernel(), *step.placed);
    if (Device* device = step.backend->device()) device->wait();
    nanoseconds += stopwatch.nanoseconds() - step.placed->allocation_ns();
    step.placed->copy_from_device();
    if (const auto* unsupported = std::get_if<Unsupported>(&prepared)) {
      FloatState of_no_case;
      modes_.restore_everywhere(of_no_case);
      post(channel_, message::Only<Reply::unsupported, std::string>{unsupported->reason});
      return false;
    }
    step.kernel = std::move(std::get<std::unique_ptr<Kernel>>(prepared));
    // A back end may look at its inputs while it prepares, so the next one's must be there.
    if (&step == &chain_.back()) break;
    step.placed->run_forward(*step.kernel);
    step.placed->run(*step.kernel);
  }
  post(channel_, message::Prepared{chain_.back().kernel->implementation(), nanoseconds});
  channel_.flush();
  chain_.back().placed->run_forward(*chain_.back().kernel);
  return true;
}

bool Server::prepare_once() {
  if (chain_.back().kernel) return true;
  place(kAgainstStart);
  return prepare();
}

void Server::drill(Drill drill) {
  const std::byte poison = drill.placement.value_or(kAgainstStart).poison;
  if (drill.placement) {
    place(*drill.placement);
    for (const Loaded& step : chain_) step.placed->alter(drill.altered_in_prepare);
  }
  {
    const PoisonedHeap heap(poison);
    if (!(drill.placement ? prepare() : prepare_once())) return;
  }
  FloatState left;
  for (const Call& call : drill.calls) {
    const auto make_call = [&](size_t begin, size_t end) {
      const auto steps = std::ranges::subrange(chain_.begin() + static_cast<Dim>(begin),
                                               chain_.begin() + static_cast<Dim>(end));
      for (const Loaded& step : steps) step.placed->set_up(call, *step.kernel);
      for (const Loaded& step : steps) step.placed->copy_to_device();
      {
        const PoisonedHeap heap(poison);
        for (const Loaded& step : steps) step.kernel->run();
      }
      left.note_this_thread();
      for (const Loaded& step : steps) {
        step.placed->copy_from_device();
        step.placed->give_back_borrowed();
      }
    };
    if (call.runs && call.altered == kNoInput) {
      // A device's nodes are queued as they are when timed, so that one that overtakes another reads poison.
      for (size_t begin = 0, end = 0; begin < chain_.size(); begin = end) {
        end = chain_[begin].backend->device() != nullptr ? end_of_stretch(begin) : begin + 1;
        make_call(begin, end);
      }
    } else if (call.runs) {
      // Backwards, each step has other data in place of the very inputs that it was checked on.
      for (size_t end = chain_.size(); end > 0; --end) make_call(end - 1, end);
    }
    report_call(call, drill);
    channel_.flush();
  }
  // Before replying, so that a crash in a kernel's clean-up is blamed on this case.
  release();
  modes_.restore_everywhere(left);
  post(channel_, message::Drilled{left});
}

void Server::report_call(const Call& call, Drill& drill) {
  std::vector<Digest> digests;
  for (const Loaded& step : chain_) {
    if (!call.runs) step.placed->copy_from_device();
    step.kernel->export_outputs();
    digests.push_back(step.placed->digest_of_outputs());
  }
  const bool is_real = call.altered == kNoInput;
  const bool with_codes = is_real ? call.sends || digests != drill.known
                                  : call.altered == kEveryInput && digests != drill.known_on_other_data;
  post(channel_, message::CallMade{digests, with_codes});
  if (!is_real && !with_codes) return;
  for (const Loaded& step : chain_) send_outputs(step, with_codes);
  if (is_real && drill.known.empty()) drill.known = digests;
}

void Server::choose() {
  if (!prepare_once()) return;
  const LayoutTags tags = chain_.front().kernel->chosen_layouts();
  release();
  post(channel_, message::Choose::Answer{{tags.begin(), tags.end()}});
}

std::function<void()> Server::reset_for(bool cold) const {
  const Loaded& first = chain_.front();
  const auto needs_reloading = [](const Loaded& step) { return step.kernel->needs_reloading(); };
  if (!first.problem.in_place && !first.problem.accumulates() && !cold &&
      std::ranges::none_of(chain_, needs_reloading))
    return nullptr;
  return [this, &first, cold] {
    if (first.problem.in_place) first.placed->restore_first_input();
    for (const Loaded& step : chain_) step.kernel->reload();
    if (cold) evict_caches();
  };
}

size_t Server::end_of_stretch(size_t begin) const {
  size_t end = begin + 1;
  while (end < chain_.size() && chain_[end].backend->device() == chain_[begin].backend->device()) ++end;
  return end;
}

Stretch Server::stretch_of(size_t begin, size_t end) const {
  std::vector<Kernel*> kernels;
  for (size_t i = begin; i < end; ++i) kernels.push_back(chain_[i].kernel.get());
  return {chain_[begin].backend->device(), [kernels] {
            for (Kernel* kernel : kernels) kernel->run();
          }};
}

void Server::sample(message::TakeSample request) {
  if (!prepare_once()) return;
  std::vector<Stretch> stretches;
  for (size_t begin = 0; begin < chain_.size(); begin = end_of_stretch(begin))
    stretches.push_back(stretch_of(begin, end_of_stretch(begin)));
  const std::function<void()> reset = reset_for(request.cold);
  const Sample taken = twins_.empty() ? take_sample(stretches.front().run, reset, request.duration_ns)
                                      : take_device_sample(stretches, reset, request.duration_ns);
  post(channel_, message::TakeSample::Answer{
                     {taken.iterations, taken.wall_ns, taken.cpu_ns, time_calibration_kernel(), 0}});
}

void Server::profile(message::Profile request) {
  const int64_t runs = request.runs;
  if (!prepare_once()) return;
  const std::function<void()> reset = reset_for(request.cold);
  std::vector<double> means(chain_.size());
  for (int64_t run = 0; run < runs; ++run) {
    if (reset) reset();
    for (size_t i = 0; i < chain_.size(); ++i)
      means[i] += std::max(stretch_of(i, i + 1).nanoseconds(), 1.0) / static_cast<double>(runs);
  }
  post(channel_, message::Profile::Answer{means});
}

void Server::sweep(std::array<Code, 2> first_and_last) {
  if (!prepare_once()) return;
  Loaded& step = chain_.front();
  const Problem& placed = step.placed->problem();
  Values& x = step.inputs.at(placed.input(0).name);
  const auto end = x.codes.begin() + (first_and_last[1] - first_and_last[0]) + 1;
  std::iota(x.codes.begin(), end, first_and_last[0]);
  std::fill(end, x.codes.end(), first_and_last[1]);
  step.placed->store_input(placed.input(0));
  fill_bytes(placed.output().memory(), kAgainstStart.poison);
  step.placed->run(*step.kernel);
  step.kernel->export_outputs();
  send_outputs(step, true);
}

void Server::transcribe() {
  place(kAgainstStart);
  const Loaded& step = chain_.front();
  const std::optional<Transcript> transcript = step.backend->transcribe(step.placed->problem(), *step.placed);
  release();
  post(channel_, message::Transcribe::Answer{transcript});
}

void Server::send_outputs(const Loaded& step, bool with_codes) {
  post(channel_, message::Outputs{step.kernel->implementation(), step.placed->find_damage()});
  if (!with_codes) return;
  for (const Operand& output : step.placed->problem().outputs) {
    if (is_array_of_codes(output)) {
      channel_.send_list(std::span(reinterpret_cast<const Code*>(output.data), output.layout.span));
    } else {
      channel_.send_list<Code>(load_values(output).codes);
    }
  }
}

}  // namespace ulpbench
