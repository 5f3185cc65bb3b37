// The pages that no allocator holds. All under the page lock.
#pragma once

#include "backing.hpp"
#include "huge_groups.hpp"
#include "strata/pages/refusal.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::store {

struct Request {
  std::size_t pages = 0;
  std::size_t align = kPageSize;
  /// The answer to a failure is an error, so the search may take O(free runs).
  bool thorough = true;
  huge::Use use = huge::Use::kBlocks;
  bool zeroed = false;  ///< They are for a block that will be zeroed.
  /// If not, a request that needs a system call is refused as `kUnprepared`.
  bool may_call = true;
};

struct Taken {
  Page* first = nullptr;              ///< Usable pages with blank descriptors, or null.
  std::size_t fresh = 0;              ///< How many had no memory behind them.
  Refusal refusal{Refusal::kSystem};  ///< If `first` is null.

  [[nodiscard]] Result<Page> Pages() const noexcept { return {first, refusal}; }
};

// These three let go of the lock while they make system calls.
[[nodiscard]] Taken Take(const Request& request) noexcept;
/// The pages that start at `first`, which follows a run, if they are free.
[[nodiscard]] Taken TakeAt(Region& region, Page* first, const Request& request) noexcept;
/// For the library's own records. In the caller's block they come from the high end, since some stay for good
/// and would otherwise split it.
[[nodiscard]] Page* TakeForBookkeeping(std::size_t pages) noexcept;

/// Whether `pages` can be had below the top.
[[nodiscard]] bool HasFreeRun(std::size_t pages) noexcept;
/// Takes back pages with blank descriptors.
void Give(Page* first, std::size_t pages, PageState state = PageState::kUsed) noexcept;

/// The same for pages that `backing` counts as unbacked already.
void AddFree(Region& region, Page* first, std::size_t pages) noexcept;

/// Takes free pages, wherever they lie in a free run. They come back by `Give`.
void Withdraw(Region& region, std::size_t from, std::size_t to) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail::store
