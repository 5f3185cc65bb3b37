// A program of its own, so that no allocator has been made before the test.
#include <gtest/gtest.h>

#include <cstdio>

#include "strata/strata.hpp"

TEST(FirstCall, MayStartATrace) {
  EXPECT_EQ(strata::StartTrace("first.trace").error, "");
  strata::Free(strata::Alloc(1));
  EXPECT_EQ(strata::StopTrace().error, "");
  EXPECT_EQ(std::remove("first.trace"), 0);
}
