// Bounding a call's work without a clock.
#pragma once

#include <gtest/gtest.h>

#include <concepts>
#include <cstddef>

#include "strata/base/assert.hpp"

namespace strata_test {

/// The locks that `action` takes on this thread, and the rounds of its loops. Only a build with assertions
/// counts them, as every test preset but `release` and the Windows ones is. In any other, the test counts as
/// skipped unless it fails.
template <std::invocable F>
[[nodiscard]] std::size_t StepsOf(F action) {
  if (!strata::detail::kAssertions && !testing::Test::IsSkipped())
    [] { GTEST_SKIP() << "This build counts no steps"; }();
  const std::size_t before = strata::detail::Steps();
  action();
  return strata::detail::Steps() - before;
}

/// One call's housekeeping stays well below this.
inline constexpr std::size_t kFewSteps = 400;

}  // namespace strata_test
