// Which of a region's pages have physical memory behind them. This only keeps the books, under the page lock;
// its callers make the system calls. A free page is unbacked or idle, and idle pages go back by two rules:
//
//   Cold pages have been idle for some seconds. Housekeeping returns them, longest idle first.
//   Surplus pages lift resident memory above its ceiling, which is the most that the program has needed. A
//   request that takes fresh pages returns as many of them. If the program soon needs those again, the
//   ceiling was too low and rises, so a program that repeats itself pays only once.
//
// `huge_groups.hpp` says which pages are huge, and `zeroing.cpp` uses what is known to be zero.
#pragma once

#include "region.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// The state in which pages come back to the store.
enum class PageState {
  kUsed,
  kUntouched,  ///< As they were when they were taken.
  kUnbacked,   ///< Discarded, or never committed.
  kRefused,    ///< The OS would not discard them.
};

/// Calls `visit(group, set, count)` for each group that the pages from `from` to `to` lie in.
template <std::invocable<Group&, PageSet, std::size_t> F>
void ForEachGroup(const Region& region, std::size_t from, std::size_t to, F visit) noexcept {
  while (from < to) {
    const std::size_t offset = from % kGroupPages;
    const std::size_t count = Min(to - from, kGroupPages - offset);
    visit(region.groups[from / kGroupPages], PageSet::Range(offset, offset + count), count);
    from += count;
  }
}

namespace backing {

/// Returns how many of the pages are fresh, which is to say that they were unbacked.
[[nodiscard]] std::size_t Take(Region& region, std::size_t from, std::size_t to) noexcept;
/// Takes free pages for the store's own work with the OS. They come back by `Give`.
void Withdraw(Region& region, std::size_t from, std::size_t to) noexcept;
void Give(Region& region, std::size_t from, std::size_t to, PageState state) noexcept;
/// Before a region without runs is removed.
void Forget(Region& region) noexcept;

/// For taken pages: they were used and pass to a reserve, or have just been discarded.
void MarkDirty(Region& region, std::size_t from, std::size_t to, bool dirty = true) noexcept;
[[nodiscard]] std::size_t CountDirty(const Region& region, std::size_t from, std::size_t to) noexcept;
[[nodiscard]] bool IsBacked(const Region& region, std::size_t from, std::size_t to) noexcept;
[[nodiscard]] std::size_t IdlePages() noexcept;

/// The group that has waited longest with idle pages, or null.
[[nodiscard]] Group* Oldest() noexcept;
/// Starts the oldest group's wait again, for the idle pages that it has now, if any.
void RequeueOldest() noexcept;
/// Without the lock: whether the oldest group has waited so long that its aged pages are cold.
[[nodiscard]] bool HasColdPages() noexcept;

/// Without the lock: how many idle pages lie above the ceiling.
[[nodiscard]] std::size_t Surplus() noexcept;
/// For pages of `group` that are going back as surplus.
void NoteShed(Group& group, std::size_t pages) noexcept;
/// Around a move, whose pages are taken twice for a moment but never resident twice.
[[nodiscard]] std::size_t Ceiling() noexcept;
void RestoreCeiling(std::size_t pages) noexcept;
/// When no idle page can go back.
void ForgetSurplus() noexcept;
/// Brings the ceiling down to `lag` pages above what is resident now.
void LowerCeiling(std::size_t lag) noexcept;

}  // namespace backing
}  // namespace STRATA_DETAIL_NAMESPACE::detail
