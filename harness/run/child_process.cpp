#include "harness/run/child_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <system_error>
#include <thread>

#include "harness/run/protocol.h"

namespace ulpbench {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& each : strings) pointers.push_back(const_cast<char*>(each.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> with_inherited(const std::vector<std::string>& overrides) {
  std::vector<std::string> all = overrides;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('=') + 1);
    const bool overridden =
        std::ranges::any_of(overrides, [&](const std::string& each) { return each.starts_with(name); });
    // Google Benchmark takes its flags from the environment too, and some would change what it measures.
    if (!overridden && !name.starts_with("BENCHMARK_")) all.emplace_back(text);
  }
  return all;
}

[[noreturn]] void become_worker(pid_t parent, int socket, const char* program, char* const* arguments,
                                char* const* environment) {
  // In a group of its own, so that Ctrl-C reaches only the harness.
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  dup2(socket, kWorkerSocket);
  fcntl(kWorkerSocket, F_SETFD, 0);
  // What a kernel prints must not mix with the harness's own output.
  dup2(STDERR_FILENO, STDOUT_FILENO);
  execvpe(program, arguments, environment);
  _exit(127);
}

}  // namespace

ChildProcess::ChildProcess(const std::string& program, const std::vector<std::string>& arguments,
                           const std::vector<std::string>& environment) {
  const std::vector<std::string> whole_environment = with_inherited(environment);
  const std::vector<char*> argv = pointers_to(arguments);
  const std::vector<char*> envp = pointers_to(whole_environment);
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot open a socket to a worker");
  }
  // Tensors go through it, and each time that it is full the processes take turns. Linux may grant less.
  const int room = 1 << 20;
  for (const int socket : sockets) setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ == 0) become_worker(parent, sockets[1], program.c_str(), argv.data(), envp.data());
  const int cause = errno;
  close(sockets[1]);
  if (pid_ < 0) {
    close(sockets[0]);
    throw std::system_error(cause, std::generic_category(), "cannot start a worker");
  }
  setpgid(pid_, pid_);
  socket_ = sockets[0];
}

ChildProcess::~ChildProcess() {
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
  close(socket_);
}

void ChildProcess::suspend() const { kill(pid_, SIGSTOP); }
void ChildProcess::resume() const { kill(pid_, SIGCONT); }

std::string ChildProcess::cause_of_death() const {
  // The socket closes just before the process ends. It is left unreaped, so that its number stays taken.
  constexpr int kMillisecondsToDie = 5000;
  siginfo_t end{};
  for (int waited = 0; waited < kMillisecondsToDie; ++waited) {
    if (waitid(P_PID, pid_, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid != 0) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (end.si_pid == 0) return "stopped answering sensibly";
  if (end.si_code == CLD_EXITED) return fmt::format("exited with status {}", end.si_status);
  if (end.si_status == SIGKILL) return "was killed by SIGKILL, as happens when memory runs out";
  const char* name = sigabbrev_np(end.si_status);
  return fmt::format("died of SIG{} ({})", name != nullptr ? name : "RT", strsignal(end.si_status));
}

std::set<std::filesystem::path> code_files_of(pid_t process) {
  std::set<std::filesystem::path> files;
  std::ifstream mappings(fmt::format("/proc/{}/maps", process));
  // A line has the addresses, permissions such as r-xp, three numbers, and any path.
  for (std::string line; std::getline(mappings, line);) {
    const std::string path = line.substr(std::min(line.find('/'), line.size()));
    if (std::error_code absent;
        line.at(line.find(' ') + 3) == 'x' && std::filesystem::is_regular_file(path, absent))
      files.insert(path);
  }
  return files;
}

}  // namespace ulpbench
