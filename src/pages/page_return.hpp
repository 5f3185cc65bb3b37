// Giving idle pages back to the OS. They leave the store first, so the system calls need no page lock.
#pragma once

#include "strata/base/allowance.hpp"
#include "strata/pages/huge_pages.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

enum class Idle {
  kSurplus,  ///< See `backing::Surplus`.
  kSurplusAndCold,
};

/// One small batch. Cold pages go first, longest idle first. It waits for nothing.
void ReturnSomeIdlePages(Idle which, Allowance& allowance) noexcept;
/// Returns every idle page, and keeps the OS from backing them again unasked.
void ReturnAllIdlePages() noexcept;
/// Bytes that no allocator holds and that have not gone back to the OS.
[[nodiscard]] std::size_t IdleBytes() noexcept;

void SetHugePages(HugePages policy) noexcept;

// These two are for the holder of both locks.
void ReturnAllIdlePagesLocked() noexcept;
/// Puts a batch that could not get the page lock again back in the store.
void FinishDiscards() noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
