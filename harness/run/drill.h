// A series of calls of one prepared kernel, or of one chain of them.
#pragma once

#include <optional>
#include <vector>

#include "harness/run/guarded_buffer.h"

namespace ulpbench {

/// Which inputs hold other data in place of their own: an index into alterable_inputs, or one of these.
using Altered = int;
constexpr Altered kNoInput = -1;
constexpr Altered kEveryInput = -2;

constexpr bool includes(Altered altered, size_t input) {
  return altered == kEveryInput || altered == static_cast<Altered>(input);
}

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
};

struct Drill {
  std::optional<Placement> placement;  ///< For a new preparation. Without one, the timed kernels are called.
  Altered altered_in_prepare = kNoInput;
  /// For each problem, of outputs that need not be sent. If empty, those of the first call on the real data.
  std::vector<Digest> known;
  std::vector<Call> calls;
};

}  // namespace ulpbench
