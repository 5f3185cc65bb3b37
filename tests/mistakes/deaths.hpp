// Accesses that must end the process.
#pragma once

#include "debug/said.hpp"
#include "stress/crew.hpp"
#include "stress/process.hpp"

/// A test that needs Strata's fault handler, which yields to a sanitizer's.
#define STRATA_TEST_FAULTS(suite, name) \
  TEST_IN_CHILD_IF(!strata_test::kSanitized, "a sanitizer has the faults", suite, name)

/// Reading `p` kills the process by SIGSEGV, after a message that fits `pattern`.
#define EXPECT_FAULT(p, pattern) \
  EXPECT_EXIT(strata_test::ReadByte(p), testing::KilledBySignal(SIGSEGV), pattern)

namespace strata_test {

inline char ReadByte(const void* p) { return *static_cast<const volatile char*>(p); }

[[nodiscard]] inline std::string Described(const void* p) {
  char text[1000];
  return {text, strata::Describe(p, text)};
}

}  // namespace strata_test
