// The thread-safe general heap: a `BucketCore` for each thread, and whole pages for huge blocks.
#pragma once

#include <atomic>
#include <cstddef>

#include "strata/allocators/detail/bucket_core.hpp"
#include "strata/allocators/detail/cache_list.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

class HeapEngine;

/// Frees from other threads wait here until the cache's thread, or whoever has paused it, takes them in.
/// Any thread pushes on `arrived` with release; the taker's acquire makes the links visible. `lock` is held
/// by whoever removes or walks nodes, and covers `taken`.
struct alignas(64) Inbox {
  std::atomic<FreeNode*> arrived{nullptr};
  Relaxed<FreeNode*> taken;
  SpinLock lock{LockRank::kCache};
  Relaxed<bool> unread;  ///< Set by a tidy round and cleared by reading: still set means that nobody is.
};

/// `core` belongs to the thread in `gate` while that thread is `Busy`. With the gate closed, it belongs to
/// the holder of the heap's lock.
struct HeapCache : ThreadCache {
  HeapCache(HeapEngine& its_heap, AllocatorBase& owner) noexcept : heap(its_heap), core(owner, this) {}

  /// For a request that is not huge.
  [[nodiscard]] void* Alloc(std::size_t size, std::size_t align) noexcept;
  /// These two from any thread. False if `p` is plainly no live block.
  [[nodiscard]] bool FreeRemotely(const Page* page, void* p) noexcept;
  void Post(void* p) noexcept;
  [[nodiscard]] bool HasMail() const noexcept {
    return inbox.arrived.load(std::memory_order_relaxed) != nullptr || inbox.taken.Get() != nullptr;
  }
  /// Frees up to `most` blocks of the inbox. False if it freed none.
  bool ReadMail(std::size_t most) noexcept;

  HeapEngine& heap;
  Inbox inbox;
  alignas(64) BucketCore core;
};

/// A small block from `cache`, which may be any thread's or `g_closed_cache`, or null.
[[nodiscard]] STRATA_DETAIL_INLINE void* PopLocal(ThreadState* thread, ThreadCache* cache, std::size_t size,
                                                  std::size_t align) noexcept {
  size = BucketRequest(size, align);
  if (size > kLargestBucket) [[unlikely]] {
    return nullptr;
  }
  const Busy busy(thread);
  if (!busy.MayUse(cache)) [[unlikely]] {
    return nullptr;
  }
  return static_cast<HeapCache*>(cache)->core.Pop(size);
}

/// Frees `p` if `page` is one of this thread's buckets and can stay in its list.
[[nodiscard]] STRATA_DETAIL_INLINE bool PushLocal(Page* page, void* p) noexcept {
  const ThreadCache* cache = page->cache.Get();
  if (cache == nullptr) [[unlikely]] {
    return false;
  }
  const Busy busy(ThisThread());
  if (!busy.MayUse(cache)) [[unlikely]] {
    return false;
  }
  return BucketCore::Push(page, p);
}

/// Frees a block of any heap's bucket or chunk, from any thread. False if it is plainly no live block.
[[nodiscard]] STRATA_DETAIL_INLINE bool FreeInCache(Page* page, void* p) noexcept {
  auto* cache = static_cast<HeapCache*>(page->cache.Get());
  {
    const Busy busy(ThisThread());
    if (busy.MayUse(cache)) {
      if (page->kind.Get() == PageKind::kBucket) return cache->core.Free(page, p);
      Block* block = LiveBlockInChunk(page, p);
      return block != nullptr && cache->core.FreeVariable(block);
    }
  }
  return cache->FreeRemotely(page, p);
}

class HeapEngine final : public Engine {
 public:
  static constexpr Traits kTraits{.kind = "Heap", .thread_safe = true, .general = true};

  explicit HeapEngine(AllocatorBase& owner) noexcept;

  [[nodiscard]] STRATA_DETAIL_INLINE void* AllocFast(std::size_t size, std::size_t align) noexcept {
    ThreadState* thread = ThisThread();
    ThreadCache* cache = caches_.Cached(thread);
    return cache != nullptr ? PopLocal(thread, cache, size, align) : nullptr;
  }

  [[nodiscard]] STRATA_DETAIL_INLINE bool FreeFast(void* p) noexcept {
    Page* page = nullptr;
    return FindNearPage(p, page) && page->owner.Get() == &owner_ && PushLocal(page, p);
  }

  /// Serves `taker`, which is `Busy`, from what exited threads have left, or gives null.
  [[nodiscard]] void* AllocFromOrphans(HeapCache& taker, std::size_t size, std::size_t align) noexcept;

  [[nodiscard]] void* Alloc(std::size_t size, std::size_t align) noexcept override;
  [[nodiscard]] bool Free(void* p) noexcept override;
  [[nodiscard]] std::size_t SizeOf(const void* p) noexcept override;
  [[nodiscard]] bool Resize(void* p, std::size_t size) noexcept override;
  void Clear() noexcept override;
  [[nodiscard]] Usage Count() noexcept override;
  [[nodiscard]] bool Validate() noexcept override;
  void Trim(Tidy tidy) noexcept override;
  void Destroy() noexcept override;
  void LeaveThread(ThreadState* thread) noexcept override;
  void Freeze() noexcept override;
  void Thaw() noexcept override;

 private:
  /// Asks up to `most` orphans. The caller holds the lock, and `taker` is its own cache.
  [[nodiscard]] void* SearchOrphans(HeapCache& taker, std::size_t size, std::size_t align,
                                    std::size_t most) noexcept;

  AllocatorBase& owner_;
  CacheList caches_;
};

}  // namespace detail
STRATA_DETAIL_END
