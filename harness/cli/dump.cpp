#include "harness/accuracy/element.h"
#include "harness/cli/commands.h"
#include "harness/cli/terminal.h"
#include "harness/results/results.h"
#include "harness/suite/files.h"
#include "harness/suite/npy.h"
#include "reference/support/error.h"

namespace ulpbench::cli {

int dump(const Arguments& arguments) {
  const Case test = load_one_case(arguments.selection);
  require_runnable(test, arguments.run.seed, 0);
  const std::filesystem::path folder = arguments.out;
  require_writable(folder / "expected_0.npy");
  const auto save = [&](const std::string& name, const std::string& bytes) {
    write_atomically(folder / (name + ".npy"), bytes);
    print_line("wrote " + printable(shown_path(folder / (name + ".npy"))));
  };

  const ValuesByName inputs = test.input_values(arguments.run.seed);
  for (const Tensor* tensor : test.problem.tensors_read())
    save(tensor->name, npy_bytes(tensor->shape, inputs.at(tensor->name)));

  Judge judge(test, inputs);
  for (size_t i = 0; i < test.problem.outputs.size(); ++i) {
    const Operand& output = test.problem.outputs[i];
    std::vector<double> values;
    std::vector<double> tolerances;
    for (const naive::Real reference : judge.expected()[i].data) {
      const Expectation expectation(output.dtype, reference, test.tolerance);
      values.push_back(expectation.value());
      tolerances.push_back(expectation.tolerance());
    }
    save(fmt::format("expected_{}", i), npy_bytes(output.shape, values));
    save(fmt::format("tolerance_{}", i), npy_bytes(output.shape, tolerances));
  }
  return kAllWell;
}

}  // namespace ulpbench::cli
