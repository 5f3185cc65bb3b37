// The one lock over pages, accounts and regions. It is never held across a system call.
#pragma once

#include "strata/threads/mutex.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Held across the system calls that discard pages and that add or remove a region. Housekeeping only tries
/// it. `Trim` and `fork` wait for it, and so does a request that no region has room for.
extern Mutex g_system_lock;

/// Does nothing inside this thread's `TryPageLock`.
class [[nodiscard]] PageLock : Immovable {
 public:
  PageLock() noexcept;
  ~PageLock();
};

/// For housekeeping, which must not wait: it is false if the lock did not come soon. While it is true, the
/// thread may release pages as usual, but not take any.
class [[nodiscard]] TryPageLock : Immovable {
 public:
  TryPageLock() noexcept;
  ~TryPageLock();
  [[nodiscard]] explicit operator bool() const noexcept { return held_; }

 private:
  bool held_;
};

/// Lets go of a `PageLock` for as long as it lives. Whatever was read under the lock is stale afterwards.
class [[nodiscard]] PagesUnlocked : Immovable {
 public:
  PagesUnlocked() noexcept;
  ~PagesUnlocked();
};

/// Between two batches of a long job under a `PageLock`: lets the threads that are waiting go first.
void YieldPageLock() noexcept;

[[nodiscard]] inline bool HoldsPageLock() noexcept { return HoldsLock(LockRank::kPages); }

// Around `fork`.
void FreezePageLocks() noexcept;
void ThawPageLocks(bool in_child) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
