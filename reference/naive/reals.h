// A list of Real that takes two thirds of their size, until one of them has a narrow share.
#pragma once

#include <atomic>
#include <iterator>
#include <span>
#include <vector>

#include "reference/naive/real.h"
#include "reference/tensor/shape.h"

namespace ulpbench::naive {

/// Threads may set different elements at once.
class Reals {
 public:
  struct Wide {
    double value;
    double error;
  };

  struct Iterator {
    using value_type = Real;
    using difference_type = Dim;

    const Reals* list = nullptr;
    Dim position = 0;

    Real operator*() const { return (*list)[position]; }
    Iterator& operator++() {
      ++position;
      return *this;
    }
    Iterator operator++(int) { return {list, position++}; }
    bool operator==(const Iterator&) const = default;
  };

  /// Of zeros.
  explicit Reals(Dim count);

  [[nodiscard]] Dim size() const { return std::ssize(wide_); }
  [[nodiscard]] Iterator begin() const { return {this, 0}; }
  [[nodiscard]] Iterator end() const { return {this, size()}; }
  /// If not, every narrow share is 0.
  [[nodiscard]] bool has_shares() const {
    return std::atomic_ref(has_shares_).load(std::memory_order_acquire);
  }

  [[nodiscard]] std::span<const Wide> without_shares() const { return wide_; }
  Real operator[](Dim i) const { return {wide_[i].value, wide_[i].error, has_shares() ? shares_[i] : 0}; }
  void set(Dim i, Real real) {
    wide_[i] = {real.value, real.error};
    if (!has_shares()) {
      if (real.narrow_share == 0) return;
      add_shares();
    }
    shares_[i] = real.narrow_share;
  }
  void set(Dim first, std::span<const Real> reals) {
    for (const Real& real : reals) set(first++, real);
  }

 private:
  void add_shares();

  std::vector<Wide> wide_;
  std::vector<double> shares_;
  mutable bool has_shares_ = false;
};

}  // namespace ulpbench::naive
