// Runs of pages for allocators, within their budgets. Every call takes one process-wide lock, and is O(1)
// apart from marking the pages of a chunk.
#pragma once

#include <cstddef>
#include <span>

#include "strata/core/account.hpp"
#include "strata/core/function_ref.hpp"
#include "strata/core/options.hpp"
#include "strata/pages/page.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

/// A run for `account`, or null, with the reason in `account.refusal`.
[[nodiscard]] Page* TakeRun(Account& account, std::size_t pages, PageKind kind, ThreadCache* cache = nullptr,
                            std::size_t align = kPageSize) noexcept;
/// A chunk of `wanted` pages, or if they are hard to come by, of `least`.
[[nodiscard]] Page* TakeChunk(Account& account, std::size_t least, std::size_t wanted,
                              ThreadCache* cache = nullptr, std::size_t align = kPageSize) noexcept;
/// Lengthens a run in place, by `wanted` pages or by `least`, if what follows it is free.
[[nodiscard]] bool ExtendRun(Account& account, Page* run, std::size_t least, std::size_t wanted) noexcept;

void ReleaseRun(Account& account, Page* run) noexcept;
/// Releases `pages` from inside a run, `skip` pages in. What follows them becomes a run of its own, which
/// is returned; only a chunk can have any.
Page* ReleasePages(Account& account, Page* run, std::size_t skip, std::size_t pages) noexcept;

/// Releases a run whose lifetime has ended. The debug variant holds it back from reuse for a while.
void RetireRun(Account& account, Page* run) noexcept;
void RetireAllRuns(Account& account) noexcept;
/// How many bytes of retired runs are held back.
void SetRetiredLimit(std::size_t bytes) noexcept;

/// Commits `bytes`, up to the budget, and keeps them committed. False if they could not all be had.
[[nodiscard]] bool SetReserve(Account& account, std::size_t bytes) noexcept;
void SetBudget(Account& account, std::size_t bytes) noexcept;
void SetTotalBudget(std::size_t bytes) noexcept;
/// 0 is no cap. Takes no lock.
[[nodiscard]] std::size_t TotalBudget() noexcept;
/// `budget`, `committed` and `peak` over all accounts.
[[nodiscard]] Stats TotalPageStats() noexcept;

/// `visit` runs under the lock, so it must not take pages or bookkeeping memory.
void VisitRuns(const Account& account, FunctionRef<void(Page&)> visit) noexcept;

/// Returns every idle page to the OS, in steps between which other threads get the lock.
void ReturnAllIdlePages() noexcept;
void ReturnSomeIdlePages() noexcept;
/// Bytes that no allocator holds and that have not gone back to the OS.
[[nodiscard]] std::size_t IdleBytes() noexcept;

/// Confines the library to `block`. False once a page has been taken from anywhere else.
[[nodiscard]] bool ConfineTo(std::span<std::byte> block) noexcept;
[[nodiscard]] bool IsConfined() noexcept;

// Around `fork`.
void FreezeBookkeeping() noexcept;
void ThawBookkeeping() noexcept;
void FreezePages() noexcept;
void ThawPages() noexcept;

/// Whole pages for `AllocBookkeeping`.
[[nodiscard]] void* TakeBookkeepingPages(std::size_t pages) noexcept;
void ReleaseBookkeepingPages(void* memory) noexcept;

}  // namespace detail
STRATA_DETAIL_END
