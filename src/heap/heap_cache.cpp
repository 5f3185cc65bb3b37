// The owner's side of a heap's thread cache.
#include "strata/heap/heap_engine.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
// Another thread has asked to share the cache. The owner grants that here, so that the other need not wait.
Mutex* HeapCache::LockAsOwner() noexcept {
  if (sharing.load(std::memory_order_relaxed) != Sharing::kShared) Share();
  lock.Lock();
  return &lock;
}

Result<void> HeapCache::AllocLocked(std::size_t size, std::size_t align) noexcept {
  STRATA_DETAIL_ASSERT(ThisThread()->busy.load() && thread.Get() == ThisThread());
  has_allocated.Set(true);
  {
    const OwnerLock hold(*this);
    if (HasInbox()) [[unlikely]] {
      Allowance allowance(tune::kInboxPerMiss);
      EmptyInbox(allowance);
    }
    if (void* p = core.AllocHeld(size, align)) [[likely]] {
      return p;
    }
    // What its thread has freed may serve this request, or make room for it.
    if (Allowance allowance(tune::kInboxPerMiss); !outbox.IsEmpty()) EmptyOutbox(allowance);
    if (!list->has_resting.Get()) return core.AllocFresh(size, align);
  }
  return AllocElsewhere(size, align);
}

STRATA_DETAIL_NOINLINE Result<void> HeapCache::AllocElsewhere(std::size_t size, std::size_t align) noexcept {
  const bool variable = BucketRequest(size, align) > kLargestBucket;
  if (variable && borrowed >= tune::kMostBorrowed) {
    borrowed = 0;
  } else if (void* p = static_cast<HeapEngine&>(list->engine).AllocFromResting(*this, size, align)) {
    return p;
  }
  const OwnerLock hold(*this);
  return core.AllocFresh(size, align);
}

void HeapCache::Coalesce(Block* block) noexcept {
  const OwnerLock hold(*this);
  core.Coalesce(block);
}

bool HeapCache::Tidy(Allowance& allowance) noexcept {
  EmptyOutbox(allowance);
  EmptyInbox(allowance);
  return core.TrimSome(allowance) && !HasInbox() && outbox.IsEmpty();
}

bool HeapCache::TidyAroundOwner(Allowance& allowance) noexcept {
  STRATA_DETAIL_ASSERT(lock.IsHeld() && sharing.load() == Sharing::kShared);
  EmptyInbox(allowance);
  return core.TrimHoles(allowance) && !HasInbox();
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
