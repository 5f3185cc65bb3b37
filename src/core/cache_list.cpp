#include "strata/core/cache_list.hpp"

#include <bit>

#include "../pages/bookkeeping.hpp"
#include "../platform/os.hpp"
#include "registry.hpp"
#include "threads.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

constinit Mutex g_caches_lock{LockRank::kThreads};

namespace {

using Rest = ThreadCache::Rest;

// Allocators beyond all the others share this one, and their threads may have to search for their caches.
constexpr std::uint32_t kSharedSlot = CacheTable::kSlots - 1;

// Under `g_caches_lock`.
constinit std::uint64_t g_taken_slots[CacheTable::kSlots / 64] = {};
constinit std::size_t g_lowest_free_word = 0;

// The lowest, since the first few are the quickest.
std::uint32_t TakeSlot() noexcept {
  g_taken_slots[0] |= 1;
  while (g_taken_slots[g_lowest_free_word] == UINT64_MAX) ++g_lowest_free_word;
  const int bit = std::countr_one(g_taken_slots[g_lowest_free_word]);
  const auto slot = static_cast<std::uint32_t>(g_lowest_free_word * 64 + static_cast<std::size_t>(bit));
  if (slot != kSharedSlot) g_taken_slots[g_lowest_free_word] |= std::uint64_t{1} << bit;
  return slot;
}

void FreeSlot(std::uint32_t slot) noexcept {
  g_taken_slots[slot / 64] &= ~(std::uint64_t{1} << (slot % 64));
  g_lowest_free_word = Min(g_lowest_free_word, slot / 64);
}

}  // namespace

CacheTable::Entry* CacheList::MakeEntry(CacheTable& table, std::uint32_t slot) noexcept {
  if (slot < CacheTable::kNear) return &table.near_[slot];
  if (table.far_ == nullptr) table.far_ = NewBookkeeping<CacheTable::Directory>();
  if (table.far_ != nullptr && table.Far(slot) == nullptr)
    table.far_->leaves[slot / CacheTable::kFanOut] = NewBookkeeping<CacheTable::Leaf>();
  return table.Far(slot);
}

ThreadCache* CacheList::Search(const ThreadState* thread) const noexcept {
  ThreadCache* found = nullptr;
  Visit([&](ThreadCache& cache) { found = cache.thread.Get() == thread ? &cache : found; });
  return found;
}

void CacheList::Move(ThreadCache& cache, List<ThreadCache>& to) noexcept {
  STRATA_DETAIL_ASSERT(lock.IsHeld() && cache.list == this);
  (cache.thread.Get() == nullptr ? orphans : cache.rest == Rest::kParked ? parked : active_).Remove(&cache);
  to.PushBack(&cache);
  has_resting.Set(orphans.Front() != nullptr || parked.Front() != nullptr);
}

void CacheList::Attach(ThreadCache& cache, ThreadState& thread) noexcept {
  Move(cache, active_);
  cache.thread.Set(&thread);
  cache.rest = Rest::kAwake;
  const Hold hold(g_caches_lock);
  thread.caches.PushBack(&cache);
}

ThreadCache* CacheList::OrphanFor(bool only_frees) const noexcept {
  ThreadCache* orphan = orphans.Back();
  for (std::size_t tries = 1; only_frees && orphan != nullptr && orphan->has_allocated.Get(); ++tries)
    orphan =
        tries != 4 * tune::kRestingPerMiss && orphan != orphans.Front() ? orphan->links.previous : nullptr;
  return orphan;
}

ThreadCache* CacheList::Bind(FunctionRef<ThreadCache*()> make, bool only_frees) noexcept {
  ThreadState* thread = StartThread();
  if (thread == nullptr) return nullptr;
  if (slot_.Get() == 0) {
    const Hold hold(g_caches_lock);
    if (slot_.Get() == 0) slot_.Set(TakeSlot());
  }
  CacheTable::Entry* entry = MakeEntry(thread->table, slot_.Get());
  if (entry == nullptr) return nullptr;
  for (ThreadCache* made = nullptr;;) {
    {
      const Hold hold(lock);
      ThreadCache* cache = Cached(thread);
      if (cache == nullptr && slot_.Get() == kSharedSlot) cache = Search(thread);
      if (made != nullptr) {
        made->list = this;
        orphans.PushBack(made);
      }
      if (cache == nullptr && (cache = OrphanFor(only_frees)) != nullptr) Attach(*cache, *thread);
      if (cache != nullptr) {
        Wake(*cache);
        *entry = {id_, cache};
        return cache;
      }
    }
    made = make();
    if (made == nullptr) return nullptr;
  }
}

void CacheList::Wake(ThreadCache& cache) noexcept {
  STRATA_DETAIL_ASSERT(lock.IsHeld() && cache.thread.Get() == ThisThread() &&
                       (!cache.paused || HoldsEveryLock()));
  if (cache.rest == Rest::kParked) Move(cache, active_);
  cache.rest = Rest::kAwake;
  cache.gate.store(cache.thread.Get(), std::memory_order_release);
}

void CacheList::Park(ThreadCache& cache) noexcept {
  STRATA_DETAIL_ASSERT(cache.rest == Rest::kProbed && cache.gate.load() == nullptr);
  Move(cache, parked);
  cache.rest = Rest::kParked;
}

void CacheList::MakeOrphan(ThreadCache& cache) noexcept {
  cache.gate.store(nullptr, std::memory_order_relaxed);
  Move(cache, orphans);
  cache.rest = Rest::kParked;
  const Hold hold(g_caches_lock);
  cache.thread.Get()->caches.Remove(&cache);
  cache.thread.Set(nullptr);
}

void CacheList::RemoveOrphan(ThreadCache& cache) noexcept {
  List<ThreadCache> nowhere;
  Move(cache, nowhere);
}

void CacheList::Pause() noexcept {
  STRATA_DETAIL_ASSERT(lock.IsHeld());
  const ThreadState* self = ThisThread();
  bool others = false;
  for (ThreadCache* cache = active_.Front(); cache != nullptr; cache = cache->links.next) {
    cache->gate.store(nullptr, std::memory_order_seq_cst);
    others = others || cache->thread.Get() != self;
  }
  const bool fenced = others && FenceThreads();
  for (ThreadCache* cache = active_.Front(); cache != nullptr; cache = cache->links.next) {
    ThreadState* thread = cache->thread.Get();
    cache->paused = fenced || thread == self;
    if (!cache->paused && cache->rest == Rest::kAwake) cache->gate.store(thread, std::memory_order_release);
    for (unsigned attempt = 0; fenced && thread != self && thread->busy.load(std::memory_order_acquire);)
      Backoff(attempt++);
  }
}

void CacheList::Resume() noexcept {
  for (ThreadCache* cache = active_.Front(); cache != nullptr; cache = cache->links.next) {
    if (std::exchange(cache->paused, false) && cache->rest == Rest::kAwake)
      cache->gate.store(cache->thread.Get(), std::memory_order_release);
  }
}

// Other threads' tables keep their entries, whose ids will never match again. The child of a fork may go on
// using the allocator, and its only thread then binds afresh.
void CacheList::Detach() noexcept {
  for (const List<ThreadCache>* list : {&active_, &parked}) {
    while (ThreadCache* cache = list->Front()) MakeOrphan(*cache);
  }
  if (slot_.Get() == 0) return;
  if (Cached(ThisThread()) != nullptr) *MakeEntry(ThisThread()->table, slot_.Get()) = {};
  const Hold hold(g_caches_lock);
  FreeSlot(slot_.Get());
  slot_.Set(0);
}

void CacheList::Visit(FunctionRef<void(ThreadCache&)> visit) const noexcept {
  for (ThreadCache* cache : {active_.Front(), parked.Front(), orphans.Front()}) {
    while (cache != nullptr) visit(*std::exchange(cache, cache->links.next));
  }
}

// The locks are taken against their order, so the second is only tried.
void CacheList::LeaveAll(ThreadState& thread) noexcept {
  for (unsigned attempt = 0;;) {
    ThreadCache* cache = nullptr;
    bool locked = false;
    {
      const Hold hold(g_caches_lock);
      cache = thread.caches.Front();
      if (cache == nullptr) break;
      locked = cache->list->lock.TryLock();
    }
    if (!locked) {
      Backoff(attempt++);
      continue;
    }
    attempt = 0;
    CacheList& list = *cache->list;
    list.MakeOrphan(*cache);
    list.engine.Orphaned(*cache);
    list.lock.Unlock();
  }
  if (thread.table.far_ == nullptr) return;
  // The child of a fork may do this again from any point.
  for (CacheTable::Leaf*& leaf : thread.table.far_->leaves) DeleteBookkeeping(std::exchange(leaf, nullptr));
  DeleteBookkeeping(std::exchange(thread.table.far_, nullptr));
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
