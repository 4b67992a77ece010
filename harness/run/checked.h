#pragma once

#include "harness/run/worker.h"
#include "reference/judge/judge.h"

namespace ulpbench {

/// What the calls of one kernel have shown.
struct Checked {
  Verdict verdict;
  std::vector<Values> outputs;  ///< Those that the verdict is about; empty if the kernel gave none.
  bool outputs_show_it = true;  ///< False for a verdict that is only on record, or on other data.
  std::string cause;            ///< What the kernel did, where the values alone do not say.
  std::vector<std::string> warnings;
  std::optional<Digests> digests;
};

inline void add_remark(const std::string& remark, std::string& message) {
  message += (message.empty() || remark.empty() ? "" : "; ") + remark;
}

/// Makes it a failure of this kind, and keeps what the values showed.
void fail_as(Fault fault, const std::string& message, Verdict& verdict);

/// Makes it a failure if there is any.
void add_damage(const std::optional<Damage>& damage, Verdict& verdict);

Verdict verdict_of(const NoResult& failure);

/// Why a kernel that was right cannot be relied on.
inline std::string declined_later(const std::string& reason) {
  return "it took the problem once, and then declined it: " + reason;
}

/// The verdict on the outputs, and on any damage. If the worker did not send them, `known` is theirs.
Verdict verdict_of(const Execution& execution, const Verdict& known, Judge& judge);

/// Makes it a failure if the kernel left the rounding mode changed, and warns of flush-to-zero.
void judge_float_state(const FloatState& left, Checked& checked);

}  // namespace ulpbench
