#pragma once

#include <sys/types.h>

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace ulpbench {

/// Another copy or build of this program, with a socket to it. It is spawned and not just forked, since
/// libgomp hangs after a fork. It is killed, with anything that it started, when this object goes; and it
/// dies with the harness.
class ChildProcess {
 public:
  /// `environment` holds NAME=VALUE entries that override the inherited ones.
  ChildProcess(const std::string& program, const std::vector<std::string>& arguments,
               const std::vector<std::string>& environment);
  ~ChildProcess();
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  [[nodiscard]] int socket() const { return socket_; }

  /// A suspended worker's idle threads cannot spin on the cores that others are being timed on.
  void suspend() const;
  void resume() const;

  /// Once the socket has closed: how the process ended, as "died of SIGSEGV (Segmentation fault)".
  [[nodiscard]] std::string cause_of_death() const;

  [[nodiscard]] pid_t id() const { return pid_; }

 private:
  pid_t pid_ = -1;
  int socket_ = -1;
};

/// The files whose code a process has loaded: its program and its libraries.
std::set<std::filesystem::path> code_files_of(pid_t process);

}  // namespace ulpbench
