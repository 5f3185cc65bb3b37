// The checked way into an engine: arguments, the lock, and making room.

#include "../base/wording.hpp"
#include "../pages/page_source.hpp"
#include "../pages/sparse.hpp"
#include "../platform/os.hpp"
#include "../platform/sanitizers.hpp"
#include "damage.hpp"
#include "events.hpp"
#include "guarded.hpp"
#include "housekeeping.hpp"
#include "registry.hpp"
#include "sampling.hpp"
#include "strata/core/free_words.hpp"
#include "threads.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// This thread may be in a move constructor, holding one `Locked` allocator's lock, while another thread holds
// a second and wants the first. Each holds its own before it looks, so at least one sees the other and gives
// up.
bool LockComesFree(const AllocatorBase& allocator) noexcept {
  for (unsigned attempt = 0; attempt != tune::kTrimWaitsForLocked; Backoff(attempt++)) {
    const std::uintptr_t holder = allocator.user.load();
    if (holder == 0 || holder == os::ThreadId()) return true;
  }
  return false;
}

// Tells whether a request would have fitted but for the pages that were taken since it was made.
class RoomWatch {
 public:
  explicit RoomWatch(const Account& account) noexcept
      : account_(account), own_(account.payer->charged.Get()), total_(TotalAccount().charged.Get()) {}

  [[nodiscard]] bool OthersTookIt(Refusal refusal, std::size_t size) const noexcept {
    const bool own = refusal.reason == Refusal::kBudget;
    const Account& limit = own ? *account_.payer : TotalAccount();
    // `committed` is read first, so that a page that is taken between the two reads counts as taken.
    const std::size_t committed = limit.committed.Get();
    const std::size_t taken = limit.charged.Get() - (own ? own_ : total_);
    if (refusal.reason == Refusal::kSystem) return taken >= Max(size, 1);
    const std::size_t need = Product(static_cast<std::size_t>(refusal.pages), kPageSize);
    return need != 0 && taken != 0 && Sum(Excess(committed, taken), need) <= limit.budget.Get();
  }

 private:
  const Account& account_;
  std::size_t own_;
  std::size_t total_;
};

}  // namespace

AllocatorLock::AllocatorLock(AllocatorBase& allocator, Alone /*tag*/) {
  if (kDebug || allocator.locked.load(std::memory_order_relaxed)) Wait(allocator, {});
  MaybeTellValgrind(ValgrindRequest::kMute);
}

void AllocatorLock::LeaveEngine() noexcept { MaybeTellValgrind(ValgrindRequest::kUnmute); }

void AllocatorLock::Take(AllocatorBase& allocator, Site site) {
  if (!allocator.traits.thread_safe) Wait(allocator, site);
  MaybeTellValgrind(ValgrindRequest::kMute);
}

STRATA_DETAIL_NOINLINE void AllocatorLock::Wait(AllocatorBase& allocator, Site site) {
  const std::uintptr_t self = os::ThreadId();
  for (unsigned attempt = 0;; Backoff(attempt++)) {
    std::uintptr_t holder = 0;
    if (allocator.user.compare_exchange_strong(holder, self)) {
      taken_ = &allocator;
      return;
    }
    if (holder == self || HoldsEveryLock()) return;
    if (kDebug && attempt == 0 && !allocator.AnyThreadMayUse()) allocator.ReportIntruder(site);
  }
}

void TrimShared(Tidy tidy) {
  VisitAllocators([tidy](AllocatorBase& allocator) {
    if (!allocator.engine->AllowsTrim(tidy)) return;
    if (allocator.traits.thread_safe || (allocator.AnyThreadMayUse() && LockComesFree(allocator)))
      allocator.TrimAlone(tidy);
  });
  Announce(&Listener::trim);
}

void AllocatorBase::TrimAlone(Tidy tidy) {
  const bool allowed = engine->AllowsTrim(tidy);
  Drain(allowed);
  if (!allowed) return;
  const AllocatorLock lock(*this);
  engine->Trim(tidy);
}

Result<void> AllocatorBase::Place(std::size_t size, std::size_t align, const Origin& /*origin*/) {
  const AllocatorLock lock(*this);
  return engine->Alloc(Max(size, 1), align);
}

// Its own idle memory goes first, then, unless its own limit is what refused, everybody's. Other threads may
// take the room that was made before this one gets to it, and it then starts again.
STRATA_DETAIL_NOINLINE Result<void> AllocatorBase::AllocAfterMakingRoom(Refusal refusal, std::size_t size,
                                                                        std::size_t align,
                                                                        const Origin& origin) {
  if constexpr (kDebug) {
    // A trim would cut pages out of the holes that the quarantine leaves.
    Drain(engine->AllowsTrim(Tidy::kRoom));
    if (const Result<void> block = Place(size, align, origin)) return block;
  }
  for (unsigned round = 0; round != tune::kMostRetries; ++round) {
    const RoomWatch watch(account);
    if (level != nullptr) level->TrimAlone(Tidy::kIdle);
    TrimAlone(refusal.reason == Refusal::kFull ? Tidy::kFull : Tidy::kRoom);
    Result<void> block = Place(size, align, origin);
    if (!block && block.refusal.IsShared()) {
      if (block.refusal.reason == Refusal::kSystem) Announce(&Listener::out_of_memory);
      TrimShared(Tidy::kIdle);
      block = Place(size, align, origin);
    }
    if (block) return block;
    refusal = block.refusal;
    if (HasBuffer() || !watch.OthersTookIt(refusal, size)) break;
  }
  return refusal;
}

STRATA_DETAIL_INLINE Result<void> AllocatorBase::AllocUnwatched(std::size_t size, std::size_t align,
                                                                const Origin& origin) {
  if (!IsPowerOfTwo(align) || !Accepts(size, align)) return Refusal::kFull;
  if (IsUnderRule()) [[unlikely]] {
    return AllocUnderRule(size, align, origin);
  }
  const Result<void> block = Place(size, align, origin);
  if (!HasBuffer()) CountMiss();
  return block ? block : AllocAfterMakingRoom(block.refusal, size, align, origin);
}

Result<void> AllocatorBase::AllocOrRefuse(std::size_t size, std::size_t align, Origin origin) {
  const Result<void> block = AllocUnwatched(size, align, origin);
  if (block) return FinishAlloc(block.value, this, size, align, origin);
  ReportAnyNotedDamage(origin.site);
  return block;
}

// Only a first attempt watches for fresh pages: making room runs other code, which may use those that it
// takes.
Result<void> AllocatorBase::AllocZeroedOrRefuse(std::size_t size, std::size_t align, Origin origin) {
  const bool comes_zeroed = engine->ComesZeroed(size);
  void* zeroed = nullptr;
  if (size >= tune::kLeastSparse && !comes_zeroed && !HasBuffer() && IsPowerOfTwo(align) &&
      Accepts(size, align) && !IsUnderRule()) {
    const FreshPageWatch watch(StartThread());
    if ((zeroed = Place(size, align, origin).value) != nullptr) {
      watch.Zero(zeroed, size);
      CountMiss();
    }
  }
  if (zeroed != nullptr) return FinishAlloc(zeroed, this, size, align, origin);
  const Result<void> block = AllocOrRefuse(size, align, origin);
  if (!block) return block;
  // The debug variant has filled the start even of a block that came zeroed.
  ZeroSparsely(Address(block.value), !comes_zeroed ? size : kDebug ? tune::kLeastSparse : 0);
  OpenMemory(Address(block.value), size);
  return block;
}

void* AllocatorBase::TryAlloc(std::size_t size, std::size_t align, Origin origin) {
  return AllocOrRefuse(size, align, FromCaller(origin)).value;
}

void* AllocatorBase::TryAllocZeroed(std::size_t size, std::size_t align, Origin origin) {
  return AllocZeroedOrRefuse(size, align, FromCaller(origin)).value;
}

void* AllocatorBase::Alloc(std::size_t size, std::size_t align, Origin origin) {
  for (origin = FromCaller(origin);;) {
    const Result<void> block = AllocUnwatched(size, align, origin);
    if (block) return FinishAlloc(block.value, this, size, align, origin);
    ReportAnyNotedDamage(origin.site);
    ReportRefusal(block.refusal, size, align, origin.site);
  }
}

void* AllocatorBase::AllocZeroed(std::size_t size, std::size_t align, Origin origin) {
  for (origin = FromCaller(origin);;) {
    const Result<void> block = AllocZeroedOrRefuse(size, align, origin);
    if (block) return block.value;
    ReportRefusal(block.refusal, size, align, origin.site);
  }
}

bool AllocatorBase::Owns(const void* p) const noexcept {
  if (HasBuffer()) return InBuffer(p);
  const AllocatorBase* owner = OwnerOf(p);
  return owner != nullptr && (owner == this || owner == level_stack.load(std::memory_order_relaxed));
}

void AllocatorBase::Free(void* p, Site site) {
  if (p == nullptr) return;
  if (AllocatorBase* stack = level_stack.load(std::memory_order_relaxed);
      stack != nullptr && stack->MayHoldBlockAt(p)) {
    stack->Free(p, site);
    return;
  }
  if (IsDetoured() || g_guards.Get() != nullptr) [[unlikely]] {
    return FreeOnDetour(p, site);
  }
  Release(p, site);
  ReportAnyNotedDamage(site);
}

void AllocatorBase::Release(void* p, Site site) {
  if (!HasBuffer()) CountMiss();
  if (MayHoldBlockAt(p)) {
    const AllocatorLock lock(*this);
    if (engine->Free(p)) return;
  }
  ReportBadPointer(this, p, site);
}

std::size_t AllocatorBase::SizeIfLive(const void* p) {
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
  const GuardedBlock* block = LiveGuardedAt(p);
  return block != nullptr ? block->size : Measure(p, site);
}

std::size_t AllocatorBase::Measure(const void* p, Site site) {
  if (const std::size_t size = SizeIfLive(p); size != 0) return size;
  ReportBadPointer(this, p, site);
  return SIZE_MAX;
}

std::size_t AllocatorBase::UsableSize(const void* p, Site site) {
  const std::size_t size = p != nullptr ? CheckedSize(p, site) : 0;
  return size != SIZE_MAX ? size : 0;
}

bool AllocatorBase::Resize(void* p, std::size_t size, const Origin& /*origin*/) {
  const AllocatorLock lock(*this);
  return engine->Resize(p, Max(size, 1));
}

void* AllocatorBase::Relocate(void* p, std::size_t size, const Origin& /*origin*/) {
  const AllocatorLock lock(*this);
  return engine->Relocate(p, size);
}

Result<void> AllocatorBase::MoveUnwatched(void* p, std::size_t old_size, std::size_t size, std::size_t align,
                                          Origin origin) {
  if (!IsSaneRequest(size, align)) return Refusal::kFull;
  const bool aligned = Address(p) % align == 0;
  // A huge block's pages move to a multiple of 2 MiB, which keeps any alignment that it has up to that.
  const bool may_relocate = aligned && size >= kMiB && align <= kMiB && !HasBuffer();
  // The debug variant moves all but large blocks, so that a pointer kept to the old place is caught.
  void* resized = aligned && (!kDebug || size >= 64 * kKiB) && Resize(p, size, origin) ? p : nullptr;
  if (resized == nullptr && may_relocate) resized = Relocate(p, size, origin);
  if (resized != nullptr) {
    if (!HasBuffer()) CountMiss();
    return resized;
  }
  const Result<void> moved = AllocUnwatched(size, align, origin);
  // Making room may have freed what lies beyond the block. One that shrinks can always stay.
  if (!moved) {
    if (aligned && (Resize(p, size, origin) || size <= old_size)) return p;
    return {may_relocate ? Relocate(p, size, origin) : nullptr, moved.refusal};
  }
  CopySparsely(Address(moved.value), Address(p), Min(old_size, size));
  Inherit(p, moved.value);
  Undo free_new(
      [&] { Free(moved.value, origin.site); });  // If the handler throws at damage to the old block.
  Free(p, origin.site);
  free_new.Cancel();
  return moved;
}

Result<void> AllocatorBase::Move(void* p, std::size_t old_size, std::size_t size, std::size_t align,
                                 Origin origin) {
  if (GuardedBlock* block = g_guards.Get() != nullptr ? LiveGuardedAt(p) : nullptr)
    return MoveGuarded(*block, size, align, origin);
  const auto move = [&] { return MoveUnwatched(p, old_size, size, align, origin); };
  if (!IsDetoured()) return move();
  if (IsUnderRule() && !HasBuffer()) ReportForbidden("a Realloc", origin.site);
  const RuleLifted lifted;
  const Watcher* watcher = g_watcher.Get();
  return watcher == nullptr ? move() : watcher->resizing(*this, p, old_size, size, origin, move);
}

// The debug variant's `Measure` has seen to a freed block already.
std::size_t AllocatorBase::SizeToRealloc(void* p, Site site) {
  const std::size_t size = CheckedSize(p, site);
  if (kDebug || size == SIZE_MAX || !MayHoldBlockAt(p) || !link::LooksFree(p)) return size;
  if (const AllocatorLock lock(*this); !engine->IsFreed(p)) return size;
  ReportBadPointer(this, p, site);
  return SIZE_MAX;
}

Result<void> AllocatorBase::ReallocOrRefuse(void* p, std::size_t size, std::size_t align, Origin origin) {
  if (p == nullptr) return AllocOrRefuse(size, align, origin);
  const std::size_t old_size = SizeToRealloc(p, origin.site);
  return old_size != SIZE_MAX ? Move(p, old_size, size, align, origin) : Refusal::kFull;
}

void* AllocatorBase::TryRealloc(void* p, std::size_t size, std::size_t align, Origin origin) {
  return ReallocOrRefuse(p, size, align, FromCaller(origin)).value;
}

void* AllocatorBase::Realloc(void* p, std::size_t size, std::size_t align, Origin origin) {
  origin = FromCaller(origin);
  if (p == nullptr) return Alloc(size, align, origin);
  for (;;) {
    const std::size_t old_size = SizeToRealloc(p, origin.site);
    if (old_size == SIZE_MAX) return nullptr;
    const Result<void> moved = Move(p, old_size, size, align, origin);
    if (moved) return moved.value;
    ReportRefusal(moved.refusal, size, align, origin.site);
  }
}

Stats AllocatorBase::GetPageStats() const noexcept {
  Stats stats{buffer.size(), buffer.size(), buffer.size()};
  if (!HasBuffer()) stats = {account.payer->budget.Get(), account.committed.Get(), account.peak.Get()};
  stats.peak = Max(stats.peak, stats.committed);
  return stats;
}

Stats AllocatorBase::GetStats() noexcept {
  Stats stats = GetPageStats();
  Count(stats);
  return stats;
}

void AllocatorBase::Count(Stats& stats) noexcept {
  const Usage usage = engine->Count();
  AllocatorBase* stack = level_stack.load(std::memory_order_acquire);
  // The sum of counters that other threads are changing may be wild.
  stats.used = Min(usage.bytes + (stack != nullptr ? stack->engine->Count().bytes : 0), stats.committed);
  stats.blocks = usage.blocks;
}

bool AllocatorBase::Validate() {
  if (const AllocatorLock lock(*this); IsSound()) return true;
  PrintFlaw();
  return false;
}

bool AllocatorBase::IsSound() noexcept { return engine->Validate(); }
void AllocatorBase::VisitBlocks(BlockVisitor visit) noexcept { engine->VisitBlocks(visit); }
void* AllocatorBase::BlockAround(void* p) noexcept { return engine->BlockAround(p); }
bool AllocatorBase::MayDelete(const void* /*p*/, bool /*maybe_base*/, Site /*site*/) { return true; }
void AllocatorBase::ReportIntruder(Site /*site*/) {}

void* BlockAround(AllocatorBase* allocator, void* p) {
  AllocatorBase* owner = allocator != nullptr && allocator->InBuffer(p) ? allocator : OwnerOf(p);
  if (owner == nullptr) return p;
  if (const GuardedBlock* block = owner->HasBuffer() ? nullptr : GuardAround(p))
    return Pointer(block->address);
  const AllocatorLock lock(*owner);
  return owner->BlockAround(p);
}

Stats TotalPageStats() noexcept {
  const std::size_t committed = TotalAccount().committed.Get();
  return {.budget = TotalBudget(), .committed = committed, .peak = Max(TotalAccount().peak.Get(), committed)};
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
