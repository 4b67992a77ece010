// A run as passes over its cases. The first checks each one and takes its first samples; the others only
// time. So a case's samples are spread over the whole run, and show the noise that lies between runs.
#pragma once

#include <future>

#include "harness/cli/session.h"
#include "harness/repro/reruns.h"

namespace ulpbench::cli {

class Passes {
 public:
  /// `results` may have the rows of an earlier, interrupted run.
  Passes(const Arguments& arguments, const std::vector<Case>& cases, Runner& runner, Results& results)
      : arguments_(arguments), cases_(cases), runner_(runner), results_(results) {}

  /// `checkpoint` is called between cases.
  void run(const std::function<void()>& checkpoint);

 private:
  void visit(size_t index, int pass);
  std::vector<Row> check(size_t index);
  /// Adds to each row what its reader needs. `is_news` says which of them are to be looked into.
  std::vector<Row> report_on(Trial& trial, std::vector<Outcome> outcomes,
                             const std::function<bool(size_t)>& is_news);
  void draw_inputs_ahead(size_t index);
  void follow_up(Trial& trial, Outcome& failure, const BackendInfo& backend, bool name_backend);
  void follow_up_node(const WrongNode& node, Row& row, bool name_backend) const;

  const Arguments& arguments_;
  const std::vector<Case>& cases_;
  Runner& runner_;
  Results& results_;
  Rerunner rerunner_{arguments_.run};
  std::future<ValuesByName> next_inputs_;
};

}  // namespace ulpbench::cli
