// What the library keeps for each thread.
#pragma once

#include "strata/base/folded.hpp"
#include "strata/base/list.hpp"
#include "strata/base/window.hpp"
#include "strata/platform.hpp"
#include "strata/platform/thread_slot.hpp"
#include "strata/threads/mutex.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

class AllocatorBase;
class CacheList;
class FixedEngine;
class FreshPageWatch;
struct ScratchStack;
struct ThreadState;

/// One thread's share of a thread-safe allocator. The allocator owns it, and passes it on to another
/// thread after this one has exited.
struct ThreadCache {
  /// Whether other threads may take its lock; see `HeapCache`. It only ever moves forward.
  enum class Sharing : std::uint8_t { kPrivate, kRevoking, kFenced, kShared };
  enum class Rest : std::uint8_t {
    kAwake,
    kProbed,  ///< Housekeeping has closed the gate, and the thread has not come since.
    kParked,  ///< Its thread is known to be outside, or it has none.
  };

  /// The thread that may use it without a lock, or null. See `Busy`.
  std::atomic<ThreadState*> gate{nullptr};
  std::atomic<Sharing> sharing{Sharing::kPrivate};
  Relaxed<bool> has_allocated;  ///< A heap's cache may serve only to batch its thread's frees.

  // Written under the lock of `list`.
  Rest rest = Rest::kParked;
  bool paused = false;
  Relaxed<ThreadState*> thread;  ///< Whether or not the gate is open.
  CacheList* list = nullptr;
  Links<ThreadCache> links;
  Links<ThreadCache> thread_links;  ///< Also under `g_caches_lock`.
};

/// A thread's caches, by their allocators' slots. Slots are reused lowest first, so most are near.
class CacheTable : Immovable {
 public:
  struct Entry {
    std::uint64_t allocator_id = 0;  ///< Ids are never reused, unlike slots and addresses.
    ThreadCache* cache = nullptr;
  };
  static constexpr std::size_t kNear = 32;
  static constexpr std::size_t kFanOut = 256;
  static constexpr std::uint32_t kSlots = kFanOut * kFanOut;

  /// The slot's entry if it is near, else one with another id.
  [[nodiscard]] STRATA_DETAIL_INLINE const Entry& Near(std::uint32_t slot) const noexcept {
    return near_[slot % kNear];
  }
  [[nodiscard]] STRATA_DETAIL_INLINE Entry* Far(std::uint32_t slot) const noexcept {
    Leaf* leaf = far_ != nullptr ? far_->leaves[slot / kFanOut] : nullptr;
    return leaf != nullptr ? &leaf->entries[slot % kFanOut] : nullptr;
  }

 private:
  friend CacheList;  // It fills the table.

  struct Leaf {
    Entry entries[kFanOut];
  };
  struct Directory {
    Leaf* leaves[kFanOut] = {};
  };

  Directory* far_ = nullptr;
  Entry near_[kNear];
};

/// An allocator that a thread has entered, by `Scope` or `BeginLevel`.
struct ScopeNode {
  AllocatorBase* allocator = nullptr;
  ScopeNode* outer = nullptr;
  bool begun = false;  ///< By `BeginLevel`.
};

/// A `ProfileTag` that a thread has begun.
struct TagNode {
  const char* name = nullptr;
  TagNode* outer = nullptr;
};

/// A `ForbidAllocations` that a thread has begun.
struct RuleNode {
  char name[48];
  RuleNode* outer;
};

/// A thread's count of bytes until its next sample.
struct Sampler {
  /// Counts a block that is no sample. `left` was read from `bytes_left`, and is more than the block.
  STRATA_DETAIL_INLINE void Pass(std::size_t left, std::size_t size) noexcept {
    bytes_left.Set(left - Max(size, 1));
    newest_site = 0;
  }

  Relaxed<std::size_t> bytes_left;  ///< Until the next sample. A new profile sets it to 0.
  /// While its last call was one that was sampled: that block's site and size.
  std::uint64_t newest_site = 0;
  std::size_t newest_size = 0;
  std::uint64_t random = 0;
  std::uint32_t run = 0;  ///< The profile that the other members belong to.
  bool inside = false;    ///< It is in the profile's own code, whose allocations are not looked at.
};

/// How a thread has been taking pages, which decides whether it gets huge ones. Under the page lock.
struct Growth {
  std::size_t pages =
      0;  ///< Fresh pages that it took, less those that it released and those that time forgave.
  std::uint32_t at = 0;    ///< When time was last counted.
  std::uintptr_t end = 0;  ///< Of the last fresh pages that it took.
};

/// The empty stacks that a thread keeps for its next `Scratch`es, the last to end first.
struct KeptScratch {
  ScratchStack* first = nullptr;
  std::size_t stacks = 0;
  std::size_t bytes = 0;
};

/// A cache whose gate is always closed, and a window with no room. With them, first use is an ordinary miss.
extern STRATA_DETAIL_DATA ThreadCache g_closed_cache;
extern STRATA_DETAIL_DATA Window g_closed_window;

/// How the implicit `Alloc` reaches the innermost allocator without looking for it. That allocator's engine
/// fills in its own part at the first request, and every change of scope empties it.
struct Shortcut {
  std::size_t bucket_limit = 0;  ///< Smaller requests go to `cache`, which is a heap's.
  ThreadCache* cache = nullptr;
  Window* window = nullptr;  ///< A stack's or a frame's. Never null.
  FixedEngine* pool = nullptr;
};

/// Only its thread touches it, apart from `busy`, `receives_frees`, the counts to a sample or a guard, and
/// the lists. It lives in bookkeeping memory and not in TLS, so it stays readable even if its thread dies
/// without notice.
struct ThreadState : platform::ThreadExit {
  constexpr ThreadState(ThreadCache* no_cache, Window* no_window) noexcept
      : shortcut{0, no_cache, no_window}, for_malloc(no_cache) {}

  void ForgetShortcut() noexcept { shortcut = {0, &g_closed_cache, &g_closed_window}; }

  /// True when housekeeping is due.
  STRATA_DETAIL_INLINE bool CountMisses(std::size_t count) noexcept {
    count += misses.Get();
    misses.Set(count);
    return count >= tune::kMissesPerHousekeeping || inline_allocs_left < 0;
  }

  /// The same for a block from its own cache, so never for `g_no_thread`.
  [[nodiscard]] STRATA_DETAIL_INLINE bool CountInlineAlloc() noexcept { return --inline_allocs_left < 0; }

  /// Makes `innermost` and the nodes around it this thread's scopes. Returns those that it had.
  ScopeNode* ExchangeScopes(ScopeNode* innermost) noexcept;

  std::atomic<bool> busy{false};
  Relaxed<bool> receives_frees;       ///< Other threads have freed its blocks.
  std::atomic<bool> printing{false};  ///< The message handler is running.
  std::int32_t inline_allocs_left = tune::kInlineAllocsPerHousekeeping;
  Shortcut shortcut;
  ThreadCache* for_malloc;       ///< The cache that the malloc replacement tries first.
  unsigned unbatched_frees = 0;  ///< Remote frees since it last made a cache for their sake.
  ScopeNode* scope = nullptr;
  KeptScratch scratch;
  TagNode* tag = nullptr;
  Sampler sampler;
  Relaxed<std::size_t> blocks_to_guard;  ///< The last of these gets a guard. 0 if that is still to be drawn.
  RuleNode* rule = nullptr;
  bool refuses_pages = false;  ///< While it places a block under a rule.
  unsigned unreported = 0;     ///< While positive, new blocks belong to a report and never count as leaks.
  Relaxed<std::size_t> misses;
  Relaxed<std::size_t> owed;  ///< Surplus pages that it is to return, for the fresh ones that it just took.
  Growth growth;
  Relaxed<std::uint32_t> dice;  ///< The state of its random numbers.
  FreshPageWatch* watch = nullptr;
  Links<ThreadState> links{};
  List<ThreadCache, &ThreadCache::thread_links> caches;  ///< Under `g_caches_lock`.
  CacheTable table;
};

/// The state of every thread that has none yet.
extern STRATA_DETAIL_DATA ThreadState g_no_thread;

#if defined(STRATA_DETAIL_NO_THREAD_LOCAL)
[[nodiscard]] ThreadState* FindThisThread() noexcept;
/// Never null.
[[nodiscard]] STRATA_DETAIL_INLINE ThreadState* ThisThread() noexcept {
  platform::ThreadExit* state = os::WatchedThreadAtHand();
  return state != nullptr ? static_cast<ThreadState*>(state) : FindThisThread();
}
#else
extern STRATA_DETAIL_DATA constinit thread_local ThreadState* g_this_thread STRATA_DETAIL_TLS_MODEL;
#if defined(STRATA_FIBER_SAFE)
/// Never null. A compiler may keep a thread-local variable's address across a fiber switch, or the result of
/// a function that it can see has no effects. The empty statement is such an effect.
[[nodiscard]] STRATA_DETAIL_NOINLINE inline ThreadState* ThisThread() noexcept {
  __asm__ volatile("" ::: "memory");
  return g_this_thread;
}
#else
/// Never null.
[[nodiscard]] STRATA_DETAIL_INLINE ThreadState* ThisThread() noexcept { return g_this_thread; }
#endif
#endif

/// Makes `state` the result of `ThisThread()`, and has its `run` called when the thread exits. `&g_no_thread`
/// undoes both. False if the platform cannot watch the thread.
[[nodiscard]] bool SetThisThread(ThreadState* state) noexcept;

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
    return folded::Equals(cache->gate, thread_);
  }

 private:
  ThreadState* thread_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
