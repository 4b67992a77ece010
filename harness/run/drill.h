// A series of calls of one prepared kernel, or of one chain of them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "harness/run/guarded_buffer.h"

namespace ulpbench {

/// Which inputs hold other data in place of their own: a bit for each of alterable_inputs. The last bit
/// stands for all that are left.
using Altered = uint8_t;
constexpr size_t kAlteredBits = 8;
constexpr Altered kNoInput = 0;
constexpr Altered kEveryInput = 0xff;

constexpr Altered bit_of(size_t input) {
  return static_cast<Altered>(1U << std::min(input, kAlteredBits - 1));
}
constexpr bool includes(Altered altered, size_t input) { return (altered & bit_of(input)) != 0; }

/// Of the outputs of one problem. It means something only to the worker that gave it.
using Digest = uint64_t;

/// What a kernel gave when it was checked, so that later calls need no second judging.
struct Digests {
  Digest real = 0;
  Digest on_other_data = 0;
};

struct Call {
  Altered altered = kNoInput;
  bool poisons = false;  ///< Whether the outputs get their poison back first.
  bool runs = true;      ///< If not, it only reports what the buffers hold.
  bool sends = false;    ///< Whether even known outputs are sent.
};

struct Drill {
  std::optional<Placement> placement;  ///< For a new preparation. Without one, the timed kernels are called.
  Altered altered_in_prepare = kNoInput;
  /// For each problem, of outputs that need not be sent. If empty, those of the first call on the real data.
  std::vector<Digest> known;
  std::vector<Call> calls;
  std::vector<Digest> known_on_other_data;  ///< The same, for calls that alter every input.

  auto parts() { return std::tie(placement, altered_in_prepare, known, calls, known_on_other_data); }
};

}  // namespace ulpbench
