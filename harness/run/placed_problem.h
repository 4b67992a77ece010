#pragma once

#include <list>

#include "harness/run/device_memory.h"
#include "harness/run/drill.h"
#include "kernels/backend.h"
#include "reference/judge/status.h"

namespace ulpbench {

/// Something that a kernel did to memory that was not its to change.
struct Damage {
  Fault fault;
  std::string message;

  auto parts() { return std::tie(fault, message); }
};

/// A problem whose tensors lie in guarded buffers, with poison in the outputs and in the gaps between
/// elements.
class PlacedProblem final : public Arena {
 public:
  /// `inputs` must outlive this. A tensor that it lacks is another kernel's output, and has its address
  /// already. `twins` is null for a back end with no device, and otherwise outlives this too.
  PlacedProblem(Problem problem, const ValuesByName& inputs, Placement placement, DeviceMemory* twins);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  /// With the addresses that its back end works on.
  [[nodiscard]] const Problem& problem_for_kernel() const { return on_device_ ? *on_device_ : problem_; }

  /// For one of its tensors, whose values in `inputs` have changed.
  void store_input(const Tensor& tensor);

  /// These do nothing without a device. Another kernel's output is copied in, but not out.
  void copy_to_device() const;
  void copy_from_device() const;
  /// One call, on the data that the host holds, which then holds the results.
  void run(Kernel& kernel) const;

  std::byte* allocate(Dim bytes) override;
  /// The time that allocate has taken, which is the harness's and not the kernel's.
  [[nodiscard]] double allocation_ns() const { return allocation_ns_; }

  /// Undoes a run in place.
  void restore_first_input() const;

  /// Gives these inputs other data, and the rest their own.
  void alter(Altered altered);
  /// Sets the buffers up as the call asks.
  void set_up(const Call& call, Kernel& kernel);
  /// For a backward pass. All gradients hold poison meanwhile, so it can do no work that needs them.
  void run_forward(Kernel& kernel) const;

  /// Puts back what alter replaced in other kernels' outputs.
  void give_back_borrowed();

  /// Inputs count only while they have their own data. One that was changed gets that back, so that the next
  /// call can be judged too.
  std::optional<Damage> find_damage();
  [[nodiscard]] Digest digest_of_outputs() const;

 private:
  void place(Tensor& tensor, bool writes_all);
  [[nodiscard]] std::optional<std::string> find_stray_write() const;
  [[nodiscard]] std::optional<Damage> find_damage_between_elements(const Tensor& tensor,
                                                                   bool is_output) const;

  Problem problem_;
  const ValuesByName& inputs_;
  Placement placement_;
  std::list<GuardedBuffer> buffers_;
  DeviceMemory* twins_;
  std::optional<Problem> on_device_;
  std::vector<const DeviceBuffer*> device_buffers_;
  std::vector<std::byte> first_input_;
  std::map<std::string, Digest> as_stored_;                  ///< Of its own inputs, except one in place.
  std::vector<std::pair<const Operand*, Values>> borrowed_;  ///< While they are altered.
  Altered altered_ = kNoInput;
  double allocation_ns_ = 0;
};

/// Whether `code` is what an element that was never written holds under this placement.
bool is_poison(DType dtype, Code code, Placement placement);

}  // namespace ulpbench
