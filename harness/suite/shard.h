#pragma once

#include "harness/suite/case.h"

namespace ulpbench {

struct Shard {
  int index = 1;  ///< Counts from 1.
  int count = 1;

  bool operator==(const Shard&) const = default;
};

/// The shard's cases, in their order. The split depends only on the cases, and evens out their work.
std::vector<Case> cases_of_shard(std::vector<Case> cases, Shard shard);

}  // namespace ulpbench
