// Holding freed blocks back from reuse.

#include "../../pages/ended_runs.hpp"
#include "../../pages/page_source.hpp"
#include "../ledger/ledger.hpp"
#include "history.hpp"
#include "strata/debug/checks.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {
namespace {

constexpr std::size_t kEvictedAtOnce = 64;
constexpr std::size_t kLookAhead = 16;

constinit Relaxed<std::size_t> g_limit{16 * kMiB};
constinit std::atomic<std::size_t> g_total{0};

std::size_t CostOf(const Record& record) noexcept { return record.GrossBytes() + sizeof(Ledger::Freed); }

// Blocks leave in groups of this many bytes, and a ledger's share of the sum may be as stale. That spares
// most frees a second lock and a write to a line that all threads share.
std::size_t Slack() noexcept { return g_limit.Get() / 1024; }

void Publish(Ledger& ledger) noexcept {
  g_total.fetch_add(
      ledger.quarantined_bytes - std::exchange(ledger.published_bytes, ledger.quarantined_bytes),
      std::memory_order_relaxed);
}

// While freed blocks wait, new ones spread over more pages, and emptying the quarantine does not gather them
// again. So an allocator with little room holds little back, or a game that fits its budget would not.
std::size_t CeilingOf(AllocatorBase& allocator) noexcept {
  if (allocator.traits.fixed_size) return LedgerOf(allocator).fixed_quarantine;
  const auto cap = [](std::size_t budget) { return budget != 0 ? budget : SIZE_MAX; };
  const std::size_t room = allocator.HasBuffer()
                               ? allocator.buffer.size()
                               : Min(cap(allocator.account.payer->budget.Get()), cap(TotalBudget()));
  const std::size_t limit = g_limit.Get();
  return Min(limit, Max(room / 16, limit / 64));
}

// Only an allocator's own thread can free its blocks, so one that is left alone keeps its share. Each may
// always hold a 64th of the limit, or such allocators could leave the others nothing.
std::size_t ShareOf(const Ledger& ledger, std::size_t ceiling) noexcept {
  if (ledger.fixed_quarantine != 0) return ceiling;
  const std::size_t others = g_total.load(std::memory_order_relaxed) - ledger.published_bytes;
  return Min(ceiling, Max(Excess(g_limit.Get(), others), g_limit.Get() / 64));
}

// A block that has waited its turn has left the caches.
void PrefetchBlock(const Record& record) noexcept {
  const std::size_t bytes = Min(record.size, 512) + kRedZone;
  for (std::size_t at = 0; at < bytes; at += 64) Prefetch(record.address - kRedZone + at);
  Prefetch(record.address + record.size + kRedZone - 1);
}

// Takes the next blocks to free out of the quarantine, and returns how many.
std::size_t TakeOldest(AllocatorBase& allocator, bool all, void* (&batch)[kEvictedAtOnce],
                       Damage& damage) noexcept {
  Ledger& ledger = LedgerOf(allocator);
  const Hold hold(ledger.lock);
  const std::size_t slack = allocator.traits.fixed_size ? ledger.fixed_quarantine / 16 : Slack();
  const std::size_t keep = all ? 0 : Excess(ShareOf(ledger, CeilingOf(allocator)), slack);
  // Emptying the quarantine reuses blocks that were only just freed, so the history remembers them.
  std::optional<HistoryWriter> history;
  if (all && ledger.quarantined_bytes != 0) history.emplace(allocator, Fate::kFreed);
  std::size_t count = 0;
  while (count != kEvictedAtOnce && ledger.quarantined_bytes > keep && !damage) {
    if (count + kLookAhead < ledger.quarantine.Size()) {
      const Ledger::Freed& later = ledger.quarantine[count + kLookAhead];
      Prefetch(Address(&later) + kLookAhead * sizeof later);
      PrefetchBlock(later.record);
    }
    Ledger::Freed& oldest = ledger.quarantine[count];
    CheckFreed(oldest, damage);
    if (history.has_value()) history->Add(oldest.record, oldest.at);
    batch[count++] = Pointer(oldest.record.GrossAddress());
    ledger.quarantined_bytes -= CostOf(oldest.record);
  }
  ledger.quarantine.DropFront(count);
  Publish(ledger);
  return count;
}

}  // namespace

std::size_t QuarantineLimit() noexcept { return g_limit.Get(); }

Custody Quarantine(AllocatorBase& allocator, const Record& record, const SiteEntry* freed_at) noexcept {
  Ledger& ledger = LedgerOf(allocator);
  const std::size_t ceiling = CeilingOf(allocator);
  // One block must not flush all the others out.
  const bool kept = CostOf(record) <= ceiling / 2 && ledger.quarantine.Reserve();
  Poison(record, kept);
  Store(record.address - kRedZone, kNoTag);
  if (!kept) {
    if (ceiling != 0) HistoryWriter(allocator, Fate::kFreed).Add(record, freed_at);
    return Custody::kRefused;
  }
  Ledger::Freed& freed = ledger.quarantine.AddPlace();
  freed.record = record;
  freed.at = freed_at;
  freed.record.freed = true;
  Prefetch(Address(&freed) + kLookAhead * sizeof freed);
  ledger.quarantined_bytes += CostOf(record);
  if (ledger.quarantined_bytes - ledger.published_bytes > Slack()) Publish(ledger);
  return ledger.quarantined_bytes > ShareOf(ledger, ceiling) ? Custody::kKeptAndOverfull : Custody::kKept;
}

Damage Evict(AllocatorBase& allocator, bool all) noexcept {
  Damage damage;
  void* batch[kEvictedAtOnce];
  for (std::size_t count = kEvictedAtOnce; count == kEvictedAtOnce && !damage;) {
    count = TakeOldest(allocator, all, batch, damage);
    for (std::size_t i = 0; i != count; ++i) static_cast<void>(allocator.engine->Free(batch[i]));
  }
  return damage;
}

// Every `Save` copies it, so it is the least that any allocator may hold. With room for all that it can hold,
// a shortage of memory cannot change which blocks it keeps.
bool FixQuarantine(Ledger& ledger, std::size_t heap_bytes) noexcept {
  const std::size_t limit = g_limit.Get();
  ledger.fixed_quarantine = Max(Min(limit, 256 * kKiB), limit / 64);
  const std::size_t least = GrossSize(0, 1);
  return ledger.quarantine.Pin(
      Min(ledger.fixed_quarantine / (least + sizeof(Ledger::Freed)), heap_bytes / least) + 1);
}

void ForgetQuarantine(Ledger& ledger) noexcept {
  ledger.quarantined_bytes = 0;
  Publish(ledger);
  ledger.quarantine.Release();
}

void tracking::EmptyQuarantine(AllocatorBase& allocator) {
  for (;;) {
    Damage damage;
    {
      const AllocatorLock lock(allocator, AllocatorLock::Alone{});
      damage = Evict(allocator, true);
    }
    if (!damage) break;
    ReportDamage(allocator, damage, {});
  }
  const LedgerWork work(allocator);
  Ledger& ledger = LedgerOf(allocator);
  if (ledger.quarantine.Size() == 0) ledger.quarantine.Release();
  if (ledger.births.Size() == 0) ledger.births.Release();
  // The list of births relies on the numbers.
  ledger.records.ShrinkToFit(allocator.traits.bump ? RecordList::Numbers::kFixed
                                                   : RecordList::Numbers::kMayChange);
}

}  // namespace detail

void SetQuarantineSize(std::size_t bytes) noexcept {
  detail::g_limit.Set(bytes);
  detail::SetEndedLimit(bytes);
}

}  // namespace STRATA_DETAIL_NAMESPACE
