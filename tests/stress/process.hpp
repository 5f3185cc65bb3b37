// Linux: child processes, and what the kernel says of Strata's memory.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <functional>

#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define STRATA_TEST_SANITIZED
#endif
#elif defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define STRATA_TEST_SANITIZED
#endif

/// A test whose body runs in a child of its own.
#define TEST_IN_CHILD(suite, name)                                            \
  void suite##name();                                                         \
  TEST(suite, name) { EXPECT_TRUE(strata_test::PassesInChild(suite##name)); } \
  void suite##name()

/// The same for a test that is skipped, for `reason`, unless `condition` holds.
#define TEST_IN_CHILD_IF(condition, reason, suite, name)  \
  void suite##name();                                     \
  TEST(suite, name) {                                     \
    if (!(condition)) GTEST_SKIP() << (reason);           \
    EXPECT_TRUE(strata_test::PassesInChild(suite##name)); \
  }                                                       \
  void suite##name()

namespace strata_test {

/// ASan and TSan bring their own malloc, and cannot live under an address-space limit.
#if defined(STRATA_TEST_SANITIZED)
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

[[nodiscard]] bool IsUnderQemu();

/// Runs `body` in a forked child. False if an expectation failed there, or it crashed or hung.
[[nodiscard]] bool PassesInChild(const std::function<void()>& body);

/// The physical memory behind Strata's regions: blocks, idle pages and bookkeeping.
[[nodiscard]] std::size_t ResidentBytes();

struct ProcessMemory {
  std::size_t mapped = 0;
  std::size_t resident = 0;  ///< Unlike `ResidentBytes`, without the pages that have only been read.
};
[[nodiscard]] ProcessMemory MeasureProcess();

/// Tests start with transparent huge pages switched off.
void AllowHugePages();

/// This thread's page faults so far.
[[nodiscard]] std::size_t PageFaults();

void LimitAddressSpace(std::size_t bytes);
[[nodiscard]] bool CanLimitAddressSpace();

}  // namespace strata_test
