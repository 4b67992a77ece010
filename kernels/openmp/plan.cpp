#include "kernels/openmp/plan.h"

#include <utility>

#include "kernels/openmp/rescale.h"
#include "kernels/openmp/simd/target.h"

namespace ulpbench::openmp {

template <class T>
Plan<T>::Plan(Problem to_compute, Arena& memory) : problem(std::move(to_compute)), arena(memory) {
  for (Operand* operand : problem.operands()) {
    const bool waits = std::holds_alternative<MatMul>(problem.layer) &&
                       (operand == &problem.input(0) || operand == &problem.input(1));
    if (!operand->tensor_scale || waits) continue;
    Tensor& scale = operand->scale.value();
    const View first = View::of({scale});
    scale.dtype = DType::f32;
    scale.data = arena.allocate(scale.bytes());
    const Pipeline<float> join(first, {binary_stage(Binary::Op::mul, View::of({*operand->tensor_scale}))},
                               View::of({scale}));
    operand->tensor_scale.reset();
    join.run();  // An operand may be packed while preparing.
    add_staging([join] { join.run(); });
  }
  if (problem.post_ops.empty() || signature_of(problem.layer).post_ops != PostOps::added) return;
  const View destination = output();
  finish_.emplace(unfinished_.emplace(scratch_like(destination)), post_ops(), destination);
  problem.post_ops.clear();
  problem.outputs[0].layout.any = false;
  staged_ = true;
}

template <class T>
const int32_t* Plan<T>::indices(size_t index) {
  const View stated = input(index);
  if (stated.is_dense<int32_t>()) return stated.stored.first<int32_t>();
  auto* const array = allocate_in<int32_t>(arena, element_count(stated.shape));
  add([copy = Pipeline<double>(stated, {}, View::dense(array, stated.shape))] { copy.run(); });
  return array;
}

template <class T>
void Plan<T>::add_indices(const View& destination, const std::function<void(int32_t*)>& fills) {
  auto* const array = allocate_in<int32_t>(arena, element_count(destination.shape));
  add([=, copy = Pipeline<double>(View::dense(array, destination.shape), {}, destination)] {
    fills(array);
    copy.run();
  });
}

template <class T>
void Plan<T>::adopt(const std::shared_ptr<Kernel>& kernel) {
  forward_steps_.emplace_back([kernel] { kernel->run_forward(); });
  add([kernel] { kernel->run(); });
  exports_.emplace_back([kernel] { kernel->export_outputs(); });
  chosen_.merge(kernel->chosen_layouts());
}

template <class T>
void Plan<T>::run_forward() {
  for (const Step& step : forward_steps_) step();
}

template <class T>
void Plan<T>::run() {
  for (const Step& step : steps_) step();
  for (const Pipeline<T>& store : stores_) store.run();
  if (finish_) finish_->run();
}

template <class T>
void Plan<T>::export_outputs() {
  for (const Step& step : exports_) step();
}

template <class T>
std::string Plan<T>::implementation() const {
  return core + (std::is_same_v<T, double> ? "+f64" : "") + (staged_ ? "+staged:" : ":") +
         std::string(simd::target_name());
}

template <class T>
Stages Plan<T>::post_ops() const {
  Stages stages;
  for (const PostOp& post_op : problem.post_ops) {
    stages.push_back({post_op.layer});
    if (post_op.input) stages.back().operand = View::of(*post_op.input).broadcast_to(problem.output().shape);
  }
  return stages;
}

template <class T>
bool Plan<T>::may_prepack(size_t index) const {
  return problem.input(index).layout.any && input(index).template is_strided<T>();
}

template <class T>
void Plan<T>::choose(const Tensor& tensor, const Dims& order) {
  if (!tensor.layout.any) return;
  std::string& tag = chosen_[tensor.name] = "";
  for (const Dim axis : order) tag += static_cast<char>('a' + axis);
}

template <class T>
View Plan<T>::input_preferring(size_t index, const Dims& order) {
  choose(problem.input(index), order);
  if (!may_prepack(index)) return input(index);
  const View source = input(index).permuted(order);
  const View arranged = scratch(source.shape);
  Pipeline<T>(source, {}, arranged).run();
  return arranged.permuted(inverse_of(order));
}

template <class T>
View Plan<T>::output_preferring(size_t index, const Dims& order) {
  choose(problem.outputs[index], order);
  View destination = output(index).permuted(order);
  if (!problem.outputs[index].layout.any || !destination.is_strided<T>()) return destination;
  View arranged = scratch(destination.shape);
  exports_.emplace_back([copy = Pipeline<T>(arranged, {}, destination)] { copy.run(); });
  return arranged;
}

template <class T>
View Plan<T>::scratch_like(const View& view) {
  const Dims order = view.memory_order();
  return scratch(view.permuted(order).shape).permuted(inverse_of(order));
}

template <class T>
View Plan<T>::scalar(double value) {
  View view = scratch({});
  *view.stored.first<T>() = static_cast<T>(value);
  return view;
}

template <class T>
void Plan<T>::add(const View& source, Stages stages, const View& destination) {
  add([pipeline = Pipeline<T>(source, std::move(stages), destination)] { pipeline.run(); });
}

template <class T>
void Plan<T>::add_staging(Step step) {
  staged_ = true;
  add(std::move(step));
}

template <class T>
typename Plan<T>::Step Plan<T>::set_aside(const std::function<void()>& add_steps) {
  std::vector<Step> steps = std::exchange(steps_, {});
  const bool staged_before = staged_;
  add_steps();
  std::swap(steps, steps_);
  return [this, steps = std::move(steps), staged = std::exchange(staged_, staged_before)] {
    staged_ = staged_ || staged;
    for (const Step& step : steps) step();
  };
}

template <class T>
View Plan<T>::copy(const View& view) {
  staged_ = true;
  View destination = scratch(view.shape);
  add(view, {}, destination);
  return destination;
}

template <class T>
const T* Plan<T>::dense(const View& view) {
  return view.is_dense<T>() ? view.stored.first<T>() : copy(view).stored.template first<T>();
}

template <class T>
T* Plan<T>::result(const View& destination) {
  if (destination.is_dense<T>()) return destination.stored.first<T>();
  staged_ = true;
  const View array = scratch(destination.shape);
  stores_.emplace_back(array, Stages{}, destination);
  return array.stored.first<T>();
}

template <class T>
template <class U>
Result<U> Plan<T>::finished_result(const View& destination, Stages stages) {
  const bool is_direct = destination.is_dense<U>();
  const View array =
      is_direct ? destination
                : View::dense(allocate_in<U>(arena, element_count(destination.shape)), destination.shape);
  Result<U> result{array.stored.first<U>()};
  staged_ = staged_ || !is_direct;
  View finished = destination;
  // A transposition is quicker whole, and as a plain copy.
  if (!destination.is_in_order()) {
    finished = std::is_same_v<U, T> ? array : scratch(destination.shape);
    stores_.emplace_back(finished, Stages{}, destination);
  }
  if (finished.stored.data == array.stored.data) {
    if (stages.empty()) return result;
    if (stages.size() == 1 && std::is_same_v<U, T>) result.clamp = as_clamp(stages[0]);
  }
  if constexpr (std::is_same_v<T, float>) {
    if (!is_direct) result.rescale = as_rescale(stages, destination, *this);
    if (result.rescale) {
      result.epilogue = [how = *result.rescale, sums = result.data](Dim begin, Dim end) {
        rescale(how, sums, begin, end);
      };
      return result;
    }
  }
  result.epilogue = [pipeline = std::make_shared<const Pipeline<T>>(array, std::move(stages), finished)](
                        Dim begin, Dim end) { pipeline->run(begin, end); };
  return result;
}

template <class T>
template <class U>
Result<U> Plan<T>::result_in_order(const Dims& order, Stages stages) {
  for (Stage& stage : stages) {
    if (stage.operand) stage.operand = stage.operand->broadcast_to(problem.output().shape).permuted(order);
  }
  return finished_result<U>(output_preferring(0, order), std::move(stages));
}

template class Plan<float>;
template class Plan<double>;
template Result<float> Plan<float>::finished_result(const View&, Stages);
template Result<double> Plan<double>::finished_result(const View&, Stages);
template Result<int32_t> Plan<float>::finished_result(const View&, Stages);
template Result<int32_t> Plan<double>::finished_result(const View&, Stages);
template Result<float> Plan<float>::result_in_order(const Dims&, Stages);
template Result<double> Plan<double>::result_in_order(const Dims&, Stages);
template Result<int32_t> Plan<float>::result_in_order(const Dims&, Stages);
template Result<int32_t> Plan<double>::result_in_order(const Dims&, Stages);

}  // namespace ulpbench::openmp
