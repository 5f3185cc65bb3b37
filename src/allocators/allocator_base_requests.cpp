// The checked way into an engine: arguments, the lock, the debug hooks, and making room.
#include <cstring>

#include "allocators/housekeeping.hpp"
#include "core/lists.hpp"
#include "core/profiling.hpp"
#include "core/system.hpp"
#include "core/text.hpp"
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

// Each further round needs another thread to have won the race again.
constexpr unsigned kMostRounds = 256;

// Tells whether a request would have fitted but for the pages that were taken since it was made.
class RoomWatch {
 public:
  explicit RoomWatch(const Account& account) noexcept
      : account_(account), own_(account.payer->charged.Get()), total_(TotalAccount().charged.Get()) {}

  [[nodiscard]] bool OthersTookIt(std::size_t size) const noexcept {
    const Refusal refusal = account_.refusal.Get();
    const Account& limit = refusal == Refusal::kBudget ? *account_.payer : TotalAccount();
    // `committed` is read first, so that a page that is taken between the two reads counts as taken.
    const std::size_t committed = limit.committed.Get();
    const std::size_t taken = limit.charged.Get() - (refusal == Refusal::kBudget ? own_ : total_);
    if (refusal == Refusal::kSystem) return taken >= Max(size, 1);
    // Another thread's request may have left its own need, and an extension may need less than the size.
    const std::size_t need = Clamp(account_.refused.Get(), kPageSize, RoundUp(size, kPageSize) + kPageSize);
    return refusal != Refusal::kNone && taken != 0 &&
           Sum(Excess(committed, taken), need) <= limit.budget.Get();
  }

 private:
  const Account& account_;
  std::size_t own_;
  std::size_t total_;
};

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
    if (allocator.traits.rolls_back) return;
    if (allocator.traits.thread_safe || (allocator.AnyThreadMayUse() && LockComesFree(allocator)))
      allocator.TrimAlone(tidy);
  });
  if constexpr (kDebug) hooks::DropHistory();
}

void AllocatorBase::TrimAlone(Tidy tidy) {
  // Only a request that it has no room for happens in a replay too.
  if (traits.rolls_back && (tidy != Tidy::kRoom || account.refusal.Get() != Refusal::kBudget)) {
    if constexpr (kDebug) hooks::ReportAnyDamage(*this);  // Finds the damage that draining would.
    return;
  }
  if constexpr (kDebug) hooks::Drain(*this);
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
void* AllocatorBase::MakeRoomAndAlloc(std::size_t size, std::size_t align, const Origin& origin) {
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

// Other threads may take the room that was made before this one gets to it. That is no refusal.
STRATA_DETAIL_NOINLINE void* AllocatorBase::AllocAfterMakingRoom(std::size_t size, std::size_t align,
                                                                 const Origin& origin) {
  for (unsigned round = 0; round != kMostRounds; ++round) {
    const RoomWatch watch(account);
    if (void* p = MakeRoomAndAlloc(size, align, origin)) return p;
    if (HasBuffer() || !watch.OthersTookIt(size)) break;
  }
  return nullptr;
}

STRATA_DETAIL_INLINE void* AllocatorBase::AllocUnseen(std::size_t size, std::size_t align,
                                                      const Origin& origin) {
  if (!IsPowerOfTwo(align) || !Accepts(size, align)) return nullptr;
  void* p = AllocOnce(size, align, origin);
  if (!HasBuffer()) CountMiss();
  return p != nullptr ? p : AllocAfterMakingRoom(size, align, origin);
}

void* AllocatorBase::TryAlloc(std::size_t size, std::size_t align, Origin origin) {
  origin = FromCaller(origin);
  return profile::Seen(AllocUnseen(size, align, origin), this, size, origin);
}

// Only a first attempt is watched: making room runs other code, which may use the pages that it takes.
void* AllocatorBase::TryAllocZeroed(std::size_t size, std::size_t align, Origin origin) {
  if (size >= kLeastZeroedByPages && traits.rolls_back) {
    void* p = TryAlloc(size, align, FromCaller(origin));
    if constexpr (kDebug) {
      if (p != nullptr)
        hooks::PagesTaken(std::memset(p, 0, kLeastZeroedByPages), size, true);  // Undoes the fill.
    }
    return p;
  }
  void* zeroed = nullptr;
  if (size >= kLeastZeroedByPages && !HasBuffer() && IsPowerOfTwo(align) && Accepts(size, align)) {
    const FreshPageWatch watch;
    if (void* p = AllocOnce(size, align, origin)) {
      watch.Zero(p, size);
      CountMiss();
      zeroed = p;
    }
  }
  if (zeroed != nullptr) return profile::Seen(zeroed, this, size, FromCaller(origin));
  void* p = TryAlloc(size, align, FromCaller(origin));
  return p != nullptr ? std::memset(p, 0, size) : nullptr;
}

void* AllocatorBase::AllocZeroed(std::size_t size, std::size_t align, Origin origin) {
  for (;; ReportRefusal(size, align, origin.site)) {
    if (void* p = TryAllocZeroed(size, align, FromCaller(origin))) return p;
  }
}

void* AllocatorBase::Alloc(std::size_t size, std::size_t align, Origin origin) {
  for (;; ReportRefusal(size, align, origin.site)) {
    if (void* p = TryAlloc(size, align, FromCaller(origin))) return p;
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
  if (!traits.bump) profile::SeeFree(this, p);
  if constexpr (kDebug) {
    hooks::Free(*this, p, site);
    return;
  }
  if (!HasBuffer()) CountMiss();
  if (MayHoldBlockAt(p)) {
    const AllocatorLock lock(*this);
    if (engine->Free(p)) return;
  }
  ReportBadPointer(this, p, site);
}

std::size_t AllocatorBase::SizeIfLive(const void* p) {
  if constexpr (kDebug) return hooks::SizeIfLive(*this, p);
  if (!MayHoldBlockAt(p)) return 0;
  const AllocatorLock lock(*this);
  return engine->SizeOf(p);
}

// SIZE_MAX after an error.
std::size_t AllocatorBase::CheckedSize(const void* p, Site site) {
  if (!traits.general) {
    Fault(ErrorKind::kInvalidCall, name, site)
        .Say("Realloc or UsableSize")
        .SaySite()
        .Say(" on a block of \"%s\", a %s, which keeps no sizes. ", name, traits.kind)
        .Say("%s", detail::kTakeFromGeneral)
        .Report();
    return SIZE_MAX;
  }
  if constexpr (kDebug) return hooks::SizeOf(*this, p, site);
  if (const std::size_t size = SizeIfLive(p); size != 0) return size;
  ReportBadPointer(this, p, site);
  return SIZE_MAX;
}

std::size_t AllocatorBase::UsableSize(const void* p, Site site) {
  const std::size_t size = p != nullptr ? CheckedSize(p, site) : 0;
  return size != SIZE_MAX ? size : 0;
}

// A huge block's pages move to a multiple of 2 MiB, which keeps any alignment that it has up to that.
void* AllocatorBase::Relocate(void* p, std::size_t size, std::size_t align, const Origin& origin) {
  if (size < kMiB || align > kMiB || Address(p) % align != 0 || HasBuffer()) return nullptr;
  if constexpr (kDebug) return hooks::Relocate(*this, p, size, origin);
  const AllocatorLock lock(*this);
  return engine->Relocate(p, size);
}

void* AllocatorBase::MoveUnseen(void* p, std::size_t old_size, std::size_t size, std::size_t align,
                                Origin origin) {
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
  if (void* moved = Relocate(p, size, align, origin)) {
    CountMiss();
    return moved;
  }
  void* moved = AllocUnseen(size, align, origin);
  // Making room may have freed what lies beyond the block. One that shrinks can always stay.
  if (moved == nullptr) {
    if (resize() || (size <= old_size && Address(p) % align == 0)) return p;
    return Relocate(p, size, align, origin);
  }
  std::memcpy(moved, p, Min(old_size, size));
  if constexpr (kDebug) hooks::Inherit(*this, p, moved);
  Undo free_new([&] { Free(moved, origin.site); });  // If the handler throws at damage to the old block.
  Free(p, origin.site);
  free_new.Cancel();
  return moved;
}

// The old block's sample goes first, since another thread may get its address at any time after the move.
STRATA_DETAIL_INLINE void* AllocatorBase::Move(void* p, std::size_t old_size, std::size_t size,
                                               std::size_t align, Origin origin) {
  if (!g_profiling.Get()) return MoveUnseen(p, old_size, size, align, origin);
  const profile::Resize resize = profile::BeginResize(*this, p, old_size);
  void* moved = MoveUnseen(p, old_size, size, align, origin);
  profile::EndResize(resize, *this, moved, size, origin);
  return moved;
}

void* AllocatorBase::TryRealloc(void* p, std::size_t size, std::size_t align, Origin origin) {
  origin = FromCaller(origin);
  if (p == nullptr) return TryAlloc(size, align, origin);
  const std::size_t old_size = CheckedSize(p, origin.site);
  return old_size != SIZE_MAX ? Move(p, old_size, size, align, origin) : nullptr;
}

void* AllocatorBase::Realloc(void* p, std::size_t size, std::size_t align, Origin origin) {
  origin = FromCaller(origin);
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
