// The library's lock.
#pragma once

#include "strata/base/assert.hpp"
#include "strata/base/atomics.hpp"
#include "strata/base/scope_guard.hpp"
#include "strata/base/tunables.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Waits a little for something that is no lock, and longer with each `attempt`: it spins, then yields, then
/// sleeps, so that a waiter of high priority cannot starve the thread that it waits for.
void Backoff(unsigned attempt) noexcept;

/// The order in which a thread may wait for locks. An `AllocatorLock` comes before them all.
enum class LockRank : std::uint8_t {
  kProfile,
  kBuiltIn,
  kAllocators,
  kListeners,
  kCacheList,
  kCache,
  kDebugTable,
  kThreads,
  kNamedBudgets,
  kBookkeeping,
  kSystem,
  kPages,
};

/// During a fork, the thread that has taken every lock. Other libraries' handlers run on it meanwhile, and
/// may allocate, so for that thread locking and unlocking do nothing.
extern STRATA_DETAIL_DATA Relaxed<std::uintptr_t> g_holder_of_every_lock;
[[nodiscard]] bool IsHolderOfEveryLock() noexcept;
[[nodiscard]] STRATA_DETAIL_INLINE bool HoldsEveryLock() noexcept {
  return g_holder_of_every_lock.Get() != 0 && IsHolderOfEveryLock();
}

// For assertions, and about this thread.
[[nodiscard]] bool HoldsLock(LockRank rank) noexcept;
[[nodiscard]] bool MayWaitFor(LockRank rank) noexcept;
void NoteLocked(LockRank rank) noexcept;
void NoteUnlocked(LockRank rank) noexcept;
/// Whether it holds none of the locks that any request may need, and so may make a system call.
[[nodiscard]] inline bool MayCallSystem() noexcept {
  return HoldsEveryLock() || (!HoldsLock(LockRank::kPages) && !HoldsLock(LockRank::kBookkeeping) &&
                              !HoldsLock(LockRank::kNamedBudgets) && !HoldsLock(LockRank::kThreads));
}

/// A waiter spins briefly, and then sleeps until it is woken. It needs no construction, survives `fork`, and
/// is not recursive.
class Mutex {
 public:
  constexpr Mutex() noexcept = default;
  constexpr explicit Mutex(LockRank rank) noexcept : rank_(rank) {}

  // Locking and unlocking are out of line, since they have hundreds of callers and none is an inline path.
  [[nodiscard]] bool TryLock() noexcept;
  /// Spins for as long as a holder that is running usually needs, and never gives up its core.
  [[nodiscard]] bool TryLockSoon() noexcept { return TryLock() || Spin(); }
  void Lock() noexcept;
  void Unlock() noexcept;

  /// For assertions: it is locked, and this thread holds a lock of its rank.
  [[nodiscard]] bool IsHeld() const noexcept {
    return HoldsEveryLock() || (state_.load(std::memory_order_relaxed) != kFree && HoldsLock(rank_));
  }

 private:
  enum State : std::uint32_t { kFree, kHeld, kAwaited };

  [[nodiscard]] bool Spin() noexcept;

  std::atomic<std::uint32_t> state_{kFree};
  LockRank rank_ = LockRank::kDebugTable;
};

class [[nodiscard]] Hold : Immovable {
 public:
  explicit Hold(Mutex& lock) noexcept : lock_(lock) { lock_.Lock(); }
  ~Hold() { lock_.Unlock(); }

 private:
  Mutex& lock_;
};

/// As `Hold`, for work that can be left undone: it is false if the lock did not come soon.
class [[nodiscard]] TryHold : Immovable {
 public:
  explicit TryHold(Mutex& lock) noexcept : lock_(lock.TryLockSoon() ? &lock : nullptr) {}
  ~TryHold() {
    if (lock_ != nullptr) lock_->Unlock();
  }
  [[nodiscard]] explicit operator bool() const noexcept { return lock_ != nullptr; }

 private:
  Mutex* lock_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
