#include "strata/allocators/heap.hpp"

#include "allocators/bucket_pages.hpp"
#include "allocators/huge_blocks.hpp"
#include "core/system.hpp"

STRATA_DETAIL_BEGIN

Options Heap::WithoutBuffer(Options options) {
  if (options.buffer.data() != nullptr) {
    detail::Fault(ErrorKind::kInvalidArgument, "", {})
        .Say(
            "a Heap or a Level takes no .buffer. Use a BucketAllocator, or give the memory to "
            "Config::memory.")
        .Report();
  }
  options.buffer = {};
  return options;
}

namespace detail {
namespace {

constexpr std::size_t kOrphansPerMiss = 4;
constexpr std::size_t kMailPerOrphan = 1024;
constexpr std::size_t kMailPerTidy = 16384;

HeapCache& AsHeapCache(ThreadCache& cache) noexcept { return static_cast<HeapCache&>(cache); }

// The cache that owns a bucket or a chunk; null in a huge block.
HeapCache* CacheOf(const Page* page) noexcept { return static_cast<HeapCache*>(page->cache.Get()); }

Usage CountMail(Inbox& inbox) noexcept {
  Usage usage;
  const Hold hold(inbox.lock);
  for (const FreeNode* node : {inbox.taken.Get(), inbox.arrived.load(std::memory_order_acquire)}) {
    for (; node != nullptr; node = node->next) {
      const Page* page = FindPage(node);
      const bool small = page->kind.Get() == PageKind::kBucket;
      usage = {usage.bytes + (small ? page->block_size.Get() : Block::At(Address(node))->Size()),
               usage.blocks + 1};
    }
  }
  return usage;
}

}  // namespace

HeapEngine::HeapEngine(AllocatorBase& owner) noexcept : owner_(owner), caches_(owner.id) {}

void* HeapEngine::Alloc(std::size_t size, std::size_t align) noexcept {
  if (IsHuge(size, align)) {
    // Before the heap reaches a new peak, this thread gives up the pages that it is not using. A small rise
    // is let pass: else the trim itself would keep the peak low enough to be needed on every such request.
    ThreadCache* cache = caches_.Cached(ThisThread());
    if (cache != nullptr && owner_.account.committed.Get() + size / 2 > owner_.account.peak.Get()) {
      const Busy busy(ThisThread());
      if (busy.MayUse(cache)) AsHeapCache(*cache).core.Trim();
    }
    return AllocHuge(owner_.account, size, align);
  }
  // A closed gate means that the lock is held, so binding again waits for it to open.
  for (ThreadCache* cache = caches_.Cached(ThisThread());;) {
    bool refused = false;
    if (cache != nullptr) {
      const Busy busy(ThisThread());
      refused = busy.MayUse(cache);
      if (void* p = refused ? AsHeapCache(*cache).Alloc(size, align) : nullptr) return p;
    }
    if (refused) {
      // With no page to be had, it is worth waiting for the lock and asking every orphan.
      const Hold hold(caches_.lock);
      return SearchOrphans(AsHeapCache(*cache), size, align, SIZE_MAX);
    }
    cache = caches_.Bind([this]() -> ThreadCache* { return NewBookkeeping<HeapCache>(*this, owner_); });
    if (cache == nullptr) {
      owner_.account.refusal.Set(Refusal::kSystem);
      return nullptr;
    }
  }
}

void* HeapEngine::AllocFromOrphans(HeapCache& taker, std::size_t size, std::size_t align) noexcept {
  if (!caches_.has_orphans.Get() || !caches_.lock.TryLock()) return nullptr;
  void* p = SearchOrphans(taker, size, align, kOrphansPerMiss);
  caches_.lock.Unlock();
  return p;
}

// An orphan that has nothing to give goes to the back, so each gets its turn.
void* HeapEngine::SearchOrphans(HeapCache& taker, std::size_t size, std::size_t align,
                                std::size_t most) noexcept {
  void* p = nullptr;
  const ThreadCache* last = caches_.orphans.Back();
  for (std::size_t tries = 0; last != nullptr && tries != most; ++tries) {
    HeapCache& orphan = AsHeapCache(*caches_.orphans.Front());
    if (orphan.HasMail()) orphan.ReadMail(kMailPerOrphan);
    p = taker.core.AllocFrom(orphan.core, size, align);
    if (p != nullptr) break;
    caches_.orphans.PushBack(caches_.orphans.PopFront());
    if (&orphan == last) break;
  }
  return p;
}

bool HeapEngine::Free(void* p) noexcept {
  Page* page = FindPage(p);
  return CacheOf(page) != nullptr ? FreeInCache(page, p) : FreeHuge(owner_.account, page, p);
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
  if (busy.MayUse(cache)) return cache->core.Resize(p, size);
  const std::size_t usable = cache->core.SizeOf(page, p);
  return size <= usable && size > usable / 2;
}

// No thread is allocating or freeing, so only the lock is needed: others may exit, trim or count.
void HeapEngine::Clear() noexcept {
  const Hold hold(caches_.lock);
  caches_.Visit([](ThreadCache& each) {
    HeapCache& cache = AsHeapCache(each);
    cache.inbox.arrived.store(nullptr, std::memory_order_relaxed);
    cache.inbox.taken.Set(nullptr);
    cache.core.Restart();
  });
  RetireAllRuns(owner_.account);
}

Usage HeapEngine::Count() noexcept {
  const Hold hold(caches_.lock);
  Usage usage = CountPages(owner_.account);
  Usage mail;
  caches_.Visit([&](ThreadCache& cache) {
    const Usage held = AsHeapCache(cache).core.Count();
    const Usage posted = CountMail(AsHeapCache(cache).inbox);
    usage = {usage.bytes + held.bytes, usage.blocks + held.blocks};
    mail = {mail.bytes + posted.bytes, mail.blocks + posted.blocks};
  });
  return {Excess(usage.bytes, mail.bytes), Excess(usage.blocks, mail.blocks)};
}

bool HeapEngine::Validate() noexcept {
  Freeze();
  bool sound = true;
  caches_.Visit([&sound](ThreadCache& cache) {
    if (CacheList::IsPaused(cache)) sound = sound && AsHeapCache(cache).core.Validate();
  });
  Thaw();
  return sound;
}

void HeapEngine::Trim(Tidy tidy) noexcept {
  const bool stale_only = tidy == Tidy::kStale;
  const Hold hold(caches_.lock);
  caches_.Pause([stale_only](ThreadCache& each) {
    HeapCache& cache = AsHeapCache(each);
    if (!stale_only) return true;
    const bool neglected = cache.HasMail() && cache.inbox.unread.Get();
    cache.inbox.unread.Set(true);
    return neglected;
  });
  // Orphans come last and may forward mail, so a thorough trim reads twice.
  for (int round = stale_only ? 1 : 0; round != 2; ++round) {
    caches_.Visit([&](ThreadCache& each) {
      HeapCache& cache = AsHeapCache(each);
      if (!CacheList::IsPaused(cache)) return;
      const bool read = cache.HasMail() && cache.ReadMail(stale_only ? kMailPerTidy : SIZE_MAX);
      if (stale_only) cache.inbox.unread.Set(true);
      // The last blocks of a stale inbox would otherwise stay as recent ones, and hold their whole chunks.
      if (stale_only ? read && !cache.HasMail() : round == 1) cache.core.Trim();
    });
  }
  caches_.Resume();
}

void HeapEngine::Destroy() noexcept {
  caches_.Visit([](ThreadCache& cache) { DeleteBookkeeping(&AsHeapCache(cache)); });
}

void HeapEngine::LeaveThread(ThreadState* thread) noexcept {
  const Hold hold(caches_.lock);
  ThreadCache* cache = caches_.Leave(thread);
  if (cache == nullptr) return;
  AsHeapCache(*cache).ReadMail(SIZE_MAX);
  AsHeapCache(*cache).core.Trim();
}

void HeapEngine::Freeze() noexcept {
  caches_.lock.Lock();
  caches_.Pause([](ThreadCache& /*cache*/) { return true; });
  // A thread that could not be paused must not be reading its inbox either: a fork's child will count that.
  caches_.Visit([](ThreadCache& cache) { AsHeapCache(cache).inbox.lock.Lock(); });
}

void HeapEngine::Thaw() noexcept {
  caches_.Visit([](ThreadCache& cache) { AsHeapCache(cache).inbox.lock.Unlock(); });
  caches_.Resume();
  caches_.lock.Unlock();
}

}  // namespace detail
STRATA_DETAIL_END
