#include "harness/cli/cli.h"

#include <fcntl.h>
#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "harness/cli/commands.h"
#include "harness/cli/terminal.h"
#include "harness/run/worker_main.h"
#include "harness/support/files.h"
#include "kernels/plugin/loader.h"
#include "reference/support/error.h"
#include "reference/support/parallel.h"

namespace ulpbench::cli {
namespace {

volatile std::sig_atomic_t stopping_signal = 0;
std::atomic<bool> stop_requested = false;

void stop_on_signals() {
  struct sigaction action{};
  action.sa_flags = SA_RESTART;
  action.sa_handler = [](int signal) {
    stopping_signal = signal;
    stop_requested = true;
  };
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);  // nohup is respected.
  // A reader that stops reading must not cost the results.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on the size of files is then reported like a full disk.
}

/// If a standard stream is closed, the next file to be opened would take its place and its output.
void fill_closed_streams() {
  int descriptor = 0;
  do {
    descriptor = open("/dev/null", O_RDWR);
  } while (descriptor >= 0 && descriptor <= STDERR_FILENO);
  close(descriptor);
}

/// With OMP_PROC_BIND or OMP_PLACES set, OpenMP binds this process to its first place as it loads. The
/// workers would inherit that one place.
void undo_thread_binding() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> members(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, members.data());
    for (const int core : members) CPU_SET(core, &cores);
  }
  if (CPU_COUNT(&cores) > 0) sched_setaffinity(0, sizeof cores, &cores);
}

int serve_as_worker(std::span<const char* const> words, const BackendEntries& backends) {
  const std::optional<Isa> cap = words.size() > 1 ? std::optional(parse_isa(words[1])) : std::nullopt;
  return worker_main(words[0], [&](const std::string& name) {
    if (name.starts_with('/')) return plugin::load_backend(name, cap);
    const auto entry = std::ranges::find(backends, name, &BackendEntry::name);
    require(entry != backends.end(), "no back end is called {}", name);
    return entry->create(cap);
  });
}

int dispatch(const Arguments& arguments) {
  switch (arguments.command) {
    case Command::run: return run(arguments);
    case Command::list: return list(arguments);
    case Command::info: return info(arguments);
    case Command::dump: return dump(arguments);
    case Command::check: return check(arguments);
    case Command::shrink: return shrink(arguments);
    case Command::fuzz: return fuzz(arguments);
    case Command::import_suite: return import_suite(arguments);
    case Command::sweep: return sweep(arguments);
    case Command::compare: return compare(arguments);
    case Command::ab: return ab(arguments);
    case Command::report: return report(arguments);
    case Command::merge: return merge(arguments);
  }
  __builtin_unreachable();
}

}  // namespace

int run_program(int argc, const char* const* argv, const BackendEntries& backends) {
  constexpr int kSignalBase = 128;
  try {
    if (argc > 2 && argv[1] == kWorkerCommand)
      return serve_as_worker(std::span(argv, argc).subspan(2), backends);
    fill_closed_streams();
    undo_thread_binding();
    stop_on_signals();
    const StopScope stop_scope(&stop_requested);
    const std::optional<Arguments> arguments = parse_arguments(argc, argv, backends);
    const int status = arguments ? dispatch(*arguments) : kAllWell;
    require_output_delivered();
    return status;
  } catch (const Interrupted&) {
    print_error("interrupted");
    return kSignalBase + stopping_signal;
  } catch (const InvalidInput& error) {
    print_error(error.what());
    return kWrongInput;
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::filesystem::filesystem_error& error) {
    print_error(fmt::format("{}: {}", error.path1().empty() ? "an empty path" : shown_path(error.path1()),
                            error.code().message()));
    return error.path1().empty() ? kWrongInput : kFailed;
  } catch (const std::system_error& error) {
    const bool at_limit = error.code() == std::errc::resource_unavailable_try_again;
    print_error(at_limit ? "cannot start a thread or a worker: a limit on memory or on processes is too low"
                         : error.what());
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return kFailed;
}

}  // namespace ulpbench::cli
