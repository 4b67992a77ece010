// ulpbench._core. _core.pyi describes it.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <unistd.h>

#include <cfenv>

#include "harness/support/files.h"
#include "harness/support/json_node.h"
#include "python/core/judgement.h"
#include "reference/support/parallel.h"

namespace ulpbench::python {
namespace {

namespace nb = nanobind;

using Bytes = nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// While Python shuts down, it ends a daemon thread that asks for the GIL by unwinding it, which no C++
/// survives.
void retake_gil(PyThreadState* state, std::atomic<bool>& is_stopped) {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    is_stopped = true;
    for (;;) pause();
  }
}

/// On another thread and without the GIL, while this one watches for Ctrl-C.
template <class Work>
auto interruptibly(const Work& work) {
  constexpr std::chrono::milliseconds kPatience{50};
  std::atomic<bool> is_stopped = false;
  const StopScope scope(&is_stopped);
  auto result = in_background([&] {
    // The caller may flush subnormal numbers, or round another way.
    std::fesetenv(FE_DFL_ENV);
    return work();
  });
  const auto is_ready = [&] {
    PyThreadState* const state = PyEval_SaveThread();
    const std::future_status status = result.wait_for(kPatience);
    retake_gil(state, is_stopped);
    return status == std::future_status::ready;
  };
  while (!is_ready()) is_stopped = is_stopped || PyErr_CheckSignals() != 0;
  if (is_stopped) throw nb::python_error();
  return result.get();
}

std::unique_ptr<Judgement> judge(const Case& test, const std::vector<Bytes>& inputs,
                                 const std::vector<Bytes>& outputs, const std::string& library) {
  const auto values_of = [](const std::vector<Bytes>& arrays, const auto& tensor_at) {
    std::vector<Values> all;
    for (const Bytes& array : arrays)
      all.push_back(values_from(std::as_bytes(std::span(array.data(), array.size())), tensor_at(all.size())));
    return all;
  };
  return interruptibly([&] {
    const std::vector<const Tensor*> tensors = test.inputs();
    require(outputs.size() == test.outputs().size(), "the case has {} output(s)", test.outputs().size());
    return std::make_unique<Judgement>(
        test, values_of(inputs, [&](size_t i) -> const Tensor& { return *tensors.at(i); }),
        values_of(outputs, [&](size_t i) -> const Tensor& { return test.outputs()[i]; }), library);
  });
}

/// A DLPack tensor's type code and bits, and its elements as unsigned integers, which NumPy has in every
/// width.
auto read_dlpack(const nb::ndarray<nb::ro, nb::device::cpu>& tensor) {
  const nb::dlpack::dtype type = tensor.dtype();
  require(type.lanes == 1 && type.bits % 8 == 0 && type.bits <= 64,
          "a DLPack type of {} lane(s) of {} bits has no counterpart", type.lanes, type.bits);
  const std::vector<size_t> shape(tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim());
  nb::ndarray<nb::numpy, nb::ro> bits(tensor.data(), shape.size(), shape.data(), nb::handle(),
                                      tensor.stride_ptr(),
                                      {static_cast<uint8_t>(nb::dlpack::dtype_code::UInt), type.bits, 1});
  return std::tuple(type.code, type.bits, bits.cast(nb::rv_policy::copy));
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InvalidInput& error) {
    PyErr_SetString(PyExc_ValueError, valid_utf8(error.what()).c_str());
  } catch (const std::system_error& error) {
    PyErr_SetString(PyExc_OSError, valid_utf8(error.what()).c_str());
  }
}

void define(nb::module_& module) {
  // A verdict may well outlive the interpreter, in a traceback or a daemon thread.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("version") = program_version();
  nb::class_<Case>(module, "Case")
      .def("__init__",
           [](Case* place, const std::string& text) {
             new (place) Case(interruptibly([&] { return case_without_data(text); }));
           })
      .def_prop_ro("output_shapes",
                   [](const Case& test) {
                     Shapes shapes;
                     for (const Operand& output : test.outputs()) shapes.push_back(output.shape);
                     return shapes;
                   })
      .def(
          "judge",
          [](const Case& test, const std::vector<Bytes>& inputs, const std::vector<Bytes>& outputs,
             const std::string& library) { return judge(test, inputs, outputs, library).release(); },
          nb::rv_policy::take_ownership);
  nb::class_<Judgement>(module, "Judgement")
      .def(
          "add_conduct",
          [](Judgement& self, const std::optional<std::string>& kind, const std::string& cause) {
            self.add_conduct({kind ? std::optional(parse_fault(*kind)) : std::nullopt, cause});
          },
          nb::arg("kind").none(), nb::arg("cause"))
      .def("add_times", &Judgement::add_times)
      .def("results_text", &Judgement::results_text)
      .def("save", [](Judgement& self, const std::filesystem::path& folder, const std::string& name,
                      bool makes_folder) {
        return interruptibly([&] { return self.save(folder, name, makes_folder); });
      });
  module.def("read_dlpack", read_dlpack);
  module.def("require_writable", require_writable);
  module.def("write_results", write_results);
}

}  // namespace
}  // namespace ulpbench::python

NB_MODULE(_core, module) { ulpbench::python::define(module); }  // NOLINT(performance-unnecessary-value-param)
