// Keeping the ledger as single blocks come, change and go.

#include "../../platform/scan.hpp"
#include "../checks/history.hpp"
#include "../trace.hpp"
#include "ledger.hpp"
#include "wrappers.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

constinit std::atomic<std::uint32_t> g_epoch{0};

namespace {

// Whether the tag of a block at `address` would lie in the allocator's memory, so that it can be read.
STRATA_DETAIL_INLINE bool MayStartAt(const AllocatorBase& allocator, std::uintptr_t address) noexcept {
  const void* tag = Pointer(address - kRedZone);
  if (address % 8 != 0) return false;
  if (allocator.HasBuffer()) return allocator.InBuffer(tag) && allocator.InBuffer(Pointer(address));
  Page* page = nullptr;
  return (FindNearPage(tag, page) && page->owner.Get() == &allocator &&
          page->kind.Get() >= PageKind::kBucket) ||
         allocator.Owns(tag);
}

// A tag is only a hint: it counts if the record that it names agrees.
STRATA_DETAIL_INLINE Record* TaggedAt(const Ledger& ledger, std::uintptr_t address) noexcept {
  Record* record = ledger.records.At(NumberIn(Peek<std::uint64_t>(address - kRedZone)));
  return record != nullptr && record->address == address ? record : nullptr;
}

// Only a fault comes here: a bad pointer, or a tag that was written over.
STRATA_DETAIL_NOINLINE Record* SearchAround(const Ledger& ledger, std::uintptr_t p) noexcept {
  Record* found = nullptr;
  ledger.records.ForEach([&](Record& record) { found = record.Contains(p) ? &record : found; });
  return found;
}

STRATA_DETAIL_INLINE Record* FindLive(AllocatorBase& allocator, const void* p) noexcept {
  const Ledger& ledger = LedgerOf(allocator);
  if (Record* record = MayStartAt(allocator, Address(p)) ? TaggedAt(ledger, Address(p)) : nullptr)
    return record;
  Record* record = SearchAround(ledger, Address(p));
  return record != nullptr && record->address == Address(p) ? record : nullptr;
}

bool MayHoldLeftovers(const AllocatorBase& allocator, std::size_t new_bytes) noexcept {
  // The malloc heap zeroes its large blocks, as does whoever watches for fresh pages.
  return new_bytes > kFilledBytes && (g_levels_end.Get() || IsMalloc(allocator)) &&
         !allocator.traits.one_frame && ThisThread()->watch == nullptr;
}

// Whoever calls malloc gives no site, and may be a wrapper or the standard library.
STRATA_DETAIL_INLINE const SiteEntry* SiteFor(const AllocatorBase& allocator, const Origin& origin,
                                              std::size_t size, bool for_report = false) noexcept {
  if (for_report) return InternSite(origin, false);
  if (IsMalloc(allocator)) return InternSiteAndStack(origin, kMostFrames);
  const SiteEntry* site = InternSite(origin, true);
  return site != nullptr && !allocator.traits.bump && WantsProbe(*site) ? Probe(*site, origin, size) : site;
}

STRATA_DETAIL_INLINE const SiteEntry* SiteOfFree(const AllocatorBase& allocator, Site site) noexcept {
  if (allocator.traits.bump) return nullptr;
  const bool with_stack = site.file[0] == '\0' && ThisThread()->unreported == 0;
  return with_stack && IsMalloc(allocator) ? InternSiteAndStack(site, 4) : InternSite(site, with_stack);
}

STRATA_DETAIL_INLINE bool EnterInLedger(AllocatorBase& allocator, std::uintptr_t address, std::size_t size,
                                        std::size_t align, const SiteEntry* site, bool permanent) noexcept {
  Ledger& ledger = LedgerOf(allocator);
  const Hold hold(ledger.lock);
  if (!ledger.records.Reserve() || (allocator.traits.bump && !ledger.births.Reserve())) return false;
  std::uint32_t number = 0;
  const Record& record = *::new (&ledger.records.Insert(number))
                             Record{.address = address,
                                    .size = size,
                                    .site = site,
                                    .epoch = g_epoch.load(std::memory_order_relaxed),
                                    .align_shift = static_cast<std::uint8_t>(std::countr_zero(align)),
                                    .permanent = permanent};
  AnnounceBlock(address, size, false);
  OpenNew(address, size);
  WriteZones(record, TagOf(number));
  if (allocator.traits.bump) ledger.births.PushBack(number);
  CountChange(allocator, size, 1);
  if (IsTraced(allocator) && !permanent) TraceAlloc(record);
  return true;
}

}  // namespace

// It walks back towards the block's start for as long as that is quicker than looking at every record.
Record* RecordAround(AllocatorBase& allocator, std::uintptr_t p) noexcept {
  const Ledger& ledger = LedgerOf(allocator);
  std::uintptr_t start = AlignDown(p, 8);
  for (std::size_t steps = ledger.records.Size(); steps != 0 && MayStartAt(allocator, start); --steps) {
    // A block may hold a guard page.
    const std::uintptr_t tag = start - kRedZone;
    if (tag % os::kLeastPage >= os::kLeastPage - (start + 8 > p ? kRedZone : 8) && !os::CanRead(tag)) break;
    if (Record* record = TaggedAt(ledger, start); record != nullptr && record->Contains(p)) return record;
    start -= 8;
  }
  return SearchAround(ledger, p);
}

// Bookkeeping grows from the same pages as everything else, so its failure is the system's refusal.
Result<void> TrackedAllocator::Place(std::size_t size, std::size_t align, const Origin& origin) {
  const bool permanent = ThisThread()->unreported != 0;
  const SiteEntry* site = SiteFor(*this, origin, size, permanent);
  if (site == nullptr) return Refusal::kSystem;

  const AllocatorLock lock(*this, origin.site);
  if (traits.fixed_size) {
    // Giving a block back for want of a record would change the layout.
    const Hold hold(LedgerOf(*this).lock);
    if (!LedgerOf(*this).records.Reserve()) return Refusal::kSystem;
  }
  const Result<void> block = engine->Alloc(GrossSize(size, align), GrossAlign(align));
  if (!block) return block;
  if (traits.bump) CheckEndedBelow(*this, Address(block.value) + GrossSize(size, align));
  void* const gross = block.value;

  const std::uintptr_t address = Address(gross) + FrontZone(align);
  if (MayHoldLeftovers(*this, size)) ClearLeftovers(address, size);
  if (EnterInLedger(*this, address, size, align, site, permanent)) return Pointer(address);
  static_cast<void>(engine->Free(gross));
  return Refusal::kSystem;
}

void TrackedAllocator::Release(void* p, Site site) {
  Prefetch(Address(p) - kRedZone);
  Prefetch(Address(p) + 48);
  Ledger& ledger = LedgerOf(*this);
  const SiteEntry* freed_at = SiteOfFree(*this, site);
  Damage damage;
  void* gross = nullptr;
  {
    const AllocatorLock lock(*this, site);
    Custody custody = Custody::kKept;
    {
      const Hold hold(ledger.lock);
      Record* record = FindLive(*this, p);
      const std::uint32_t number = record != nullptr ? ledger.records.NumberOf(*record) : 0;
      if (record != nullptr && !engine->HasHandle(Pointer(record->GrossAddress()))) {
        gross = Pointer(record->GrossAddress());
        Ledger::CheckLive(*record, TagOf(number), damage);
        if (!traits.bump) {
          if (IsTraced(*this)) TraceFree(*record);
          CountChange(*this, 0 - record->size, SIZE_MAX);
          custody = Quarantine(*this, *record, freed_at);
          ledger.records.Erase(*record, number);
          ledger.records.Shrink(1, RecordList::Numbers::kMayChange);
        }
      }
    }
    if (custody == Custody::kRefused) static_cast<void>(engine->Free(gross));
    if (custody == Custody::kKeptAndOverfull && !damage) damage = Evict(*this, false);
  }
  if (gross == nullptr) tracking::ReportBadPointer(this, p, site);
  if (damage) ReportDamage(*this, damage, site);
}

std::size_t TrackedAllocator::Measure(const void* p, Site site) {
  {
    const LedgerWork work(*this);
    if (const Record* record = FindLive(*this, p)) return record->size;
  }
  ReportBadUse(this, p, site);
  return SIZE_MAX;
}

std::size_t TrackedAllocator::SizeIfLive(const void* p) {
  const LedgerWork work(*this);
  const Record* record = FindLive(*this, p);
  return record != nullptr ? record->size : 0;
}

bool TrackedAllocator::Resize(void* p, std::size_t size, const Origin& origin) {
  Ledger& ledger = LedgerOf(*this);
  const SiteEntry* site = SiteFor(*this, origin, size);
  Damage damage;
  bool resized = false;
  {
    const AllocatorLock lock(*this, origin.site);
    Record old{};
    {
      const Hold hold(ledger.lock);
      Record& record = *FindLive(*this, p);
      ledger.Check(record, damage);
      record.busy = true;
      old = record;
    }
    // What a block gives up may be another thread's as soon as the engine returns.
    if (size < old.size) CloseMemory(old.address + size, old.size - size + kRedZone);
    resized = engine->Resize(Pointer(old.GrossAddress()), GrossSize(size, old.Align())) || size <= old.size;
    if (resized && MayHoldLeftovers(*this, Excess(size, old.size)))
      ClearLeftovers(old.address + old.size, size - old.size);
    const Hold hold(ledger.lock);
    Record& record = *FindLive(*this, p);
    record.busy = false;
    if (resized) {
      record.size = size;
      record.site = site != nullptr ? site : record.site;
      AnnounceResize(record.address, old.size, size);
      if (size > old.size) OpenNew(record.address + old.size, size - old.size);
      WriteZones(record, ledger.TagFor(record));
      CountChange(*this, size - old.size, 0);
      if (IsTraced(*this)) TraceAlloc(record);
    }
  }
  if (damage) ReportDamage(*this, damage, origin.site);
  return resized;
}

// The red zones move with the pages. A damaged block is left to the copy, which reports it; so is one in a
// trace, whose table by address must hear of the old place before another thread gets that.
void* TrackedAllocator::Relocate(void* p, std::size_t size, const Origin& origin) {
  Ledger& ledger = LedgerOf(*this);
  const SiteEntry* site = SiteFor(*this, origin, size);
  const AllocatorLock lock(*this, origin.site);
  Record old{};
  std::uint32_t number = 0;
  {
    const Hold hold(ledger.lock);
    Record& record = *FindLive(*this, p);
    number = ledger.records.NumberOf(record);
    if (size <= record.size || IsTraced(*this) || !IsIntact(record, TagOf(number))) return nullptr;
    record.busy = true;  // Which also keeps its number.
    old = record;
  }
  void* gross = engine->Relocate(Pointer(old.GrossAddress()), GrossSize(size, old.Align()));
  const std::uintptr_t address = Address(gross) + FrontZone(old.Align());
  if (gross != nullptr && MayHoldLeftovers(*this, size - old.size))
    ClearLeftovers(address + old.size, size - old.size);
  const Hold hold(ledger.lock);
  Record& record = *ledger.records.At(number);
  record.busy = false;
  if (gross == nullptr) return nullptr;
  HistoryWriter(*this, Fate::kFreed).Add(old, site);
  record.address = address;
  record.size = size;
  record.site = site != nullptr ? site : record.site;
  AnnounceEnd(old.address);
  AnnounceBlock(address, size, true);
  OpenMemory(address, old.size);
  OpenNew(address + old.size, size - old.size);
  WriteZones(record, TagOf(number));
  CountChange(*this, size - old.size, 0);
  return Pointer(address);
}

// To the user it is the same block, whether or not it had to move.
void TrackedAllocator::Inherit(const void* from, const void* to) noexcept {
  const LedgerWork work(*this);
  const Record& old = *FindLive(*this, from);
  Record& record = *FindLive(*this, to);
  record.epoch = old.epoch;
  record.permanent = old.permanent;
  record.printed = old.printed;
  if (IsTraced(*this)) TraceMove(old, record);
}

void* tracking::GrossBlock(AllocatorBase& allocator, const void* p) noexcept {
  const LedgerWork work(allocator);
  return Pointer(FindLive(allocator, p)->GrossAddress());
}

void tracking::WillMove(AllocatorBase& allocator, const void* from, void* to) noexcept {
  Ledger& ledger = LedgerOf(allocator);
  const Hold hold(ledger.lock);
  Record& record = *FindLive(allocator, from);
  // The move overwrites the evidence, and this is no place to run the handler.
  Damage damage;
  ledger.Check(record, damage);
  record.overrun = damage && damage.kind == ErrorKind::kOverrun;
  record.underrun = damage && !record.overrun;
  record.busy = true;
  ledger.moving = ledger.records.NumberOf(record);
  const std::size_t distance =
      Address(to) < Address(from) ? Address(from) - Address(to) : Address(to) - Address(from);
  OpenMemory(Address(to), Min(record.size, distance));
}

void tracking::DidMove(AllocatorBase& allocator, const void* from, void* to) noexcept {
  Ledger& ledger = LedgerOf(allocator);
  const Hold hold(ledger.lock);
  Record& record = *ledger.records.At(ledger.moving);
  AnnounceEnd(record.address);
  AnnounceBlock(Address(to), record.size, true);
  record.address = Address(to);
  record.busy = false;
  const std::uintptr_t left = record.Contains(Address(from)) ? record.address + record.size : Address(from);
  CloseMemory(left, Address(from) + record.size + kRedZone - left);
  WriteZones(record, TagOf(ledger.moving));
}

void TrackedAllocator::Count(Stats& stats) noexcept {
  if (traits.external) return AllocatorBase::Count(stats);
  Ledger& ledger = LedgerOf(*this);
  const Hold hold(ledger.lock);
  stats.used = ledger.live_bytes.Get();
  stats.blocks = ledger.live_blocks;
  stats.peak_used = ledger.peak.bytes;
  stats.peak_blocks = ledger.peak.blocks;
}

// The first damage, which stays as it is.
static Damage FindDamageIn(AllocatorBase& allocator) noexcept {
  Ledger& ledger = LedgerOf(allocator);
  const LedgerWork work(allocator);
  Damage damage;
  ledger.records.ForEach([&](const Record& record) {
    if (!damage && !record.busy && !IsIntact(record, ledger.TagFor(record)))
      damage = FindDamage(record, ledger.TagFor(record));
  });
  for (std::size_t i = 0; !damage && i != ledger.quarantine.Size(); ++i) {
    if (IsIntact(ledger.quarantine[i].record, kNoTag)) continue;
    damage = FindDamage(ledger.quarantine[i].record, kNoTag);
    damage.freed_at = ledger.quarantine[i].at;
  }
  for (std::size_t i = 0; !damage && i != ledger.ended.Size(); ++i)
    damage = FindEndedDamage(allocator, ledger.ended[i]);
  return damage;
}

bool TrackedAllocator::IsSound() noexcept {
  Ledger& ledger = LedgerOf(*this);
  if (const Hold hold(ledger.lock);
      ledger.records.Size() != (traits.bump ? ledger.births.Size() : ledger.live_blocks))
    return false;
  return !FindDamageIn(*this) && engine->Validate();
}

void TrackedAllocator::PrintFlaw() noexcept {
  const Damage damage = FindDamageIn(*this);
  damage ? ExplainDamage(*this, damage, {}).Print() : AllocatorBase::PrintFlaw();
}

void TrackedAllocator::VisitBlocks(BlockVisitor visit) noexcept {
  const LedgerWork work(*this);
  LedgerOf(*this).records.ForEach(
      [visit](const Record& record) { visit(Pointer(record.address), record.size); });
}

void* TrackedAllocator::BlockAround(void* p) noexcept {
  const LedgerWork work(*this);
  const Record* record = RecordAround(*this, Address(p));
  return record != nullptr ? Pointer(record->address) : p;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
