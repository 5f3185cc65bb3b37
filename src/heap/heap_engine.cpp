#include "strata/heap/heap_engine.hpp"

#include "../core/threads.hpp"
#include "../pages/bookkeeping.hpp"
#include "bucket_pages.hpp"
#include "huge_blocks.hpp"
#include "parking.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

using Sharing = ThreadCache::Sharing;

HeapCache& AsHeapCache(ThreadCache& cache) noexcept { return static_cast<HeapCache&>(cache); }

// The cache that owns a bucket or a chunk; null in a huge block.
HeapCache* CacheOf(const Page* page) noexcept { return static_cast<HeapCache*>(page->cache.Get()); }

// The caller holds the locks of `resting` and of their list.
void* AllocFrom(HeapCache& resting, HeapCache& taker, std::size_t size, std::size_t align) noexcept {
  if (Allowance allowance(tune::kInboxPerVisit); resting.HasInbox()) resting.EmptyInbox(allowance);
  if (!resting.core.MayServe(size, align)) return nullptr;
  // Another thread may be about to add to a bucket's remote list, and has looked only at the old cache.
  if (resting.sharing.load() != Sharing::kPrivate && BucketRequest(size, align) <= kLargestBucket)
    taker.Share();
  const HeapCache::OwnerLock hold(taker);
  return taker.core.AllocFrom(resting.core, size, align);
}

}  // namespace

HeapEngine::HeapEngine(AllocatorBase& owner) noexcept : owner_(owner), caches_(*this, owner.id) {
  StartParking();
}

// Without a fence, no other thread could end a cache's privacy.
ThreadCache* HeapEngine::Bind(bool only_frees) noexcept {
  ThreadCache* cache = caches_.Bind(
      [this]() -> ThreadCache* {
        auto* made = NewBookkeeping<HeapCache>(owner_);
        if (made != nullptr && (ThisThread()->receives_frees.Get() || !CanFenceThreads())) made->Share();
        return made;
      },
      only_frees);
  if (cache != nullptr) WatchCache(AsHeapCache(*cache));
  return cache;
}

// Before the heap reaches a new peak, this thread gives up some of the pages that it is not using. A small
// rise is let pass: else the trim itself would keep the peak low enough to be needed on every such request.
Result<void> HeapEngine::AllocHugeBlock(std::size_t size, std::size_t align) noexcept {
  ThreadCache* cache = caches_.Cached(ThisThread());
  if (cache != nullptr && owner_.account.committed.Get() + size / 2 > owner_.account.peak.Get()) {
    const Busy busy(ThisThread());
    if (busy.MayUse(cache)) {
      const HeapCache::OwnerLock hold(AsHeapCache(*cache));
      Allowance allowance(2 * tune::kAllowance);
      AsHeapCache(*cache).Tidy(allowance);
    }
  }
  return AllocHuge(owner_.account, size, align);
}

Result<void> HeapEngine::Alloc(std::size_t size, std::size_t align) noexcept {
  if (IsHuge(size, align)) return AllocHugeBlock(size, align);
  // Binding opens a closed gate, once whoever has paused the cache lets go of the lock.
  for (ThreadCache* cache = caches_.Cached(ThisThread());;) {
    std::optional<Refusal> refusal;
    if (const Busy busy(ThisThread()); cache != nullptr && busy.MayUse(cache)) {
      const Result<void> block = AsHeapCache(*cache).Alloc(size, align);
      if (block) return block;
      refusal = block.refusal;
    }
    if (refusal.has_value()) {
      // With no page to be had, it is worth waiting for the lock and asking every resting cache.
      const Hold hold(caches_.lock);
      caches_.Wake(*cache);
      WatchCache(AsHeapCache(*cache));
      return {SearchResting(AsHeapCache(*cache), size, align, true), *refusal};
    }
    cache = Bind();
    if (cache == nullptr) return Refusal::kSystem;
  }
}

void* HeapEngine::AllocFromResting(HeapCache& taker, std::size_t size, std::size_t align) noexcept {
  if (!caches_.lock.TryLock()) return nullptr;
  void* p = SearchResting(taker, size, align, false);
  caches_.lock.Unlock();
  return p;
}

// A cache that has nothing to give goes to the back, so each gets its turn.
void* HeapEngine::SearchResting(HeapCache& taker, std::size_t size, std::size_t align,
                                bool thorough) noexcept {
  for (List<ThreadCache>* list : {&caches_.orphans, &caches_.parked}) {
    const ThreadCache* last = list->Back();
    for (std::size_t tries = 0; last != nullptr && (thorough || tries != tune::kRestingPerMiss); ++tries) {
      HeapCache& resting = AsHeapCache(*list->Front());
      if (thorough) resting.lock.Lock();
      if (thorough || resting.lock.TryLock()) {
        void* p = AllocFrom(resting, taker, size, align);
        resting.lock.Unlock();
        if (p != nullptr) return p;
      }
      list->PushBack(list->PopFront());
      if (&resting == last) break;
    }
  }
  return nullptr;
}

bool HeapEngine::Free(void* p) noexcept {
  Page* page = FindPage(p);
  if (CacheOf(page) == nullptr) return FreeHuge(owner_.account, page, p);
  if (FreeInCache(page, p)) return true;
  if (SizeOf(p) == 0 || !link::LooksFree(p) || IsFreed(p)) return false;
  link::Spoil(p);
  return FreeInCache(page, p);
}

// Where a cache's thread cannot be paused, its lists cannot be read. A second free is then stopped later.
bool HeapEngine::IsFreed(const void* p) noexcept {
  const Page* page = FindPage(p);
  Freeze();
  const HeapCache* cache = page->owner.Get() == &owner_ ? CacheOf(page) : nullptr;
  bool freed = cache != nullptr && CacheList::IsPaused(*cache) && cache->core.IsFreed(page, p);
  caches_.Visit([&](ThreadCache& each) {
    freed = freed ||
            ((CacheList::IsPaused(each) || each.sharing.load() == Sharing::kShared) &&
             AsHeapCache(each).IsInInbox(p)) ||
            (CacheList::IsPaused(each) && AsHeapCache(each).outbox.Holds(page, p));
  });
  Thaw();
  return freed;
}

std::size_t HeapEngine::SizeOf(const void* p) noexcept {
  const Page* page = FindPage(p);
  const HeapCache* cache = CacheOf(page);
  return cache != nullptr ? cache->core.SizeOf(page, p) : SizeOfHuge(page, p);
}

bool HeapEngine::Resize(void* p, std::size_t size) noexcept {
  Page* page = FindPage(p);
  HeapCache* cache = CacheOf(page);
  if (cache == nullptr) return ResizeHuge(owner_.account, page, size);
  if (page->kind.Get() == PageKind::kBucket) return StaysInBucket(*page, size);
  const Busy busy(ThisThread());
  if (busy.MayUse(cache)) {
    const HeapCache::OwnerLock hold(*cache);
    return cache->core.Resize(p, size);
  }
  const std::size_t usable = cache->core.SizeOf(page, p);
  return size <= usable && size > usable / 2;
}

void* HeapEngine::Relocate(void* p, std::size_t size) noexcept {
  return RelocateHuge(owner_.account, FindPage(p), size);
}

// No thread is allocating or freeing, so only the lock is needed: others may exit, trim, count or keep house.
void HeapEngine::Clear() noexcept {
  const Hold hold(caches_.lock);
  caches_.Visit([](ThreadCache& each) {
    HeapCache& cache = AsHeapCache(each);
    cache.inbox.arrived.store(nullptr, std::memory_order_relaxed);
    cache.inbox.taken.Set(nullptr);
    cache.inbox.bytes.store(0, std::memory_order_relaxed);
    cache.inbox.blocks.store(0, std::memory_order_relaxed);
    cache.outbox.Forget();
    cache.core.Restart();
  });
  RetireAllRuns(owner_.account);
}

Usage HeapEngine::Count() noexcept {
  Usage usage = CountPages(owner_.account);
  Usage posted;
  const Hold hold(caches_.lock);
  caches_.Visit([&](ThreadCache& each) {
    HeapCache& cache = AsHeapCache(each);
    const Usage held = cache.core.Count();
    usage = {usage.bytes + held.bytes, usage.blocks + held.blocks};
    const Usage batched = cache.outbox.Count();
    posted = {posted.bytes + cache.inbox.bytes.load() + batched.bytes,
              posted.blocks + cache.inbox.blocks.load() + batched.blocks};
  });
  return {Excess(usage.bytes, posted.bytes), Excess(usage.blocks, posted.blocks)};
}

bool HeapEngine::Validate() noexcept {
  Freeze();
  bool sound = true;
  caches_.Visit([&sound](ThreadCache& cache) {
    if (CacheList::IsPaused(cache))
      sound = sound && AsHeapCache(cache).core.Validate() && AsHeapCache(cache).outbox.Validate();
  });
  Thaw();
  return sound;
}

void HeapEngine::Trim(Tidy /*tidy*/) noexcept {
  const Hold hold(caches_.lock);
  caches_.Pause();
  // An outbox or an inbox may forward to another inbox, so all are emptied twice.
  for (const bool last_round : {false, true}) {
    caches_.Visit([last_round](ThreadCache& each) {
      HeapCache& cache = AsHeapCache(each);
      const bool paused = CacheList::IsPaused(cache);
      if (!paused && cache.sharing.load() != Sharing::kShared) return;
      const Hold hold_cache(cache.lock);
      Allowance all = Allowance::Unlimited();
      if (!paused) return static_cast<void>(cache.TidyAroundOwner(all));
      cache.EmptyOutbox(all);
      cache.EmptyInbox(all);
      if (last_round) cache.core.Trim();
    });
  }
  caches_.Resume();
  caches_.Visit([this](ThreadCache& each) {
    HeapCache& cache = AsHeapCache(each);
    if (cache.thread.Get() != nullptr) return;
    if (const Hold hold_cache(cache.lock); !cache.IsUnreachable()) return;
    StopWatching(cache);
    caches_.RemoveOrphan(cache);
    DeleteBookkeeping(&cache);
  });
}

void HeapEngine::Destroy() noexcept {
  caches_.Visit([](ThreadCache& cache) { DeleteBookkeeping(&AsHeapCache(cache)); });
}

// An exiting thread tidies its cache within an allowance, and leaves the rest to housekeeping.
void HeapEngine::Orphaned(ThreadCache& cache) noexcept {
  HeapCache& orphan = AsHeapCache(cache);
  Allowance allowance(4 * tune::kAllowance);
  const Hold hold(orphan.lock);
  if (!orphan.Tidy(allowance)) WatchCache(orphan);
}

void HeapEngine::Detach() noexcept {
  const Hold hold(caches_.lock);
  caches_.Detach();
  caches_.Visit([](ThreadCache& cache) { StopWatching(AsHeapCache(cache)); });
}

void HeapEngine::Freeze() noexcept {
  caches_.lock.Lock();
  caches_.Pause();
  caches_.Visit([](ThreadCache& cache) { AsHeapCache(cache).lock.Lock(); });
}

void HeapEngine::Thaw() noexcept {
  caches_.Visit([](ThreadCache& cache) { AsHeapCache(cache).lock.Unlock(); });
  caches_.Resume();
  caches_.lock.Unlock();
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
