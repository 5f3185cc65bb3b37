// One thread's cache of a `Heap`, and how other threads free into it.
#pragma once

#include "strata/core/cache_list.hpp"
#include "strata/heap/bucket_core.hpp"
#include "strata/heap/outbox.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Frees that could not get the cache's lock wait here for its next holder: one block for each bucket, and
/// any variable blocks. Any thread pushes on `arrived`, and counts its block first.
struct Inbox {
  /// A block that waits.
  struct Node {
    Overlay<std::uint64_t> mark;  ///< See `link::Mark`.
    Sealed next;
  };

  std::atomic<Node*> arrived{nullptr};
  Relaxed<Node*> taken;  ///< Under the cache's lock.
  std::atomic<std::size_t> bytes{0};
  std::atomic<std::size_t> blocks{0};
};

/// The current buckets, the recent blocks, the outbox and every bucket's own free list belong to the owner:
/// the thread in `gate` while it is `Busy`, or with the gate closed, whoever has paused or parked the cache.
///
/// The lists of buckets and the variable heap belong to the holder of `lock`. So a thread that frees the last
/// block of a bucket or a chunk releases it, whether or not the owner is awake. Other threads only ever try
/// the lock. Until the first of them comes, the cache is private, and its owner does without.
struct HeapCache : ThreadCache {
  explicit HeapCache(AllocatorBase& owner) noexcept : core(owner, this) {}

  /// The owner's hold on `lock`, if it needs one.
  class [[nodiscard]] OwnerLock : Immovable {
   public:
    STRATA_DETAIL_INLINE explicit OwnerLock(HeapCache& cache) noexcept {
      if (cache.sharing.load(std::memory_order_relaxed) != Sharing::kPrivate) held_ = cache.LockAsOwner();
    }
    STRATA_DETAIL_INLINE ~OwnerLock() {
      if (held_ != nullptr) held_->Unlock();
    }

   private:
    Mutex* held_ = nullptr;
  };

  /// Keeps the cache from being deleted, for a thread that frees one of its blocks and touches it afterwards.
  /// The free publishes the count, so whoever finds the cache empty also sees the visitor.
  class [[nodiscard]] Visit : Immovable {
   public:
    explicit Visit(HeapCache& cache) noexcept : cache_(cache) {
      cache.visitors.fetch_add(1, std::memory_order_relaxed);
    }
    ~Visit() { cache_.visitors.fetch_sub(1, std::memory_order_release); }

   private:
    HeapCache& cache_;
  };

  // For the owner.
  /// For a request that is not huge.
  Result<void> Alloc(std::size_t size, std::size_t align) noexcept {
    void* p = core.AllocAtHand(size, align);
    return p != nullptr ? p : AllocLocked(size, align);
  }
  /// For when `core.AllocAtHand` has failed.
  Result<void> AllocLocked(std::size_t size, std::size_t align) noexcept;
  /// These two are false if the block is plainly not live.
  [[nodiscard]] STRATA_DETAIL_INLINE bool FreeInBucket(Page* page, void* p) noexcept {
    STRATA_DETAIL_ASSERT(ThisThread()->busy.load() && page->cache.Get() == this);
    const OwnerLock hold(*this);
    return core.FreeInBucket(page, p);
  }
  [[nodiscard]] STRATA_DETAIL_INLINE bool FreeVariable(Block* block) noexcept {
    return core.FreeVariable(block, [this](Block* displaced) { Coalesce(displaced); });
  }
  /// Lets other threads take the lock from now on. The owner must not be inside an `OwnerLock`.
  void Share() noexcept { sharing.store(Sharing::kShared, std::memory_order_release); }

  // Any thread that is not `Busy`.
  /// Frees `p` if it looks live, and this thread has a batch open for its bucket.
  [[nodiscard]] STRATA_DETAIL_INLINE bool JoinBatch(Page* page, void* p) noexcept {
    ThreadState* sender = ThisThread();
    ThreadCache* own = list->Cached(sender);
    Busy busy(sender);
    return own != nullptr && busy.MayUse(own) && static_cast<HeapCache*>(own)->outbox.Join(page, p);
  }
  /// False if `p` does not look like a live block.
  [[nodiscard]] STRATA_DETAIL_INLINE bool FreeRemotely(Page* page, void* p) noexcept {
    if (!LooksLive(page, p)) [[unlikely]] {
      return false;
    }
    if (!kDebug && page->kind.Get() == PageKind::kBucket) {
      return JoinBatch(page, p) || FreeInNewBatch(page, p);
    }
    return FreeAlone(page, p);
  }
  [[nodiscard]] STRATA_DETAIL_INLINE bool LooksLive(const Page* page, const void* p) noexcept {
    if (page->kind.Get() == PageKind::kBucket) return bucket::LooksLive(*page, p);
    return core.LooksLiveInChunk(page, p);
  }
  [[nodiscard]] bool HasInbox() const noexcept {
    return inbox.arrived.load() != nullptr || inbox.taken.Get() != nullptr;
  }

  // Under `lock`.
  [[nodiscard]] bool IsInInbox(const void* p) const noexcept;
  /// Frees blocks of the inbox while the allowance lasts, but none that arrive meanwhile.
  void EmptyInbox(Allowance& allowance) noexcept;
  /// As the owner too: sends batches while the allowance lasts.
  void EmptyOutbox(Allowance& allowance) noexcept;
  /// As the owner too: a bounded part of a trim. True once there is nothing left to do.
  bool Tidy(Allowance& allowance) noexcept;
  /// Whether no thread can still reach it by way of a block. One that has passed a bucket on never is: a
  /// thread may have read that bucket's `cache` just before.
  [[nodiscard]] bool IsUnreachable() const noexcept {
    return core.IsUnused() && !HasInbox() && outbox.IsEmpty() &&
           visitors.load(std::memory_order_acquire) == 0;
  }
  /// What of that needs only the lock, for a shared cache whose owner cannot be stopped.
  bool TidyAroundOwner(Allowance& allowance) noexcept;

  alignas(64) Mutex lock{LockRank::kCache};
  Inbox inbox;
  std::atomic<unsigned> visitors{0};

  // Housekeeping's, under `g_caches_lock`.
  struct Watch {
    std::atomic<void*> queue{nullptr};  ///< Also read without the lock.
    std::uint32_t since = 0;
    std::uint32_t fences = 0;  ///< How many had begun when the gate was closed.
    bool probed_before = false;
  };
  Links<HeapCache> watch_links;
  Watch watch;

  /// The owner's: how many variable blocks of resting caches it has freed since it last grew its own heap.
  unsigned borrowed = 0;
  alignas(64) BucketCore core;
  Outbox outbox;

 private:
  /// Whether the bucket is still this cache's. A freeing thread asks after it has seen that the cache is
  /// shared: until then the bucket could move to another cache, which may be private and so take no remote
  /// frees.
  [[nodiscard]] bool StillOwns(const Page* page) const noexcept { return page->cache.Get() == this; }
  [[nodiscard]] Mutex* LockAsOwner() noexcept;
  Result<void> AllocElsewhere(std::size_t size, std::size_t align) noexcept;
  void Coalesce(Block* block) noexcept;
  [[nodiscard]] bool TakesRemoteFrees(const Page* page) const noexcept {
    return page->kind.Get() == PageKind::kBucket &&
           sharing.load(std::memory_order_acquire) == Sharing::kShared && StillOwns(page);
  }

  [[nodiscard]] bool FreeInNewBatch(Page* page, void* p) noexcept;
  [[nodiscard]] bool FreeAlone(Page* page, void* p) noexcept {
    return (TakesRemoteFrees(page) && bucket::PushRemote(page, p)) || FreeRemotelySlowly(page, p);
  }
  [[nodiscard]] bool FreeRemotelySlowly(Page* page, void* p) noexcept;
  [[nodiscard]] bool TryToShare() noexcept;
  [[nodiscard]] bool TryToWake() noexcept;
  void FreeLocked(Page* page, void* p) noexcept;
  void Post(const Page* page, void* p) noexcept;
};

/// A block from `cache`, which may be any thread's or `g_closed_cache`, or null. `size` is a `BucketRequest`
/// that a bucket serves.
[[nodiscard]] STRATA_DETAIL_INLINE void* PopSmall(ThreadState* thread, ThreadCache* cache,
                                                  std::size_t size) noexcept {
  Busy busy(thread);  // g++ keeps a const one in memory.
  if (IsDetoured() || !busy.MayUse(cache) || thread->CountInlineAlloc()) [[unlikely]] {
    return nullptr;
  }
  return static_cast<HeapCache*>(cache)->core.Pop(size, kPageSize);
}

/// The same for any request.
[[nodiscard]] STRATA_DETAIL_INLINE void* PopLocal(ThreadState* thread, ThreadCache* cache, std::size_t size,
                                                  std::size_t align) noexcept {
  size = BucketRequest(size, align);
  if (size > kLargestBucket) [[unlikely]] {
    return nullptr;
  }
  return PopSmall(thread, cache, size);
}

/// Frees `p` if `page` is one of this thread's buckets and can stay in its list.
[[nodiscard]] STRATA_DETAIL_INLINE bool PushLocal(Page* page, void* p) noexcept {
  const ThreadCache* cache = page->cache.Get();
  if (cache == nullptr) [[unlikely]] {
    return false;
  }
  Busy busy(ThisThread());
  // A page leaves only a parked cache, and that gate stays closed until this thread opens it.
  if (IsDetoured() || !busy.MayUse(cache)) [[unlikely]] {
    return false;
  }
  return bucket::Push(page, p);
}

/// The first thing to try when `PushLocal` has failed: an open batch, or a place among this thread's recent
/// blocks. `page` may be null.
[[nodiscard]] STRATA_DETAIL_INLINE bool PushAfterMiss(Page* page, void* p) noexcept {
  auto* cache = static_cast<HeapCache*>(!kDebug && page != nullptr ? page->cache.Get() : nullptr);
  if (cache == nullptr || IsDetoured()) return false;
  if (page->kind.Get() == PageKind::kBucket) return cache->JoinBatch(page, p);
  Busy busy(ThisThread());
  return busy.MayUse(cache) && cache->core.PushRecent(page, p);
}

/// Frees a block of any heap's bucket or chunk, from any thread. False if it does not look like a live block.
[[nodiscard]] STRATA_DETAIL_INLINE bool FreeInCache(Page* page, void* p) noexcept {
  auto* cache = static_cast<HeapCache*>(page->cache.Get());
  if (ThreadState* thread = ThisThread(); cache->gate.load(std::memory_order_relaxed) == thread) {
    const Busy busy(thread);
    if (busy.MayUse(cache)) {
      // On the detour `PushLocal` is closed, so the quick push is tried here.
      if (page->kind.Get() == PageKind::kBucket) return bucket::Push(page, p) || cache->FreeInBucket(page, p);
      return cache->LooksLive(page, p) && cache->FreeVariable(Block::At(Address(p)));
    }
  }
  return cache->FreeRemotely(page, p);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
