#pragma once

#include "harness/results/text.h"
#include "tests/misbehaving.h"

namespace ulpbench::testing {

struct Baselines : Misbehaving {
  void store(std::string_view behaviour, std::string_view options = "",
             std::string_view suites = "s.json") const {
    BOOST_REQUIRE_LE(check(behaviour, options, suites).status, 1);
    write("base.json", read("r.json"));
  }
  [[nodiscard]] Outcome gate(std::string_view behaviour, const std::string& options = "",
                             std::string_view suites = "s.json") const {
    return check(behaviour, "--baseline base.json " + options, suites);
  }
  void edit(std::string_view script, std::string_view file = "s.json") const {
    BOOST_REQUIRE_EQUAL(shell(fmt::format("sed -i {} {}", shell_word(script), file)).status, 0);
  }
};

constexpr std::string_view kSlightlyOff = "scales SCALED_BY=1e-4";

}  // namespace ulpbench::testing
