#include "harness/run/worker_main.h"

#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>

#include "harness/run/server.h"

namespace ulpbench {
namespace {

void report_guard_hit(int signal, siginfo_t* info, void* /*context*/) {
  static std::atomic_flag reporting;
  while (reporting.test_and_set()) pause();  // Several threads may fault at once; the first ends them all.
  if (const GuardedBuffer* buffer = GuardedBuffer::around(info->si_addr)) {
    std::array<char, 200> text{};
    Channel channel(kWorkerSocket);
    channel.send(Reply::guard_hit);
    channel.send_list<char>(buffer->describe(static_cast<const std::byte*>(info->si_addr), text));
    channel.flush();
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

}  // namespace

int worker_main(const std::string& backend, const BackendFactory& create) {
  prepare_to_crash();
  Channel channel(kWorkerSocket);
  std::string problem;
  try {
    channel.send(kProtocolVersion);
    channel.flush();
    Server server(channel, backend, create);
    for (;;) server.serve(channel.receive<Request>());
  } catch (const ChannelClosed&) {
    return 0;
  } catch (const std::bad_alloc&) {
    problem = "the worker ran out of memory";
  } catch (const std::exception& error) {
    problem = error.what();
  }
  channel.send(Reply::error);
  channel.send(problem);
  channel.flush();
  return 1;
}

}  // namespace ulpbench
