// Messages between the harness and a worker, over a socket. Both ends have the same kProtocolVersion.
#pragma once

#include <algorithm>
#include <array>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include "harness/support/clock.h"
#include "reference/support/pages.h"

namespace ulpbench {

/// The other end has gone.
class ChannelClosed : public std::exception {};
class ChannelTimedOut : public std::exception {};

template <class Value>
  requires requires(Value& value) { value.parts(); }
auto parts_of(Value& value) {
  return value.parts();
}

template <class First, class Second>
auto parts_of(std::pair<First, Second>& pair) {
  return std::tie(pair.first, pair.second);
}

template <class Value>
concept HasParts = requires(Value& value) { parts_of(value); };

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

  /// A struct goes as its parts(), a container as its size and its items, and anything else as its bytes,
  /// which is safe in a signal handler while the other end is reading.
  template <class Value>
  void send(const Value& value) {
    if constexpr (HasParts<Value>) {
      std::apply([&](const auto&... parts) { (send(parts), ...); }, parts_of(const_cast<Value&>(value)));
    } else if constexpr (std::is_trivially_copyable_v<Value>) {
      send_bytes(std::as_bytes(std::span(&value, 1)));
    } else if constexpr (requires { value.has_value(); }) {
      send(value.has_value());
      if (value) send(*value);
    } else {
      send(value.size());
      for (const auto& item : value) send(item);
    }
  }

  template <class Item>
  void send_list(std::span<const Item> items) {
    send(items.size());
    send_bytes(std::as_bytes(items));
  }

  template <class Value>
  Value receive() {
    Value value{};
    if constexpr (HasParts<Value>) {
      std::apply(
          [&](auto&... parts) { ((parts = receive<std::remove_reference_t<decltype(parts)>>()), ...); },
          parts_of(value));
    } else if constexpr (std::is_trivially_copyable_v<Value>) {
      receive_bytes(std::as_writable_bytes(std::span(&value, 1)));
    } else if constexpr (requires { value.has_value(); }) {
      if (receive<bool>()) value = receive<typename Value::value_type>();
    } else {
      const auto size = receive<size_t>();
      if (size > kLongestList) throw ChannelClosed();
      for (size_t i = 0; i < size; ++i) value.push_back(receive<typename Value::value_type>());
    }
    return value;
  }

  /// A longer list than `most` means that the other end is corrupt, and counts as closed.
  template <class List>
  List receive_list(size_t most) {
    const auto size = receive<size_t>();
    if (size > most) throw ChannelClosed();
    // A part at a time, so that it is zeroed in the cache, and while the other end sends.
    constexpr size_t kItemsAtOnce = size_t{1} << 16;
    auto items = list_with_room<List>(size);
    for (size_t done = 0; done < size; done = items.size()) {
      items.resize(std::min(size, done + kItemsAtOnce));
      receive_bytes(std::as_writable_bytes(std::span(items).subspan(done)));
    }
    return items;
  }

 private:
  static constexpr size_t kLongestList = size_t{1} << 24;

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
