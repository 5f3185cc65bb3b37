// The owner's side of a heap's thread cache.
#include "strata/allocators/detail/heap_engine.hpp"

STRATA_DETAIL_BEGIN
namespace detail {
namespace {

// A thread that keeps freeing what it took from resting caches is better off with a heap of its own.
constexpr unsigned kMostBorrowed = 16;
constexpr std::size_t kInboxPerMiss = 64;

}  // namespace

// The owner has seen that another thread wants in, so it need not be waited for.
SpinLock* HeapCache::LockAsOwner() noexcept {
  if (sharing.load(std::memory_order_relaxed) != Sharing::kShared) Share();
  lock.Lock();
  return &lock;
}

void* HeapCache::AllocLocked(std::size_t size, std::size_t align) noexcept {
  STRATA_DETAIL_ASSERT(ThisThread()->busy.load() && thread.Get() == ThisThread());
  {
    const OwnerLock hold(*this);
    if (HasInbox()) [[unlikely]] {
      Allowance allowance(kInboxPerMiss);
      EmptyInbox(allowance);
    }
    if (void* p = core.AllocHeld(size, align)) [[likely]] {
      return p;
    }
    if (!list->has_resting.Get()) return core.AllocFresh(size, align);
  }
  return AllocElsewhere(size, align);
}

STRATA_DETAIL_NOINLINE void* HeapCache::AllocElsewhere(std::size_t size, std::size_t align) noexcept {
  const bool variable = BucketRequest(size, align) > kLargestBucket;
  if (variable && borrowed >= kMostBorrowed) {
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
  EmptyInbox(allowance);
  return core.TrimSome(allowance) && !HasInbox();
}

bool HeapCache::TidyAroundOwner(Allowance& allowance) noexcept {
  STRATA_DETAIL_ASSERT(lock.IsHeld() && sharing.load() == Sharing::kShared);
  EmptyInbox(allowance);
  return core.TrimHoles(allowance) && !HasInbox();
}

}  // namespace detail
STRATA_DETAIL_END
