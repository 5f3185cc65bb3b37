#include "strata/allocators/detail/cache_list.hpp"

#include "pages/os.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

ThreadCache* CacheList::CacheOf(const ThreadState* thread) const noexcept {
  ThreadCache* cache = active_.Front();
  while (cache != nullptr && cache->thread != thread) cache = cache->links.next;
  return cache;
}

ThreadCache* CacheList::Bind(FunctionRef<ThreadCache*()> make) noexcept {
  ThreadState* thread = StartThread();
  if (thread == nullptr) return nullptr;
  const Hold hold(lock);
  ThreadCache* cache = CacheOf(thread);
  if (cache == nullptr) {
    cache = orphans.Front() != nullptr ? orphans.PopFront() : make();
    if (cache == nullptr) return nullptr;
    has_orphans.Set(orphans.Front() != nullptr);
    cache->thread = thread;
    cache->gate.store(thread, std::memory_order_release);
    active_.PushBack(cache);
  }
  thread->CacheFor(id_) = {id_, cache};
  return cache;
}

ThreadCache* CacheList::Leave(const ThreadState* thread) noexcept {
  ThreadCache* cache = CacheOf(thread);
  if (cache == nullptr) return nullptr;
  cache->gate.store(nullptr, std::memory_order_relaxed);
  cache->thread = nullptr;
  active_.Remove(cache);
  orphans.PushBack(cache);
  has_orphans.Set(true);
  return cache;
}

void CacheList::Pause(FunctionRef<bool(ThreadCache&)> wanted) noexcept {
  const ThreadState* self = ThisThread();
  bool others = false;
  for (ThreadCache* cache = active_.Front(); cache != nullptr; cache = cache->links.next) {
    if (!wanted(*cache)) continue;
    cache->gate.store(nullptr, std::memory_order_seq_cst);
    others = others || cache->thread != self;
  }
  if (!others) return;
  const bool fenced = os::FenceAllThreads();
  for (ThreadCache* cache = active_.Front(); cache != nullptr; cache = cache->links.next) {
    if (!IsPaused(*cache) || cache->thread == self) continue;
    if (!fenced) cache->gate.store(cache->thread, std::memory_order_release);
    for (unsigned attempt = 0; fenced && cache->thread->busy.load(std::memory_order_acquire);)
      Backoff(attempt++);
  }
}

void CacheList::Resume() noexcept {
  for (ThreadCache* cache = active_.Front(); cache != nullptr; cache = cache->links.next) {
    if (IsPaused(*cache)) cache->gate.store(cache->thread, std::memory_order_release);
  }
}

void CacheList::Visit(FunctionRef<void(ThreadCache&)> visit) const noexcept {
  for (ThreadCache* cache : {active_.Front(), orphans.Front()}) {
    while (cache != nullptr) visit(*std::exchange(cache, cache->links.next));
  }
}

}  // namespace detail
STRATA_DETAIL_END
