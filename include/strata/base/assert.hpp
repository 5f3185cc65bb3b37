// What the library assumes, checked in its own test builds. In any other build none of this leaves code.
#pragma once

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

#if defined(STRATA_DETAIL_ASSERTIONS)
inline constexpr bool kAssertions = true;

[[noreturn]] void FailAssertion(const char* condition, const char* file, int line) noexcept;

/// The locks that this thread has taken and the rounds of its slow paths' loops, so that a test can bound a
/// call's work without a clock.
[[nodiscard]] std::size_t Steps() noexcept;
void CountStep() noexcept;

#define STRATA_DETAIL_ASSERT(condition) \
  ((condition) ? static_cast<void>(0) : ::strata::detail::FailAssertion(#condition, __FILE__, __LINE__))
#else
inline constexpr bool kAssertions = false;

[[nodiscard]] constexpr std::size_t Steps() noexcept { return 0; }
STRATA_DETAIL_INLINE void CountStep() noexcept {}

#define STRATA_DETAIL_ASSERT(condition) static_cast<void>(sizeof(condition))
#endif

}  // namespace STRATA_DETAIL_NAMESPACE::detail
