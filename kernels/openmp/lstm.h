#pragma once

#include "kernels/openmp/plan.h"

namespace ulpbench::openmp {

/// What the backward pass needs. Each is [directions, steps, batch, ...]. The states are 0 past the end of a
/// sequence.
template <class T>
struct LstmHistory {
  T* gates;  ///< After their activations.
  T* h_before;
  T* c_before;
  T* c_after;
};

/// Without `keeps_history`, only the gates are there.
template <class T>
LstmHistory<T> add_lstm(const Lstm& lstm, bool keeps_history, Plan<T>& plan);

}  // namespace ulpbench::openmp
