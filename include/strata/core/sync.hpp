// The library's lock and its single-writer variables.
#pragma once

#include <atomic>
#include <type_traits>

#include "strata/core/platform.hpp"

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

/// Waits a little, and longer with each `attempt`: it spins, then yields, then sleeps, so that a waiter of
/// high priority cannot starve the thread that it waits for.
void Backoff(unsigned attempt) noexcept;

/// Needs no construction and survives `fork`. Not recursive.
/// The order of locks: a `AllocatorLock`, allocator list, an engine's, a ledger, sites, bookkeeping memory,
/// pages.
class SpinLock {
 public:
  [[nodiscard]] bool TryLock() noexcept { return !held_.exchange(true, std::memory_order_acquire); }
  void Lock() noexcept {
    if (!TryLock()) [[unlikely]] {
      Wait();
    }
  }
  void Unlock() noexcept { held_.store(false, std::memory_order_release); }

 private:
  void Wait() noexcept;
  std::atomic<bool> held_{false};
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

}  // namespace detail
STRATA_DETAIL_END
