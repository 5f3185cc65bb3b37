// Looking for globals that point into a `SnapshotHeap` and are not rolled back with it.
#include "../../core/unreported.hpp"
#include "../../tracking/checks/globals.hpp"
#include "../../tracking/ledger/ledger.hpp"
#include "../ledger_rollback.hpp"
#include "desyncs.hpp"
#include "strata/allocators/snapshot_heap.hpp"
#include "strata/core/message.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

// A search reads all of the program's globals, and a game may save every frame.
void tracking::WarnOfGlobalsInto(AllocatorBase& heap, Extent range, ExtentList& tracked) noexcept {
  constexpr std::size_t kSavesPerSearch = 64;
  constexpr std::size_t kFirstSearches = 16;
  Ledger& ledger = LedgerOf(heap);
  if (const Hold hold(ledger.lock);
      ledger.outward == nullptr ||
      (++ledger.outward->saves > kFirstSearches && ledger.outward->saves % kSavesPerSearch != 0)) {
    return;
  }
  const EngineWork work;
  const Unreported unreported;
  tracked.Add(ExtentOf(&heap, sizeof(SnapshotHeap)));
  tracked.Add(range);
  tracked.Sort();
  ForEachGlobalWord([&](std::uintptr_t at, std::uintptr_t word) {
    if (word - range.begin >= range.end - range.begin || tracked.Contains(at)) return;
    // Strata's own lists lead to each allocator that lives in the heap, and to its end.
    bool in_allocator = false;
    VisitAllocators(
        [&](AllocatorBase& each) { in_allocator = in_allocator || word - Address(&each) <= sizeof each; });
    if (in_allocator) return;
    const SiteEntry* target = nullptr;
    {
      const Hold hold(ledger.lock);
      if (const Record* record = RecordAround(heap, word)) target = &record->site->Plain();
    }
    if (target == nullptr || IsSilenced(PlaceOf(*target))) return;
    const GlobalText global(at);
    if (const Hold hold(ledger.lock);
        !AddToSet(ledger.outward->warned, nullptr, static_cast<std::uintptr_t>(MixText(0, global.Get()))))
      return;
    PrintLine(
        "strata: warning: %s points to %s, but Restore does not roll it back. Give it to Track, or if "
        "neither ever changes, "
        "call SilencePointerWarnings(file, line).",
        global.Get(), BlockText(*target, heap.name).Get());
  });
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
