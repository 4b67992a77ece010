#include "reference/judge/status.h"

#include <algorithm>

#include "reference/support/error.h"

namespace ulpbench {

Fault parse_fault(std::string_view name) {
  const auto* const found = std::ranges::find(kFaultNames, folded(name), folded);
  if (found == kFaultNames.end())
    reject_unknown("kind of failure", name, {kFaultNames.begin(), kFaultNames.end()});
  return static_cast<Fault>(found - kFaultNames.begin());
}

}  // namespace ulpbench
