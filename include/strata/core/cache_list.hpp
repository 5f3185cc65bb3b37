// The thread caches of a thread-safe allocator.
#pragma once

#include "strata/base/function_ref.hpp"
#include "strata/threads/thread_state.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

class Engine;

/// A cache whose thread has exited is an orphan, and goes to the next thread that needs one, unless a trim
/// has deleted it. Orphans and parked caches belong to the holder of `lock`.
class CacheList : Immovable {
 public:
  CacheList(Engine& its_engine, std::uint64_t allocator_id) noexcept
      : engine(its_engine), id_(allocator_id) {}

  /// This thread's cache, or null. O(1), however many allocators there are or have been.
  [[nodiscard]] STRATA_DETAIL_INLINE ThreadCache* Cached(ThreadState* thread) const noexcept {
    const std::uint32_t slot = slot_.Get();
    const CacheTable::Entry* entry = &thread->table.Near(slot);
    if (entry->allocator_id != id_) [[unlikely]] {
      entry = thread->table.Far(slot);
      if (entry == nullptr || entry->allocator_id != id_) return nullptr;
    }
    return static_cast<ThreadCache*>(NotNull(entry->cache));
  }

  /// This thread's cache, with its gate open: found, adopted or made by `make`, which runs without the lock.
  /// Null if there is no memory. A thread that `only_frees` adopts no memory that others could use.
  [[nodiscard]] ThreadCache* Bind(FunctionRef<ThreadCache*()> make, bool only_frees = false) noexcept;

  /// Makes orphans of the caches of a thread that has exited, and frees its table.
  static void LeaveAll(ThreadState& thread) noexcept;

  // The rest is for the holder of `lock`.

  /// Opens the gate of a cache that has a thread.
  void Wake(ThreadCache& cache) noexcept;
  /// Takes over a probed cache whose thread is known to be outside.
  void Park(ThreadCache& cache) noexcept;
  void MakeOrphan(ThreadCache& cache) noexcept;
  void RemoveOrphan(ThreadCache& cache) noexcept;
  /// Closes every gate and waits until the threads are outside. Where the OS cannot make sure of that, other
  /// threads' gates open again. So the caller may then use exactly the caches for which `IsPaused` is true.
  void Pause() noexcept;
  void Resume() noexcept;
  [[nodiscard]] static bool IsPaused(const ThreadCache& cache) noexcept {
    return cache.paused || cache.rest == ThreadCache::Rest::kParked;
  }
  /// Parts the caches from their threads, before the allocator ends.
  void Detach() noexcept;
  /// `visit` may destroy the cache.
  void Visit(FunctionRef<void(ThreadCache&)> visit) const noexcept;

  Engine& engine;
  Mutex lock{LockRank::kCacheList};
  List<ThreadCache> orphans;
  List<ThreadCache> parked;
  Relaxed<bool> has_resting;  ///< Either of those two has any. May be read without the lock.

 private:
  [[nodiscard]] static CacheTable::Entry* MakeEntry(CacheTable& table, std::uint32_t slot) noexcept;
  [[nodiscard]] ThreadCache* Search(const ThreadState* thread) const noexcept;
  [[nodiscard]] ThreadCache* OrphanFor(bool only_frees) const noexcept;
  void Attach(ThreadCache& cache, ThreadState& thread) noexcept;
  void Move(ThreadCache& cache, List<ThreadCache>& to) noexcept;

  std::uint64_t id_;
  Relaxed<std::uint32_t>
      slot_;  ///< In every thread's table. 0, which matches nothing, until the first `Bind`.
  List<ThreadCache> active_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
