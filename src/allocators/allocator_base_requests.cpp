// The checked way into an engine: arguments, the lock, the debug hooks, and making room.
#include <cstring>

#include "core/lists.hpp"
#include "core/system.hpp"
#include "pages/page_source.hpp"

STRATA_DETAIL_BEGIN
namespace detail {
namespace {

// Of `Backoff`: at least a twentieth of a second.
constexpr unsigned kPatience = 1128;

// This thread may be in a move constructor, holding one `Locked` allocator's lock, while another thread holds
// a second and wants the first. Each holds its own before it looks, so at least one sees the other and gives
// up.
bool LockComesFree(const AllocatorBase& allocator) noexcept {
  for (unsigned attempt = 0; attempt != kPatience; Backoff(attempt++)) {
    const std::uintptr_t holder = allocator.user.load();
    if (holder == 0 || holder == os::ThreadId()) return true;
  }
  return false;
}

// Threads share an account, so another's larger request may have left the reason.
bool OwnBudgetRefused(const AllocatorBase& allocator, std::size_t size) noexcept {
  const Account& payer = *allocator.account.payer;
  return allocator.account.refusal.Get() == Refusal::kBudget &&
         (!allocator.traits.thread_safe || payer.committed.Get() + size + kPageSize > payer.budget.Get());
}

}  // namespace

AllocatorLock::AllocatorLock(AllocatorBase& allocator, Alone /*tag*/) {
  if (kDebug || allocator.locked.load(std::memory_order_relaxed)) Wait(allocator, {});
  if constexpr (kDebug) hooks::EnterEngine();
}

void AllocatorLock::Take(AllocatorBase& allocator, Site site) {
  if (!allocator.traits.thread_safe) Wait(allocator, site);
  if constexpr (kDebug) hooks::EnterEngine();
}

void AllocatorLock::Wait(AllocatorBase& allocator, Site site) {
  const std::uintptr_t self = os::ThreadId();
  for (unsigned attempt = 0;; Backoff(attempt++)) {
    std::uintptr_t holder = 0;
    if (allocator.user.compare_exchange_strong(holder, self)) {
      taken_ = &allocator;
      return;
    }
    if (holder == self) return;
    if constexpr (kDebug) {
      if (attempt == 0 && !allocator.AnyThreadMayUse()) hooks::ReportIntruder(allocator, site);
    }
  }
}

void TrimShared(Tidy tidy) {
  VisitAllocators([tidy](AllocatorBase& allocator) {
    if (allocator.traits.thread_safe ||
        (tidy != Tidy::kStale && allocator.AnyThreadMayUse() && LockComesFree(allocator)))
      allocator.TrimAlone(tidy);
  });
  if constexpr (kDebug) {
    if (tidy != Tidy::kStale) hooks::DropHistory();
  }
}

void AllocatorBase::TrimAlone(Tidy tidy) {
  if constexpr (kDebug) {
    if (tidy != Tidy::kStale) hooks::Drain(*this);
  }
  const AllocatorLock lock(*this);
  engine->Trim(tidy);
}

STRATA_DETAIL_INLINE void* AllocatorBase::AllocOnce(std::size_t size, std::size_t align,
                                                    const Origin& origin) {
  if constexpr (kDebug) return hooks::Alloc(*this, size, align, origin);
  const AllocatorLock lock(*this);
  return engine->Alloc(Max(size, 1), align);
}

// Its own idle memory goes first, then, unless its own limit is what refused, everybody's.
STRATA_DETAIL_NOINLINE void* AllocatorBase::AllocAfterMakingRoom(std::size_t size, std::size_t align,
                                                                 const Origin& origin) {
  if (level != nullptr) level->TrimAlone(Tidy::kIdle);
  TrimAlone(Tidy::kRoom);
  {
    // Not every failure sets a reason. Under `Locked`, another thread may be about to read the last one.
    const AllocatorLock lock(*this, origin.site);
    const Refusal last = account.refusal.Get();
    if (!traits.thread_safe) account.refusal.Set(Refusal::kNone);
    if (void* p = AllocOnce(size, align, origin)) {
      if (!traits.thread_safe) account.refusal.Set(last);
      return p;
    }
  }
  if (account.refusal.Get() == Refusal::kNone || OwnBudgetRefused(*this, size)) return nullptr;
  TrimShared(Tidy::kIdle);
  return AllocOnce(size, align, origin);
}

void* AllocatorBase::TryAlloc(std::size_t size, std::size_t align, Origin origin) {
  if (!IsPowerOfTwo(align) || !Accepts(size, align)) return nullptr;
  void* p = AllocOnce(size, align, origin);
  return p != nullptr ? p : AllocAfterMakingRoom(size, align, origin);
}

void* AllocatorBase::Alloc(std::size_t size, std::size_t align, Origin origin) {
  for (;; ReportRefusal(size, align, origin.site)) {
    if (void* p = TryAlloc(size, align, origin)) return p;
  }
}

bool AllocatorBase::Owns(const void* p) const noexcept {
  if (HasBuffer()) return InBuffer(p);
  const AllocatorBase* owner = OwnerOf(p);
  return owner != nullptr && (owner == this || owner == level_stack.load(std::memory_order_relaxed));
}

// Whether `p` can be handed to the engine: in the buffer, or in a page that is marked as this allocator's.
STRATA_DETAIL_INLINE bool AllocatorBase::MayHoldBlockAt(const void* p) const noexcept {
  if (HasBuffer()) return InBuffer(p);
  const Page* page = FindPage(p);
  return page != nullptr && page->owner.Get() == this && page->kind.Get() >= PageKind::kBucket;
}

void AllocatorBase::Free(void* p, Site site) {
  if (p == nullptr) return;
  if (AllocatorBase* stack = level_stack.load(std::memory_order_relaxed);
      stack != nullptr && stack->MayHoldBlockAt(p)) {
    stack->Free(p, site);
    return;
  }
  if constexpr (kDebug) {
    hooks::Free(*this, p, site);
    return;
  }
  if (MayHoldBlockAt(p)) {
    const AllocatorLock lock(*this);
    if (engine->Free(p)) return;
  }
  ReportBadPointer(this, p, site);
}

// SIZE_MAX after an error.
std::size_t AllocatorBase::CheckedSize(const void* p, Site site) {
  if (!traits.general) {
    Fault(ErrorKind::kInvalidCall, name, site)
        .Say("Realloc or UsableSize")
        .SaySite()
        .Say(" on a block of \"%s\", a %s, which keeps no sizes. ", name, traits.kind)
        .Say("Take such blocks from a Heap, VariableHeap, FreeListAllocator or BucketAllocator.")
        .Report();
    return SIZE_MAX;
  }
  if constexpr (kDebug) return hooks::SizeOf(*this, p, site);
  if (MayHoldBlockAt(p)) {
    const AllocatorLock lock(*this);
    if (const std::size_t size = engine->SizeOf(p); size != 0) return size;
  }
  ReportBadPointer(this, p, site);
  return SIZE_MAX;
}

std::size_t AllocatorBase::UsableSize(const void* p, Site site) {
  const std::size_t size = p != nullptr ? CheckedSize(p, site) : 0;
  return size != SIZE_MAX ? size : 0;
}

void* AllocatorBase::Move(void* p, std::size_t old_size, std::size_t size, std::size_t align, Origin origin) {
  if (!IsSaneRequest(size, align)) return nullptr;
  const auto resize = [&] {
    if (Address(p) % align != 0) return false;
    if constexpr (kDebug) return hooks::Resize(*this, p, size, origin);
    const AllocatorLock lock(*this);
    return engine->Resize(p, Max(size, 1));
  };
  // The debug variant moves all but large blocks, so that a pointer kept to the old place is caught.
  const bool in_place_first = !kDebug || size >= 64 * kKiB;
  if (in_place_first && resize()) return p;
  void* moved = TryAlloc(size, align, origin);
  // Making room may have freed what lies beyond the block. One that shrinks can always stay.
  if (moved == nullptr) return resize() || (size <= old_size && Address(p) % align == 0) ? p : nullptr;
  std::memcpy(moved, p, Min(old_size, size));
  if constexpr (kDebug) hooks::Inherit(*this, p, moved);
  Undo free_new([&] { Free(moved, origin.site); });  // If the handler throws at damage to the old block.
  Free(p, origin.site);
  free_new.Cancel();
  return moved;
}

void* AllocatorBase::TryRealloc(void* p, std::size_t size, std::size_t align, Origin origin) {
  if (p == nullptr) return TryAlloc(size, align, origin);
  const std::size_t old_size = CheckedSize(p, origin.site);
  return old_size != SIZE_MAX ? Move(p, old_size, size, align, origin) : nullptr;
}

void* AllocatorBase::Realloc(void* p, std::size_t size, std::size_t align, Origin origin) {
  if (p == nullptr) return Alloc(size, align, origin);
  for (;; ReportRefusal(size, align, origin.site)) {
    const std::size_t old_size = CheckedSize(p, origin.site);
    if (old_size == SIZE_MAX) return nullptr;
    if (void* moved = Move(p, old_size, size, align, origin)) return moved;
  }
}

Stats AllocatorBase::GetStats() noexcept {
  Stats stats{buffer.size(), buffer.size(), buffer.size()};
  if (!HasBuffer()) stats = {account.payer->budget.Get(), account.committed.Get(), account.peak.Get()};
  stats.peak = Max(stats.peak, stats.committed);
  if constexpr (kDebug) {
    hooks::FillStats(*this, stats);
    return stats;
  }
  const Usage usage = engine->Count();
  AllocatorBase* stack = level_stack.load(std::memory_order_acquire);
  // The sum of counters that other threads are changing may be wild.
  stats.used = stats.peak_used =
      Min(usage.bytes + (stack != nullptr ? stack->engine->Count().bytes : 0), stats.committed);
  stats.blocks = stats.peak_blocks = usage.blocks;
  return stats;
}

bool AllocatorBase::Validate() {
  const AllocatorLock lock(*this);
  if constexpr (kDebug) {
    if (!hooks::Validate(*this)) return false;
  }
  return engine->Validate();
}

}  // namespace detail
STRATA_DETAIL_END
