#include "kernels/openmp/plan.h"

#include <utility>

#include "kernels/openmp/simd/target.h"

namespace ulpbench::openmp {

template <class T>
void Plan<T>::run() {
  for (const Step& step : steps_) step();
  for (const Pipeline<T>& store : stores_) store.run();
}

template <class T>
void Plan<T>::export_outputs() {
  for (const Pipeline<T>& copy : exports_) copy.run();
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
typename Plan<T>::Step Plan<T>::set_aside(const std::function<void()>& add_steps) {
  std::vector<Step> steps = std::exchange(steps_, {});
  add_steps();
  std::swap(steps, steps_);
  return [steps = std::move(steps)] {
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
Result<T> Plan<T>::result_at(const View& array, Stages stages) {
  if (stages.empty()) return {array.stored.first<T>(), nullptr};
  return {array.stored.first<T>(), std::make_shared<Pipeline<T>>(array, std::move(stages), array)};
}

template <class T>
Result<T> Plan<T>::result(const View& destination, Stages stages) {
  if (destination.is_dense<T>()) return result_at(destination, std::move(stages));
  staged_ = true;
  const View array = scratch(destination.shape);
  stores_.emplace_back(array, Stages{}, destination);
  return result_at(array, std::move(stages));
}

template <class T>
Result<T> Plan<T>::result_in_order(const Dims& order, Stages stages) {
  for (Stage& stage : stages) {
    if (stage.operand) stage.operand = stage.operand->broadcast_to(problem.output().shape).permuted(order);
  }
  choose(problem.output(), order);
  View destination = output().permuted(order);
  if (problem.output().layout.any && destination.is_strided<T>()) {
    const View arranged = scratch(destination.shape);
    exports_.emplace_back(arranged, Stages{}, destination);
    destination = arranged;
  }
  return result(destination, std::move(stages));
}

template class Plan<float>;
template class Plan<double>;

}  // namespace ulpbench::openmp
