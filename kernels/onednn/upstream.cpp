#include "kernels/onednn/upstream.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <fstream>

namespace ulpbench::onednn {
namespace {

[[noreturn]] void create_verbosely(const std::vector<Description>& descriptions, const dnnl::engine& engine,
                                   int output) {
  constexpr unsigned kMostSeconds = 5;
  // The worker's handlers would answer for it.
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGALRM}) std::signal(signal, SIG_DFL);
  alarm(kMostSeconds);
  dup2(output, STDOUT_FILENO);
  try {
    dnnl::set_verbose(2);
    for (const Description& each : descriptions) const dnnl::primitive created(each.create(engine).get());
  } catch (const dnnl::error&) {
    _exit(1);
  }
  _exit(0);
}

}  // namespace

std::string verbose_lines(const std::vector<Description>& descriptions, const dnnl::engine& engine) {
  const int file = memfd_create("verbose", MFD_CLOEXEC);
  if (file < 0) return "";
  std::fflush(stdout);
  // In a process of its own, since creating a primitive may be what crashes.
  const pid_t child = fork();
  if (child == 0) create_verbosely(descriptions, engine, file);
  if (child > 0) waitpid(child, nullptr, 0);
  std::ifstream printed(fmt::format("/proc/self/fd/{}", file));
  close(file);
  std::string text;
  for (std::string line; std::getline(printed, line);) {
    if (line.find(",create:") != std::string::npos) text += line + "\n";
  }
  return text;
}

std::vector<std::string> broken_restrictions(const Problem& problem) {
  std::vector<std::string> broken;
  const Operand& y = problem.output();
  const bool is_matmul = is_contraction(problem.layer) && signature_of(problem.layer).axes == Axes::rows &&
                         problem.binding == Binding::usual;
  if (is_matmul && !y.shape.empty() &&
      (!y.layout.blocks.empty() || (y.shape.back() > 1 && y.layout.strides.back() != 1)))
    broken.emplace_back("the destination of a matmul should be plain, with its last axis contiguous");
  for (size_t i = 0; is_matmul && i < 2; ++i) {
    const Operand& matrix = problem.input(i);
    const auto is_contiguous = [&](Dim back) {
      return matrix.shape.end()[-back] <= 1 || matrix.layout.strides.end()[-back] == 1;
    };
    if (rank(matrix.shape) >= 2 && matrix.layout.blocks.empty() && !is_contiguous(1) && !is_contiguous(2))
      broken.push_back(fmt::format("one of the last two axes of {} must be contiguous", matrix.name));
  }
  for (const PostOp& post_op : problem.post_ops) {
    if (post_op.binding == Binding::sum && post_op.input.value().zero_point && !is_integer(y.dtype))
      broken.emplace_back("a sum post-op has a zero point only on integers");
  }
  return broken;
}

}  // namespace ulpbench::onednn
