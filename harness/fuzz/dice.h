#pragma once

#include <initializer_list>
#include <random>

#include "reference/tensor/shape.h"

namespace ulpbench {

/// Random choices that are the same on every platform, which the standard's distributions are not.
class Dice {
 public:
  /// Each `stream` of one seed is a sequence of its own.
  Dice(uint64_t seed, uint64_t stream) : engine_(std::mt19937_64(seed)() + stream) {}

  Dim below(Dim count) { return static_cast<Dim>(engine_() % static_cast<uint64_t>(count)); }
  Dim between(Dim least, Dim most) { return least + below(most - least + 1); }
  bool percent(Dim chance) { return below(100) < chance; }

  template <class Item>
  Item pick(std::initializer_list<Item> items) {
    return items.begin()[below(std::ssize(items))];
  }
  template <class Items>
  const auto& pick_from(const Items& items) {
    return items[below(std::ssize(items))];
  }

  /// 0 to count - 1 in any order.
  Dims order(Dim count) {
    Dims result = resolve_axes({}, count);
    for (Dim i = count; i > 1; --i) std::swap(result[i - 1], result[below(i)]);
    return result;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace ulpbench
