// A ledger's beginning, and the end of many blocks at once.
#include "../checks/history.hpp"
#include "../trace.hpp"
#include "ledger.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// Reports what `find` finds under the ledger's lock, until it finds no more.
void ReportAllDamage(AllocatorBase& allocator, FunctionRef<void(Ledger&, Damage&)> find) {
  for (;;) {
    Damage damage;
    {
      const LedgerWork work(allocator);
      find(LedgerOf(allocator), damage);
    }
    if (!damage) return;
    ReportDamage(allocator, damage, {});
  }
}

Fate FateOfBlocks(const AllocatorBase& allocator, bool all) noexcept {
  const Traits& traits = allocator.traits;
  if (traits.bump && traits.thread_safe) return Fate::kFrameEnded;
  if (!all) return Fate::kRewound;
  return traits.level || allocator.level != nullptr ? Fate::kLevelEnded : Fate::kReset;
}

void EndRecord(const AllocatorBase& allocator, const Record& record, HistoryWriter& history,
               Usage& ended) noexcept {
  Poison(record, false);
  history.Add(record);
  if (IsTraced(allocator)) TraceFree(record);
  ended = {ended.bytes + record.size, ended.blocks + 1};
}

// For blocks whose memory the allocator keeps, so that it cannot be protected.
void KeepRange(AllocatorBase& allocator, std::size_t from, std::size_t to) noexcept {
  const Ledger& ledger = LedgerOf(allocator);
  while (to-- != from && !IsUnderChecker()) {
    const Record& record = *ledger.records.At(ledger.births[to]);
    if (KeepEnded(allocator, record) && record.size > kFilledBytes) Poison(record, true);
  }
}

}  // namespace

TrackedAllocator::TrackedAllocator(const Options& options, const Traits& engine_traits,
                                   AllocatorBase* its_level) noexcept
    : AllocatorBase(options, engine_traits, its_level) {
  CloseMemory(Address(buffer.data()), buffer.size());  // The engine then opens its own tables.
}

void TrackedAllocator::Opening() noexcept {
  StartTracking();
  if (traits.IsPassingLevel()) g_levels_end.Set(true);
  static_assert(sizeof(Ledger) <= sizeof ledger_room);
  ::new (ledger_room) Ledger(*this);
}

void TrackedAllocator::Closed() noexcept {
  {
    const Hold hold(LedgerOf(*this).lock);
    LedgerOf(*this).live_bytes.Close();
    LedgerOf(*this).ended.Release();
  }
  OpenMemory(Address(buffer.data()), buffer.size());
}

void tracking::ReportAnyDamage(AllocatorBase& allocator) {
  ReportAllDamage(allocator, [&allocator](Ledger& ledger, Damage& damage) {
    ledger.records.ForEach([&](Record& record) {
      if (!damage && !record.busy) ledger.Check(record, damage);
    });
    for (std::size_t i = 0; !damage && i != ledger.quarantine.Size(); ++i)
      CheckFreed(ledger.quarantine[i], damage);
    for (std::size_t i = 0; !damage && i != ledger.ended.Size(); ++i) {
      damage = FindEndedDamage(allocator, ledger.ended[i]);
      if (damage) Poison(damage.record, true);
    }
  });
}

// Where nothing may be freed, the damage that freeing would find is still found.
void TrackedAllocator::Drain(bool will_trim) {
  will_trim ? tracking::EmptyQuarantine(*this) : tracking::ReportAnyDamage(*this);
}

void TrackedAllocator::Inspect(Ending ending) {
  tracking::ReportAnyDamage(*this);
  if (!traits.bump && ending != Ending::kRestored) PrintLeaksOf(*this, ending);
  if (ending == Ending::kLevel) WarnOfPointersInto(*this);
}

void TrackedAllocator::Forget() noexcept {
  Ledger& ledger = LedgerOf(*this);
  const Hold hold(ledger.lock);
  if (HasBuffer()) KeepRange(*this, 0, ledger.births.Size());
  if (!HasBuffer()) ledger.ended.Release();
  Usage ended;
  if (ledger.records.Size() != 0) {
    HistoryWriter history(*this, FateOfBlocks(*this, true));
    ledger.records.ForEach([&](const Record& record) { EndRecord(*this, record, history, ended); });
  }
  CountChange(*this, 0 - ended.bytes, 0 - ended.blocks);
  ForgetQuarantine(ledger);
  ledger.records.Release();
  ledger.births.Release();
}

std::size_t tracking::BlockCount(AllocatorBase& allocator) noexcept {
  const Hold hold(LedgerOf(allocator).lock);
  return LedgerOf(allocator).births.Size();
}

void tracking::InspectRange(AllocatorBase& allocator, std::size_t from, std::size_t to) {
  ReportAllDamage(allocator, [&](Ledger& ledger, Damage& damage) {
    while (!damage && from < Min(to, ledger.births.Size()))
      ledger.Check(*ledger.records.At(ledger.births[from++]), damage);
  });
}

// The range is the oldest blocks or the newest.
void tracking::ForgetRange(AllocatorBase& allocator, std::size_t from, std::size_t to) noexcept {
  Ledger& ledger = LedgerOf(allocator);
  const Hold hold(ledger.lock);
  to = Min(to, ledger.births.Size());
  if (from < to) {
    if (allocator.HasBuffer() || !allocator.traits.thread_safe) KeepRange(allocator, from, to);
    Usage ended;
    {
      HistoryWriter history(allocator, FateOfBlocks(allocator, false));
      for (std::size_t i = from; i != to; ++i)
        EndRecord(allocator, *ledger.records.At(ledger.births[i]), history, ended);
    }
    // Newest first, so that the next blocks get the lowest numbers and leave the end of the list free.
    for (std::size_t i = to; i-- != from;)
      ledger.records.Erase(*ledger.records.At(ledger.births[i]), ledger.births[i]);
    CountChange(allocator, 0 - ended.bytes, 0);
    from == 0 ? ledger.births.DropFront(to) : ledger.births.DropBack(to - from);
  }
  // A large frame's places can go only after the next frame's, however few those are.
  ledger.records.Shrink(Max(Excess(to, from), 512), RecordList::Numbers::kFixed);
}

void tracking::LockLedger(AllocatorBase& allocator) noexcept { LedgerOf(allocator).lock.Lock(); }

void tracking::UnlockLedger(AllocatorBase& allocator) noexcept { LedgerOf(allocator).lock.Unlock(); }

}  // namespace STRATA_DETAIL_NAMESPACE::detail
