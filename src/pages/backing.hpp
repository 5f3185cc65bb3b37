// Which of a region's pages have physical memory behind them, and since when they have been idle. This only
// keeps the books, under the page lock; its callers make the system calls.
#pragma once

#include "region.hpp"
#include "strata/pages/huge_pages.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// The state in which pages come back to the store.
enum class PageState {
  kUsed,
  kUntouched,  ///< As they were when they were taken.
  kUnbacked,   ///< Discarded, or never committed.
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

/// What the OS must hear before pages that were just taken are used.
struct Needs {
  std::size_t fresh = 0;  ///< How many had no memory behind them.
  /// The groups whose huge-page setting must become `huge`.
  std::size_t first_group = 0;
  std::size_t end_group = 0;
  bool huge = false;
};

enum class Advice {
  kByPolicy,
  kLoading,     ///< For a level, whose growth is a load sooner.
  kSmallPages,  ///< The pages may stay mostly untouched.
  kNone,        ///< The caller makes no system call.
};

[[nodiscard]] Needs Take(Region& region, std::size_t from, std::size_t to, Advice advice) noexcept;
void Give(Region& region, std::size_t from, std::size_t to, PageState state) noexcept;
/// For pages that were used and pass to a reserve, not to the store.
void MarkDirty(Region& region, std::size_t from, std::size_t to) noexcept;
[[nodiscard]] bool IsBacked(const Region& region, std::size_t from, std::size_t to) noexcept;
/// Takes idle pages of one group in order to discard them. They come back by `Give`.
void Withdraw(Region& region, std::size_t from, std::size_t to) noexcept;
/// Before a region without runs is removed.
void Forget(Region& region) noexcept;

/// The group that has waited longest with idle pages, or null.
[[nodiscard]] Group* Oldest() noexcept;
/// Starts the oldest group's wait again, for the idle pages that it has now, if any.
void RequeueOldest() noexcept;
/// Without the lock: whether the oldest group has waited so long that its aged pages are cold.
[[nodiscard]] bool HasColdPages() noexcept;

/// Without the lock: how many idle pages should go back whatever their age. They were of no use to the
/// requests that took the program to a new peak, so they would only add to it.
[[nodiscard]] std::size_t Surplus() noexcept;
void ReduceSurplus(std::size_t pages) noexcept;
[[nodiscard]] std::size_t IdlePages() noexcept;

void SetHugePages(HugePages policy) noexcept;
/// Stops asking, until the policy is set again.
void NoteHugePagesRefused() noexcept;
/// What comes next is no part of the growth so far.
void EndGrowth() noexcept;

}  // namespace backing
}  // namespace STRATA_DETAIL_NAMESPACE::detail
