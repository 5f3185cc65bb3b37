// Running a profile in a test, and reading its report.
#pragma once

#include "report/in_folder.hpp"
#include "report/json_value.hpp"
#include "strata/strata.hpp"
#include "support/sizes.hpp"

namespace strata_test {

class Profiled : public InFolder {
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
