#include "harness/run/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <utility>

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

void Channel::flush() { write_all(std::span(outgoing_).first(std::exchange(gathered_, 0))); }

void Channel::send_bytes(std::span<const std::byte> bytes) {
  if (gathered_ + bytes.size() > outgoing_.size()) flush();
  if (bytes.size() > outgoing_.size()) return write_all(bytes);
  std::ranges::copy(bytes, outgoing_.begin() + gathered_);
  gathered_ += bytes.size();
}

void Channel::write_all(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0) {
      wait_until_ready(POLLOUT);
    } else {
      bytes = bytes.subspan(sent);
    }
  }
}

size_t Channel::read_some(std::span<std::byte> room) {
  for (;;) {
    const ssize_t received = recv(socket_, room.data(), room.size(), MSG_DONTWAIT);
    if (received > 0) return received;
    if (received == 0) throw ChannelClosed();
    wait_until_ready(POLLIN);
  }
}

void Channel::receive_bytes(std::span<std::byte> bytes) {
  flush();
  while (!bytes.empty()) {
    size_t taken = std::min(bytes.size(), unread_end_ - unread_begin_);
    if (taken > 0) {
      std::copy_n(incoming_.begin() + unread_begin_, taken, bytes.begin());
      unread_begin_ += taken;
    } else if (bytes.size() >= incoming_.size()) {
      taken = read_some(bytes);
    } else {
      unread_end_ = read_some(incoming_);
      unread_begin_ = 0;
    }
    bytes = bytes.subspan(taken);
  }
}

}  // namespace ulpbench
