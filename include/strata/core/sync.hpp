// The library's lock and its single-writer variables.
#pragma once

#include <atomic>
#include <cstdint>
#include <type_traits>

#include "strata/core/assert.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

/// A variable with one writer at a time that any thread may read, for statistics and lookups. It orders
/// nothing, and compiles to plain loads and stores.
template <class T>
requires std::is_scalar_v<T>
class Relaxed {
 public:
  constexpr Relaxed() noexcept = default;
  constexpr explicit Relaxed(T value) noexcept : value_(value) {}

  [[nodiscard]] STRATA_DETAIL_INLINE T Get() const noexcept { return value_.load(std::memory_order_relaxed); }
  STRATA_DETAIL_INLINE void Set(T value) noexcept { value_.store(value, std::memory_order_relaxed); }
  STRATA_DETAIL_INLINE void Add(T n) noexcept { Set(static_cast<T>(Get() + n)); }
  STRATA_DETAIL_INLINE void Subtract(T n) noexcept { Set(static_cast<T>(Get() - n)); }

 private:
  std::atomic<T> value_{};
};

/// `flag.Get()` for an inline path, in two instructions. Compilers never fold an atomic load into a
/// comparison.
[[nodiscard]] STRATA_DETAIL_INLINE bool IsSet(const Relaxed<bool>& flag) noexcept {
#if defined(__GCC_ASM_FLAG_OUTPUTS__) && defined(__x86_64__)
  bool set = false;
  __asm__ volatile("cmp{b $0, %1| %1, 0}" : "=@ccne"(set) : "m"(reinterpret_cast<const char&>(flag)));
  return set;
#else
  return flag.Get();
#endif
}

/// As `Relaxed`, for a pointer to something that its reader may not have seen being made.
template <class T>
class Published {
 public:
  [[nodiscard]] STRATA_DETAIL_INLINE T* Get() const noexcept {
    return value_.load(std::memory_order_acquire);
  }
  STRATA_DETAIL_INLINE void Set(T* value) noexcept { value_.store(value, std::memory_order_release); }

 private:
  std::atomic<T*> value_{};
};

/// Waits a little, and longer with each `attempt`: it spins, then yields, then sleeps, so that a waiter of
/// high priority cannot starve the thread that it waits for.
void Backoff(unsigned attempt) noexcept;
/// So many attempts only spin, for a microsecond or so in all.
inline constexpr unsigned kBriefSpins = 24;

/// The order in which a thread may wait for locks. An `AllocatorLock` comes before them all.
enum class LockRank : std::uint8_t {
  kProfile,
  kBuiltIn,
  kAllocators,
  kCacheList,
  kCache,
  kDebugTable,
  kThreads,
  kNamedBudgets,
  kBookkeeping,
  kSystem,
  kPages,
};

// For assertions, and about this thread.
[[nodiscard]] bool HoldsLock(LockRank rank) noexcept;
[[nodiscard]] bool MayWaitFor(LockRank rank) noexcept;
void NoteLocked(LockRank rank) noexcept;
void NoteUnlocked(LockRank rank) noexcept;

/// Needs no construction and survives `fork`. Not recursive.
class SpinLock {
 public:
  constexpr SpinLock() noexcept = default;
  constexpr explicit SpinLock(LockRank rank) noexcept : rank_(rank) {}

  [[nodiscard]] bool TryLock() noexcept {
    if (held_.exchange(true, std::memory_order_acquire)) return false;
    if constexpr (kAssertions) NoteLocked(rank_);
    return true;
  }
  /// Spins for as long as a holder that is running usually needs, and never gives up its core.
  [[nodiscard]] bool TryLockSoon() noexcept { return TryLock() || Spin(); }
  void Lock() noexcept {
    STRATA_DETAIL_ASSERT(MayWaitFor(rank_));
    if (!TryLock()) [[unlikely]] {
      Wait();
    }
  }
  void Unlock() noexcept {
    if constexpr (kAssertions) NoteUnlocked(rank_);
    held_.store(false, std::memory_order_release);
  }

  /// For assertions: it is locked, and this thread holds a lock of its rank.
  [[nodiscard]] bool IsHeld() const noexcept {
    return held_.load(std::memory_order_relaxed) && HoldsLock(rank_);
  }

 private:
  [[nodiscard]] bool Spin() noexcept;
  void Wait() noexcept;

  std::atomic<bool> held_{false};
  LockRank rank_ = LockRank::kDebugTable;
};

/// A base for what is neither copied nor moved.
class Immovable {
 public:
  Immovable(const Immovable&) = delete;
  Immovable& operator=(const Immovable&) = delete;

 protected:
  constexpr Immovable() noexcept = default;
  ~Immovable() = default;
};

class [[nodiscard]] Hold : Immovable {
 public:
  explicit Hold(SpinLock& lock) noexcept : lock_(lock) { lock_.Lock(); }
  ~Hold() { lock_.Unlock(); }

 private:
  SpinLock& lock_;
};

/// As `Hold`, for work that can be left undone: it is false if the lock did not come soon.
class [[nodiscard]] TryHold : Immovable {
 public:
  explicit TryHold(SpinLock& lock) noexcept : lock_(lock.TryLockSoon() ? &lock : nullptr) {}
  ~TryHold() {
    if (lock_ != nullptr) lock_->Unlock();
  }
  [[nodiscard]] explicit operator bool() const noexcept { return lock_ != nullptr; }

 private:
  SpinLock* lock_;
};

}  // namespace detail
STRATA_DETAIL_END
