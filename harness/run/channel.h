// Messages between the harness and a worker, over a socket. Both ends have the same kProtocolVersion.
#pragma once

#include <array>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "harness/support/clock.h"
#include "reference/support/pages.h"

namespace ulpbench {

/// The other end has gone.
class ChannelClosed : public std::exception {};
class ChannelTimedOut : public std::exception {};

class Channel {
 public:
  /// Does not own the socket.
  explicit Channel(int socket) : socket_(socket) {}

  /// From now on, waiting throws ChannelTimedOut once `seconds` have passed, and Interrupted on a stop
  /// request.
  void set_time_limit(double seconds) {
    waited_ns_ = 0;
    limit_ns_ = seconds * 1e9;
  }

  /// Sends what has been gathered. Receiving does that too.
  void flush();

  /// Safe in a signal handler while the other end is reading.
  template <class Plain>
    requires std::is_trivially_copyable_v<Plain>
  void send(const Plain& value) {
    send_bytes(std::as_bytes(std::span(&value, 1)));
  }

  template <class Item>
  void send_list(std::span<const Item> items) {
    send(items.size());
    send_bytes(std::as_bytes(items));
  }
  void send_text(std::string_view text) { send_list<char>(text); }

  template <class Plain>
    requires std::is_trivially_copyable_v<Plain>
  Plain receive() {
    Plain value;
    receive_bytes(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  /// A longer list than `most` means that the other end is corrupt, and counts as closed.
  template <class List>
  List receive_list(size_t most) {
    const auto size = receive<size_t>();
    if (size > most) throw ChannelClosed();
    auto items = large_list<List>(size);
    receive_bytes(std::as_writable_bytes(std::span(items)));
    return items;
  }
  std::string receive_text() { return receive_list<std::string>(size_t{1} << 24); }

 private:
  void send_bytes(std::span<const std::byte> bytes);
  void write_all(std::span<const std::byte> bytes);
  size_t read_some(std::span<std::byte> room);
  void receive_bytes(std::span<std::byte> bytes);
  void wait_until_ready(short event);

  // A message has many small parts, and each system call may wake the other process.
  using Buffer = std::array<std::byte, 4096>;

  int socket_;
  Buffer outgoing_{};
  size_t gathered_ = 0;
  Buffer incoming_{};
  size_t unread_begin_ = 0;
  size_t unread_end_ = 0;
  std::optional<double> limit_ns_;
  double waited_ns_ = 0;
};

}  // namespace ulpbench
