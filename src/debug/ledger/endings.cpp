// The hooks for an allocator's beginning, and for the end of many blocks at once.
#include "debug/checks/history.hpp"
#include "debug/ledger/ledger.hpp"
#include "debug/recorders/timeline.hpp"
#include "debug/recorders/trace.hpp"

STRATA_DETAIL_BEGIN
namespace detail {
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

void End(const AllocatorBase& allocator, const Record& record, HistoryWriter& history,
         Usage& ended) noexcept {
  Poison(record);
  history.Add(record);
  if (IsTraced(allocator)) TraceFree(record);
  ended = {ended.bytes + record.size, ended.blocks + 1};
}

}  // namespace

constinit Relaxed<bool> g_tracks_malloc{false};

void hooks::Open(AllocatorBase& allocator) noexcept {
  if (allocator.traits.is_malloc) g_tracks_malloc.Set(true);
  ArmExitReport();
  ExplainSanitizerReports();
  if (allocator.traits.IsPassingLevel()) g_levels_end.Set(true);
  ::new (&allocator.hook_state) Ledger(allocator);
  MarkLevelBegin(allocator);
  CloseMemory(Address(allocator.buffer.data()), allocator.buffer.size());
}

void hooks::Close(AllocatorBase& allocator) noexcept {
  {
    const Hold hold(LedgerOf(allocator).lock);
    LedgerOf(allocator).live_bytes.Close();
  }
  MarkLevelEnd(allocator);
  OpenMemory(Address(allocator.buffer.data()), allocator.buffer.size());
}

void hooks::ReportAnyDamage(AllocatorBase& allocator) {
  ReportAllDamage(allocator, [](Ledger& ledger, Damage& damage) {
    ledger.records.ForEach([&](Record& record) {
      if (!damage && !record.busy) ledger.Check(record, damage);
    });
    for (std::size_t i = 0; !damage && i != ledger.quarantine.Size(); ++i)
      CheckFreed(ledger.quarantine[i], damage);
  });
}

void hooks::Inspect(AllocatorBase& allocator, Ending ending) {
  ReportAnyDamage(allocator);
  if (!allocator.traits.bump && ending != Ending::kRestored) PrintLeaksOf(allocator, ending);
  if (ending == Ending::kLevel) WarnOfPointersInto(allocator);
}

void hooks::Forget(AllocatorBase& allocator) noexcept {
  Ledger& ledger = LedgerOf(allocator);
  const Hold hold(ledger.lock);
  Usage ended;
  if (ledger.records.Size() != 0) {
    HistoryWriter history(allocator, FateOfBlocks(allocator, true));
    ledger.records.ForEach([&](const Record& record) { End(allocator, record, history, ended); });
  }
  CountChange(allocator, 0 - ended.bytes, 0 - ended.blocks);
  ForgetQuarantine(ledger);
  ledger.records.Release();
  ledger.births.Release();
}

std::size_t hooks::BlockCount(AllocatorBase& allocator) noexcept {
  const Hold hold(LedgerOf(allocator).lock);
  return LedgerOf(allocator).births.Size();
}

void hooks::InspectRange(AllocatorBase& allocator, std::size_t from, std::size_t to) {
  ReportAllDamage(allocator, [&](Ledger& ledger, Damage& damage) {
    while (!damage && from < Min(to, ledger.births.Size()))
      ledger.Check(*ledger.records.At(ledger.births[from++]), damage);
  });
}

// The range is the oldest blocks or the newest.
void hooks::ForgetRange(AllocatorBase& allocator, std::size_t from, std::size_t to) noexcept {
  Ledger& ledger = LedgerOf(allocator);
  const Hold hold(ledger.lock);
  to = Min(to, ledger.births.Size());
  if (from < to) {
    Usage ended;
    {
      HistoryWriter history(allocator, FateOfBlocks(allocator, false));
      for (std::size_t i = from; i != to; ++i)
        End(allocator, *ledger.records.At(ledger.births[i]), history, ended);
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

void hooks::WasReset(const AllocatorBase& allocator) noexcept {
  MarkLevelEnd(allocator);
  MarkLevelBegin(allocator);
}

void hooks::FrameEnded() noexcept { MarkFrame(UsedBytes::Sum()); }

void hooks::Freeze(AllocatorBase& allocator) noexcept { LedgerOf(allocator).lock.Lock(); }

void hooks::Thaw(AllocatorBase& allocator) noexcept { LedgerOf(allocator).lock.Unlock(); }

}  // namespace detail
STRATA_DETAIL_END
