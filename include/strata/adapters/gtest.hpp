// Include this in one source file of a GoogleTest program, or in many: each test that leaks then fails, and
// names the site. It needs strata::debug; the fast variant says once that it checks nothing.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "strata/core/message.hpp"
#include "strata/debug/leaks.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

// A test's fixture is made after the one call and destroyed before the other.
class GtestLeakListener final : public ::testing::EmptyTestEventListener {
  void OnTestStart(const ::testing::TestInfo& /*test*/) override { start_ = BeginLeakTest(); }

  // A test that has failed or was skipped may have left early, before it could free.
  void OnTestEnd(const ::testing::TestInfo& test) override {
    EndLeakTest(start_, [&test](const char* file, int line, const std::string& report) {
      const bool placed = file[0] != '\0';
      if (test.result()->Passed())
        ADD_FAILURE_AT(placed ? file : test.file(), placed ? line : test.line()) << report;
    });
  }

  Checkpoint start_;
};

// The listener that was added last hears first that a test has ended. So it is added once the tests run,
// after whichever prints their results.
class GtestLeakEnvironment final : public ::testing::Environment {
  void SetUp() override {
    if (std::exchange(added_, true)) return;
    if constexpr (!kDebug) PrintLines(LeakReport().ToString().c_str());
    ::testing::UnitTest::GetInstance()->listeners().Append(new GtestLeakListener);
  }

  bool added_ = false;
};

STRATA_DETAIL_PER_MODULE inline ::testing::Environment* const g_gtest_leaks =
    ::testing::AddGlobalTestEnvironment(new GtestLeakEnvironment);

}  // namespace STRATA_DETAIL_NAMESPACE::detail
