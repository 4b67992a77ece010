#include "harness/run/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "reference/support/parallel.h"

namespace ulpbench {

void Channel::wait_until_ready(short event) {
  constexpr int kPollMilliseconds = 50;
  if (errno != EAGAIN && errno != EINTR) throw ChannelClosed();
  pollfd request{socket_, event, 0};
  for (;;) {
    const Stopwatch stopwatch;
    const int ready = poll(&request, 1, limit_ns_ ? kPollMilliseconds : -1);
    // A far longer wait than was asked for means that this process was suspended, which is not the kernel's
    // time.
    waited_ns_ += std::min(stopwatch.nanoseconds(), 2e6 * kPollMilliseconds);
    throw_if_stopped();
    if (limit_ns_ && waited_ns_ > *limit_ns_) throw ChannelTimedOut();
    if (ready > 0) return;
  }
}

void Channel::send_bytes(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0) {
      wait_until_ready(POLLOUT);
    } else {
      bytes = bytes.subspan(sent);
    }
  }
}

void Channel::receive_bytes(std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t received = recv(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (received == 0) throw ChannelClosed();
    if (received < 0) {
      wait_until_ready(POLLIN);
    } else {
      bytes = bytes.subspan(received);
    }
  }
}

}  // namespace ulpbench
