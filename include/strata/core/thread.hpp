// What the library keeps for each thread.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "strata/core/list.hpp"
#include "strata/core/sync.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

class AllocatorBase;
struct ThreadState;

/// One thread's share of a thread-safe allocator. The allocator owns it, and passes it on to another
/// thread after this one has exited.
struct ThreadCache {
  /// The thread that may use it without a lock; null while it is paused or has no thread. See `Busy`.
  std::atomic<ThreadState*> gate{nullptr};
  ThreadState* thread = nullptr;  ///< Its thread, paused or not. Under the allocator's lock.
  Links<ThreadCache> links;       ///< Under the allocator's lock.
};

/// An allocator that a thread has entered, by `Scope` or `BeginLevel`.
struct ScopeNode {
  AllocatorBase* allocator = nullptr;
  ScopeNode* outer = nullptr;
  bool begun = false;  ///< By `BeginLevel`.
};

/// Only its thread touches it, apart from `busy` and `links`. It lives in bookkeeping memory and not in
/// TLS, so it stays readable even if its thread dies without notice.
struct ThreadState {
  struct CacheEntry {
    std::uint64_t allocator_id = 0;  ///< Ids are never reused, unlike addresses.
    ThreadCache* cache = nullptr;
  };
  static constexpr std::size_t kCacheEntries = 32;

  [[nodiscard]] STRATA_DETAIL_INLINE CacheEntry& CacheFor(std::uint64_t id) noexcept {
    return entries[id % kCacheEntries];
  }

  std::atomic<bool> busy{false};
  ThreadCache* current;  ///< The heap cache that the implicit `Alloc` tries first, or `g_closed_cache`.
  ScopeNode* scope = nullptr;
  unsigned unreported = 0;  ///< While positive, new blocks belong to a report and never count as leaks.
  Links<ThreadState> links{};
  CacheEntry entries[kCacheEntries]{};
};

/// A cache whose gate is always closed, and the state of every thread that has none yet. With them, first
/// use is an ordinary miss.
extern STRATA_DETAIL_DATA ThreadCache g_closed_cache;
extern STRATA_DETAIL_DATA ThreadState g_no_thread;

#if defined(_WIN32)
/// Never null. A DLL cannot export a thread-local variable, so this is a call.
[[nodiscard]] ThreadState* ThisThread() noexcept;
#else
extern STRATA_DETAIL_DATA constinit thread_local ThreadState* g_this_thread STRATA_DETAIL_TLS_MODEL;
/// Never null.
[[nodiscard]] STRATA_DETAIL_INLINE ThreadState* ThisThread() noexcept { return g_this_thread; }
#endif

/// This thread's own state, made on first use. Null if there is no memory for it.
[[nodiscard]] ThreadState* StartThread() noexcept;

/// A thread's side of a lock that costs it two plain stores. The thread sets `busy`, then reads a cache's
/// gate. Another thread that wants the cache closes the gate, runs a barrier on every core, then waits for
/// `busy` to clear. The barrier stands in for the fence that is missing here: either this thread sees the
/// closed gate, or the other one sees `busy`. Release and acquire on both flags hand the data over.
/// A busy thread must never wait for an allocator's lock, which the other one holds.
class [[nodiscard]] Busy : Immovable {
 public:
  STRATA_DETAIL_INLINE explicit Busy(ThreadState* thread) noexcept : thread_(thread) {
    STRATA_DETAIL_ASSERT(thread == &g_no_thread || !thread->busy.load(std::memory_order_relaxed));
    thread->busy.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  STRATA_DETAIL_INLINE ~Busy() { thread_->busy.store(false, std::memory_order_release); }

  [[nodiscard]] STRATA_DETAIL_INLINE bool MayUse(const ThreadCache* cache) const noexcept {
    return cache->gate.load(std::memory_order_acquire) == thread_;
  }

 private:
  ThreadState* thread_;
};

}  // namespace detail
STRATA_DETAIL_END
