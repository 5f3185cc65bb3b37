// Rolling a ledger back. Its records and its quarantine are pinned, so they are saved and put back as plain
// bytes, and the tags in the heap still agree with them.
#include "../../stacks/interned.hpp"
#include "../../tracking/checks/history.hpp"
#include "../../tracking/ledger/ledger.hpp"
#include "../../tracking/ledger/record_list.hpp"
#include "../../tracking/trace.hpp"
#include "../snapshot_image.hpp"
#include "desyncs.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// For each number whose block is another in the image, visits the present record and the saved one. Either
// may be null.
void VisitChangedRecords(const RecordList& records, const SnapshotImage& image,
                         FunctionRef<void(const Record*, const Record*)> visit) noexcept {
  std::span<const std::byte> saved;
  for (std::uint32_t number = 0; const Record* place = records.PlaceOf(number); ++number) {
    if (saved.empty()) saved = image.At(Address(place));
    if (saved.empty() && number >= records.Places()) return;
    const Record* then = !saved.empty() ? reinterpret_cast<const Record*>(saved.data()) : nullptr;
    if (then != nullptr) saved = saved.subspan(sizeof(Record));
    if (then != nullptr && then->address == 0) then = nullptr;
    const Record* now = records.At(number);
    if (now == nullptr || then == nullptr ? now != then
                                          : now->address != then->address || now->size != then->size)
      visit(now, then);
  }
}

}  // namespace

bool tracking::PinLedger(AllocatorBase& heap, std::size_t heap_bytes) noexcept {
  Ledger& ledger = LedgerOf(heap);
  const Hold hold(ledger.lock);
  if (ledger.outward == nullptr) ledger.outward = NewBookkeeping<OutwardPointers>();
  return ledger.outward != nullptr && ledger.records.Pin() && FixQuarantine(ledger, heap_bytes);
}

void tracking::UnpinLedger(AllocatorBase& heap) noexcept {
  Ledger& ledger = LedgerOf(heap);
  const Hold hold(ledger.lock);
  DeleteBookkeeping(std::exchange(ledger.outward, nullptr));
  ledger.records.Unpin();
  ledger.records.Release();
  ledger.quarantine.Unpin();
  ledger.quarantine.Release();
}

void tracking::ListLedger(AllocatorBase& heap, ExtentList& list) noexcept {
  Ledger& ledger = LedgerOf(heap);
  const auto add = [&list](void* p, std::size_t bytes) { list.Add(ExtentOf(p, bytes)); };
  ledger.records.VisitState(add, [&list](void* p, std::size_t bytes) {
    list.Add({Address(p), Address(p) + bytes, true});
  });
  ledger.quarantine.VisitState(add, add);
  add(&ledger.quarantined_bytes, sizeof ledger.quarantined_bytes);
}

void tracking::WillRestore(AllocatorBase& heap, const SnapshotImage& image) noexcept {
  const RecordList& records = LedgerOf(heap).records;
  const bool traced = IsTraced(heap);
  {
    HistoryWriter history(heap, Fate::kRestored);
    VisitChangedRecords(records, image, [&](const Record* now, const Record* /*then*/) {
      if (now == nullptr) return;
      CloseMemory(now->address, now->size + kRedZone);
      AnnounceEnd(now->address);
      history.Add(*now);
      if (traced) TraceFree(*now);
    });
  }
  // Restored blocks are noted after all the undone ones have ended, since they may have the same addresses.
  VisitChangedRecords(records, image, [traced](const Record* /*now*/, const Record* then) {
    if (then == nullptr) return;
    AnnounceBlock(then->address, then->size, true);
    if (traced && !then->permanent) TraceAlloc(*then);
  });
}

// Blocks that stayed are opened too, since a container may have closed its spare capacity.
void tracking::DidRestore(AllocatorBase& heap) noexcept {
  Ledger& ledger = LedgerOf(heap);
  std::size_t bytes = 0;
  ledger.records.ForEach([&bytes](const Record& record) {
    OpenMemory(record.address, record.size);
    bytes += record.size;
  });
  CountChange(heap, bytes - ledger.live_bytes.Get(), ledger.records.Size() - ledger.live_blocks);
}

void tracking::SetUsed(AllocatorBase& allocator, std::size_t bytes) noexcept {
  const Hold hold(LedgerOf(allocator).lock);
  CountChange(allocator, bytes - LedgerOf(allocator).live_bytes.Get(), 0);
}

Site tracking::Lasting(Site site) noexcept { return {InternText(site.file), site.line}; }

}  // namespace STRATA_DETAIL_NAMESPACE::detail
