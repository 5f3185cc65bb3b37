// Running a profile in a test, and reading its report.
#pragma once

#include "report/json_value.hpp"
#include "report/scratch.hpp"
#include "strata/strata.hpp"
#include "support/sizes.hpp"

namespace strata_test {

class Profiled : public Scratch {
 protected:
  ~Profiled() override {
    strata::StopProfile();
    strata::SetProfileObserver({});
  }

  [[nodiscard]] JsonValue Report() const {
    EXPECT_TRUE(Succeeds(strata::WriteReport(Path("profile.json"))));
    return JsonValue::Parse(Read("profile.json"));
  }
  [[nodiscard]] JsonValue Profile() const { return Report()["profile"]; }
};

}  // namespace strata_test
