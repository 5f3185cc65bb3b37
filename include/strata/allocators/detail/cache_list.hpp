// The per-thread caches of a thread-safe allocator.
#pragma once

#include <cstdint>

#include "strata/core/function_ref.hpp"
#include "strata/core/thread.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

/// Parts live as long as their allocator. One whose thread has exited is an orphan, and goes to the next
/// thread that needs one, so there are never more caches than threads that were alive at once.
class CacheList : Immovable {
 public:
  explicit CacheList(std::uint64_t allocator_id) noexcept : id_(allocator_id) {}

  /// This thread's cache, if the thread remembers it.
  [[nodiscard]] STRATA_DETAIL_INLINE ThreadCache* Cached(ThreadState* thread) const noexcept {
    const ThreadState::CacheEntry& cached = thread->CacheFor(id_);
    return cached.allocator_id == id_ ? cached.cache : nullptr;
  }

  /// This thread's cache: found, adopted or made by `make`. Null if there is no memory. Takes the lock.
  [[nodiscard]] ThreadCache* Bind(FunctionRef<ThreadCache*()> make) noexcept;

  // The rest is for the holder of `lock`.

  /// Makes the thread's cache an orphan and returns it, if it has one.
  ThreadCache* Leave(const ThreadState* thread) noexcept;
  /// Closes the gates of the caches that `wanted` picks, and waits until their threads are outside. Where the
  /// OS cannot make sure of that, other threads' gates open again. So the caller may then use exactly the
  /// caches for which `IsPaused` is true, as it may always use orphans.
  void Pause(FunctionRef<bool(ThreadCache&)> wanted) noexcept;
  void Resume() noexcept;
  [[nodiscard]] static bool IsPaused(const ThreadCache& cache) noexcept {
    return cache.gate.load(std::memory_order_relaxed) == nullptr;
  }
  /// `visit` may destroy the cache.
  void Visit(FunctionRef<void(ThreadCache&)> visit) const noexcept;

  SpinLock lock{LockRank::kCacheList};
  List<ThreadCache> orphans;
  Relaxed<bool> has_orphans;  ///< May be read without the lock.

 private:
  [[nodiscard]] ThreadCache* CacheOf(const ThreadState* thread) const noexcept;

  std::uint64_t id_;
  List<ThreadCache> active_;
};

}  // namespace detail
STRATA_DETAIL_END
