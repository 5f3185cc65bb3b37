// One thread's cache of a heap, and the frees that reach it from others.
#include "strata/allocators/detail/heap_engine.hpp"

STRATA_DETAIL_BEGIN
namespace detail {
namespace {

// One miss pays for a batch. More are read only while the alternative is to take new pages.
constexpr std::size_t kMailBatch = 256;

}  // namespace

void* HeapCache::Alloc(std::size_t size, std::size_t align) noexcept {
  bool more = false;
  do {
    more = HasMail() && ReadMail(kMailBatch);
    if (void* p = core.AllocHeld(size, align)) return p;
  } while (more);
  void* p = heap.AllocFromOrphans(*this, size, align);
  return p != nullptr ? p : core.AllocFresh(size, align);
}

bool HeapCache::FreeRemotely(const Page* page, void* p) noexcept {
  if (page->kind.Get() != PageKind::kBucket && LiveBlockInChunk(page, p) == nullptr) return false;
  Post(p);
  // With a state of its own, a thread that only frees stops sharing a busy flag with others like it.
  if (ThisThread() == &g_no_thread) static_cast<void>(StartThread());
  return true;
}

// Nodes are only ever taken all at once, so a head that has come back is still the right successor.
void HeapCache::Post(void* p) noexcept {
  auto* node = ::new (p) FreeNode{inbox.arrived.load(std::memory_order_relaxed)};
  while (!inbox.arrived.compare_exchange_weak(node->next, node, std::memory_order_release,
                                              std::memory_order_relaxed)) {
  }
}

// It does not wait for the lock: whoever counts the inbox holds the heap's, and may next wait for this
// thread.
bool HeapCache::ReadMail(std::size_t most) noexcept {
  if (!inbox.lock.TryLock()) return false;
  inbox.unread.Set(false);
  FreeNode* node = inbox.taken.Get();
  std::size_t count = 0;
  for (bool refilled = false; count != most; ++count) {
    if (node == nullptr && !std::exchange(refilled, true)) {
      node = inbox.arrived.exchange(nullptr, std::memory_order_acquire);
    }
    if (node == nullptr) break;
    void* p = std::exchange(node, node->next);
    Page* page = FindPage(p);
    // A bucket may have passed to another cache since its block was posted.
    if (ThreadCache* owner = page->cache.Get(); owner != this) {
      static_cast<HeapCache*>(owner)->Post(p);
    } else if (!BucketCore::Push(page, p)) {
      static_cast<void>(core.Free(page, p));
    }
  }
  inbox.taken.Set(node);
  inbox.lock.Unlock();
  return count != 0;
}

}  // namespace detail
STRATA_DETAIL_END
