// Giving idle pages back to the OS, by the rules in `backing.hpp`. They leave the store first, so the system
// calls need no page lock.
#pragma once

#include "strata/base/allowance.hpp"
#include "strata/pages/huge_pages.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Whether `ReturnSomeIdlePages` has work. It takes no lock.
[[nodiscard]] bool HasPagesToReturn() noexcept;
/// One small batch of cold and surplus pages. It waits for nothing.
void ReturnSomeIdlePages(Allowance& allowance) noexcept;
/// Up to `pages` of the surplus, for a thread that has taken as many fresh ones. Only one that owes a whole
/// group or more waits for another thread's batch.
void ReturnSurplus(std::size_t pages) noexcept;
/// Returns every idle page and what can go of the address space.
void ReturnAllIdlePages() noexcept;
/// Bytes that no allocator holds and that have not gone back to the OS.
[[nodiscard]] std::size_t IdleBytes() noexcept;

void SetHugePages(HugePages policy) noexcept;

// These two are for the holder of both locks.
void ReturnAllIdlePagesLocked() noexcept;
/// Puts a batch that could not get the page lock again back in the store.
void FinishDiscards() noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
