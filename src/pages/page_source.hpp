// Runs of pages for allocators, within their budgets. Every call takes the page lock, and its work grows only
// with the pages that it handles. Releasing makes no system call.
#pragma once

#include <optional>
#include "strata/base/function_ref.hpp"
#include "strata/pages/account.hpp"
#include "strata/pages/page.hpp"
#include "strata/pages/refusal.hpp"
#include "strata/threads/thread_state.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// A bucket comes with a `head` of 1 if it may hold old bytes, and else of 0.
Result<Page> TakeRun(Account& account, std::size_t pages, PageKind kind, ThreadCache* cache = nullptr,
                     std::size_t align = kPageSize) noexcept;

// A caller whose own lock other threads need passes false for `may_call`, and no system call is made. If the
// refusal is `kUnprepared`, it lets go of its lock, hands the refusal's pages to `PreparePages`, and asks
// again.

/// A chunk of `wanted` pages, or if they are hard to come by, of `least`.
Result<Page> TakeChunk(Account& account, std::size_t least, std::size_t wanted, ThreadCache* cache = nullptr,
                       std::size_t align = kPageSize, bool may_call = true) noexcept;
/// Lengthens a run in place, by `wanted` pages or by `least`, if what follows it is free.
Result<Page> ExtendRun(Account& account, Page* run, std::size_t least, std::size_t wanted,
                       bool may_call = true) noexcept;
/// False if the OS refuses.
[[nodiscard]] bool PreparePages(std::size_t pages, std::size_t align) noexcept;

/// Moves a huge block into a longer run of `pages`, by moving its physical memory. The account pays only for
/// the difference. Null, with nothing changed, where the OS cannot do that or the block is too small to gain.
[[nodiscard]] Page* MoveRun(Account& account, Page* run, std::size_t pages) noexcept;

void ReleaseRun(Account& account, Page* run) noexcept;
/// The same for a huge block. False if another thread has just released it.
[[nodiscard]] bool ReleaseHuge(Account& account, Page* run) noexcept;
/// Releases `pages` from inside a run, `skip` pages in. What follows them becomes a run of its own, which
/// is returned; only a chunk can have any.
Page* ReleasePages(Account& account, Page* run, std::size_t skip, std::size_t pages) noexcept;

/// Releases a run whose lifetime has ended. In the debug variant, see `ended_runs.hpp`.
void RetireRun(Account& account, Page* run) noexcept;
void RetireAllRuns(Account& account) noexcept;

/// Commits `bytes`, up to the budget, and keeps them committed. Gives a refusal if they could not all be had.
[[nodiscard]] std::optional<Refusal> SetReserve(Account& account, std::size_t bytes) noexcept;
void SetBudget(Account& account, std::size_t bytes) noexcept;
void SetTotalBudget(std::size_t bytes) noexcept;

// These two take no lock.
/// The counters and the budget of all accounts together.
[[nodiscard]] const Account& TotalAccount() noexcept;
/// 0 is no cap.
[[nodiscard]] inline std::size_t TotalBudget() noexcept { return TotalAccount().budget.Get(); }

/// Visits every run that the account holds throughout, in batches between which other threads get the lock.
/// `visit` runs under it, so it must not take pages or bookkeeping memory.
void VisitRuns(const Account& account, FunctionRef<void(Page&)> visit) noexcept;

/// While it lives, this thread takes no more pages than it needs, and they are noted. So a new block can be
/// zeroed without touching those that the OS has zeroed already.
class [[nodiscard]] FreshPageWatch : Immovable {
 public:
  /// `thread` is this one's state, or null if it has none.
  explicit FreshPageWatch(ThreadState* thread) noexcept;
  ~FreshPageWatch();

  /// For the one block that was allocated meanwhile.
  void Zero(void* block, std::size_t size) const noexcept;

  /// The last pages that were taken.
  const Page* first = nullptr;
  std::size_t pages = 0;

 private:
  ThreadState* thread_;
};

/// Confines the library to `block`. False once a page has been taken from anywhere else.
[[nodiscard]] bool ConfineTo(std::span<std::byte> block) noexcept;

struct BlockRoom {
  bool confined = false;
  std::size_t free = 0;  ///< Bytes of the block that no allocator holds.
  std::size_t longest = 0;
};
/// O(free runs), for a message.
[[nodiscard]] BlockRoom RoomInBlock() noexcept;

/// Visits the ranges of addresses that hold pages and the library's records. It takes no lock.
void VisitOwnMemory(FunctionRef<void(std::uintptr_t, std::uintptr_t)> visit) noexcept;

/// Takes every lock of this layer, for `fork`.
void FreezePages() noexcept;
void ThawPages(bool in_child) noexcept;

/// Whole pages for `AllocBookkeeping`.
[[nodiscard]] void* TakeBookkeepingPages(std::size_t pages) noexcept;
void ReleaseBookkeepingPages(void* memory) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
