// What the library assumes, checked in its own test builds. In any other build none of this leaves code.
#pragma once

#include <cstddef>

#include "strata/core/platform.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

#if defined(STRATA_DETAIL_ASSERTIONS)
inline constexpr bool kAssertions = true;
#else
inline constexpr bool kAssertions = false;
#endif

[[noreturn]] void FailAssertion(const char* condition, const char* file, int line) noexcept;

/// The locks that this thread has taken and the rounds of its slow paths' loops, so that a test can bound a
/// call's work without a clock. Always 0 without assertions.
[[nodiscard]] std::size_t Steps() noexcept;
void AddStep() noexcept;

STRATA_DETAIL_INLINE void CountStep() noexcept {
  if constexpr (kAssertions) AddStep();
}

}  // namespace detail
STRATA_DETAIL_END

#define STRATA_DETAIL_ASSERT(condition)          \
  (!::strata::detail::kAssertions || (condition) \
       ? static_cast<void>(0)                    \
       : ::strata::detail::FailAssertion(#condition, __FILE__, __LINE__))
