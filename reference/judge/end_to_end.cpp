#include "reference/judge/end_to_end.h"

#include <algorithm>

namespace ulpbench {

EndToEnd end_to_end_error(const naive::Arrays& expected, const std::vector<Values>& actual) {
  EndToEnd result;
  for (size_t output = 0; output < expected.size(); ++output) {
    const Values& values = actual.at(output);
    double squared_errors = 0;
    double squared_values = 0;
    for (Dim i = 0; i < values.size(); ++i) {
      const double value = values.dtype == DType::f32 ? expected[output][i].value
                                                      : round_to(values.dtype, expected[output][i].value);
      if (!std::isfinite(values[i]) &&
          (std::isnan(values[i]) ? std::isnan(value) : values[i] == round_to(values.dtype, value)))
        continue;
      const double error = std::isfinite(values[i] - value) ? std::abs(values[i] - value) : naive::kInfinity;
      result.max_error = std::max(result.max_error, error);
      squared_errors += error * error;
      if (std::isfinite(value)) squared_values += value * value;
    }
    if (squared_errors > 0)
      result.relative_rms = std::max(result.relative_rms, std::sqrt(squared_errors / squared_values));
  }
  return result;
}

}  // namespace ulpbench
