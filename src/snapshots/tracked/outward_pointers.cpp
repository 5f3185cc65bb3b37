// Looking for pointers from a `SnapshotHeap` into other allocators, whose memory is not rolled back with it.
#include <cstdio>
#include <tuple>

#include "../../core/unreported.hpp"
#include "../../platform/sanitizers.hpp"
#include "../../stacks/interned.hpp"
#include "../../tracking/ledger/ledger.hpp"
#include "../ledger_rollback.hpp"
#include "desyncs.hpp"
#include "strata/allocators/snapshot_heap.hpp"
#include "strata/core/message.hpp"
#include "strata/core/registry.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

class OutwardScan : Immovable {
 public:
  OutwardScan(AllocatorBase& heap, Extent range, ExtentList& tracked) noexcept
      : heap_(heap), ledger_(LedgerOf(heap)), range_(range), harmless_(tracked) {
    // Containers and libraries keep the address of their allocator, wherever that lives.
    harmless_.Add(ExtentOf(&heap, sizeof(SnapshotHeap)));
    harmless_.Sort();
    VisitAllocators([this](AllocatorBase& each) {
      if (each.HasBuffer()) buffers_.Add(ExtentOf(each.buffer.data(), each.buffer.size()));
    });
    buffers_.Sort();
  }

  // Lists the pointers that no earlier `Save` has seen. False if there are none.
  [[nodiscard]] bool Search() noexcept {
    const LedgerWork work(heap_);
    if (ledger_.outward == nullptr) return false;
    std::size_t outward = 0;
    ledger_.records.ForEach([&](const Record& holder) {
      if (holder.busy) return;
      for (std::size_t offset = 0; offset + sizeof(void*) <= holder.size; offset += sizeof(void*)) {
        const auto word = Peek<std::uintptr_t>(holder.address + offset);
        // The address just past the range may be the end of its last block.
        if (word < kPageSize || word - range_.begin <= range_.end - range_.begin) continue;
        if (word == static_cast<std::uintptr_t>(Repeated(kNewByte))) continue;
        const AllocatorBase* owner = OwnerOf(Pointer(word));
        if ((owner == nullptr && !buffers_.Contains(word)) || harmless_.Contains(word)) continue;
        ++outward;
        if (AddToSet(ledger_.outward->seen, &holder.site->Plain(), word))
          found_.Add({word, &holder.site->Plain(), offset, owner});
      }
    });
    if (ledger_.outward->seen.Size() > 2 * outward + kSpareSeen) ledger_.outward->seen.Release();
    return !found_.Items().empty();
  }

  // Finds what they point to, in one pass over the records of each allocator that any of them points into.
  void LookUpTargets() noexcept {
    const std::span<Outward> all = found_.Items();
    std::sort(all.begin(), all.end(), [](const Outward& a, const Outward& b) { return a.word < b.word; });
    VisitAllocators([all](AllocatorBase& allocator) {
      const char* name = nullptr;
      for (Outward& each : all) {
        if (each.owner != &allocator && !allocator.InBuffer(Pointer(each.word))) continue;
        if (name == nullptr) name = InternText(allocator.name);
        if (each.target == nullptr) each.allocator = name;
      }
      if (name == nullptr) return;
      const Hold hold(LedgerOf(allocator).lock);
      LedgerOf(allocator).records.ForEach([&](const Record& block) {
        const SiteEntry* site = &block.site->Plain();
        auto each = std::partition_point(all.begin(), all.end(),
                                         [&](const Outward& o) { return o.word < block.address; });
        // The smallest block counts, since a block may be another allocator's buffer.
        for (; each != all.end() && each->word - block.address <= block.size; ++each) {
          if (block.size < each->target_size)
            std::tie(each->target, each->target_size, each->allocator) = std::tie(site, block.size, name);
        }
      });
    });
  }

  // Sites that come from call stacks are known only now, with no lock held.
  void Print() noexcept {
    const std::span<Outward> all = found_.Items();
    std::sort(all.begin(), all.end(), [](const Outward& a, const Outward& b) { return a.offset < b.offset; });
    std::size_t warnings = 0;
    for (const Outward& each : all) {
      // In 32 bits, too many plain numbers lie somewhere in an allocator's pages.
      const bool believable = each.target != nullptr || (each.allocator != nullptr && sizeof(void*) >= 8);
      if (!believable || !IsNews(each)) continue;
      const Site holder = PlaceOf(*each.holder);
      if (IsSilenced(holder) || (each.target != nullptr && IsSilenced(PlaceOf(*each.target)))) continue;
      ++warnings;
      char place[512] = "";
      if (holder.file[0] != '\0') std::snprintf(place, sizeof place, "%.490s:%d: ", holder.file, holder.line);
      PrintLine(
          "%sstrata: warning: %s, at offset %zu, points to %s of \"%s\", which Restore does not roll back",
          place, BlockText(*each.holder, heap_.name).Get(), each.offset,
          each.target != nullptr ? BlockText(*each.target).Get() : "freed memory", each.allocator);
    }
    if (warnings == 0) return;
    PrintLine(
        "strata: allocate such memory in \"%s\". If it never changes, call SilencePointerWarnings(file, "
        "line).",
        heap_.name);
  }

 private:
  struct Outward {
    std::uintptr_t word;
    const SiteEntry* holder;
    std::size_t offset;
    const AllocatorBase* owner;  // Only to compare with.
    const SiteEntry* target = nullptr;
    std::size_t target_size = SIZE_MAX;
    const char* allocator = nullptr;  // Interned. Null if it has ended meanwhile.
  };
  // Pointers that have gone are forgotten in bulk.
  static constexpr std::size_t kSpareSeen = 4096;

  [[nodiscard]] bool IsNews(const Outward& pointer) noexcept {
    const Hold hold(ledger_.lock);
    return AddToSet(ledger_.outward->warned, pointer.holder,
                    pointer.target != nullptr ? Address(pointer.target) : Address(pointer.allocator));
  }

  AllocatorBase& heap_;
  Ledger& ledger_;
  Extent range_;
  ExtentList& harmless_;
  ExtentList buffers_;
  GrowingArray<Outward> found_;
};

}  // namespace

void tracking::WarnOfPointersOut(AllocatorBase& heap, Extent range, ExtentList& tracked) noexcept {
  const EngineWork work;
  OutwardScan scan(heap, range, tracked);
  if (!scan.Search()) return;
  const Unreported unreported;
  scan.LookUpTargets();
  scan.Print();
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
