#pragma once

#include "kernels/backend.h"
#include "kernels/openmp/pipeline.h"

namespace ulpbench::openmp {

/// Uninitialised.
template <class T>
T* allocate_in(Arena& arena, Dim count) {
  return reinterpret_cast<T*>(arena.allocate(count * Dim{sizeof(T)}));
}

/// A dense array for a core to fill, and the stages that follow it.
template <class T>
struct Result {
  T* data;
  std::function<void(Dim, Dim)> epilogue;
  /// Set if that is all that the epilogue does. A core may then apply it in registers, and not call finish.
  std::optional<simd::Clamp> clamp;
  /// Likewise. A core that applies it need not write to `data` at all.
  std::optional<simd::Rescale> rescale;

  /// The core calls this on each piece as it completes it, while the piece is still in cache.
  void finish(const T* first, Dim count) const {
    if (epilogue) epilogue(first - data, first - data + count);
  }
};

/// A kernel as a list of steps in the arithmetic type T.
template <class T>
class Plan final : public Kernel {
 public:
  using Step = std::function<void()>;

  Plan(Problem to_compute, Arena& memory);

  Problem problem;  ///< Only a matmul's two factors still have a second scale.
  Arena& arena;
  std::string core;  ///< Names the implementation. A step may change it.

  void run_forward() override;
  void run() override;
  void export_outputs() override;
  [[nodiscard]] LayoutTags chosen_layouts() const override { return chosen_; }
  [[nodiscard]] std::string implementation() const override;

  [[nodiscard]] View input(size_t index) const { return View::of(problem.input(index)); }
  [[nodiscard]] View output(size_t index = 0) const {
    return index == 0 && unfinished_ ? *unfinished_ : View::of(problem.outputs[index]);
  }
  /// The post-ops, with their operands broadcast to the output's shape.
  [[nodiscard]] Stages post_ops() const;

  /// Whether an input may be rearranged while preparing: its layout is `any` and its type needs no change.
  [[nodiscard]] bool may_prepack(size_t index) const;
  /// The input, laid out with its axes in `order` if may_prepack allows it.
  View input_preferring(size_t index, const Dims& order);

  /// The output with its axes in `order`. If its layout is `any`, it lies in that order too.
  View output_preferring(size_t index, const Dims& order);

  T* allocate(Dim count) { return allocate_in<T>(arena, count); }
  View scratch(const Shape& shape) { return View::dense(allocate(element_count(shape)), shape); }
  /// With its axes in the same order in memory.
  View scratch_like(const View& view);
  View scalar(double value);

  void add(Step step) { steps_.push_back(std::move(step)); }
  /// A step that only brings an operand into the core's form.
  void add_staging(Step step);
  void add(const View& source, Stages stages, const View& destination);

  /// The steps that `add_steps` adds, as one step that is not part of the plan.
  Step set_aside(const std::function<void()>& add_steps);

  /// Puts those steps in the forward pass, which is not timed. They may only make what that would have saved.
  void in_forward_pass(const std::function<void()>& add_steps) {
    forward_steps_.push_back(set_aside(add_steps));
  }
  /// Another kernel, as a step of this one.
  void adopt(const std::shared_ptr<Kernel>& kernel);

  /// A row-major copy of the view, made by a new step.
  View copy(const View& view);
  /// The view's elements in row-major order: where they lie, or else in a copy.
  const T* dense(const View& view);

  /// An input of indices, in row-major order.
  const int32_t* indices(size_t index);
  /// Adds a step that `fills` a row-major array with indices, and stores them in the destination.
  void add_indices(const View& destination, const std::function<void(int32_t*)>& fills);

  /// Where a core writes the elements of `destination` in row-major order. If that is not the destination
  /// itself, they are stored there after all steps.
  T* result(const View& destination);
  /// The same, with stages between, for a core of type U that calls finish on every piece.
  template <class U>
  Result<U> finished_result(const View& destination, Stages stages);
  /// The same for the first output with its axes in `order`; `stages` are in the output's own axes.
  template <class U = T>
  Result<U> result_in_order(const Dims& order, Stages stages);

 private:
  void choose(const Tensor& tensor, const Dims& order);

  std::vector<Step> forward_steps_;
  std::vector<Step> steps_;
  std::vector<Pipeline<T>> stores_;
  /// For post-ops that no core applies: what stands in for the first output, and the last pass over it.
  std::optional<View> unfinished_;
  std::optional<Pipeline<T>> finish_;
  std::vector<Step> exports_;
  LayoutTags chosen_;
  bool staged_ = false;
};

}  // namespace ulpbench::openmp
