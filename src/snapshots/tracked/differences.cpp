// Finding the blocks in which two snapshots differ. It reads only the images, since the heap may have gone.

#include "../../core/unreported.hpp"
#include "../../tracking/leaks/leak_search.hpp"
#include "../snapshot_store.hpp"
#include "desyncs.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// By address.
std::vector<Record> RecordsIn(const SnapshotImage& image) {
  std::vector<Record> records;
  for (const Piece& piece : image.pieces) {
    if (!piece.records) continue;
    const std::span places(reinterpret_cast<const Record*>(image.CopyOf(piece)),
                           piece.bytes / sizeof(Record));
    for (const Record& place : places) {
      if (place.address != 0) records.emplace_back(place).lost = false;
    }
  }
  std::sort(records.begin(), records.end(),
            [](const Record& a, const Record& b) { return a.address < b.address; });
  return records;
}

// Both images hold all of the extent.
bool SameInBoth(const SnapshotImage& a, const SnapshotImage& b, Extent extent) noexcept {
  for (std::uintptr_t at = extent.begin; at != extent.end;) {
    const std::span<const std::byte> in_a = a.At(at);
    const std::span<const std::byte> in_b = b.At(at);
    const std::size_t bytes = Min(extent.end - at, Min(in_a.size(), in_b.size()));
    STRATA_DETAIL_ASSERT(bytes != 0);
    if (in_a.data() != in_b.data() && !SameBytes(in_a.data(), in_b.data(), bytes)) return false;
    at += bytes;
  }
  return true;
}

// Two runs of a frame have different call stacks, so those do not tell blocks apart. A block that both have
// from one site counts once, with its larger size.
void VisitDifferentBlocks(const SnapshotImage& a, const SnapshotImage& b,
                          FunctionRef<void(const Record&)> visit) {
  const std::vector<Record> in_a = RecordsIn(a);
  const std::vector<Record> in_b = RecordsIn(b);
  auto y = in_b.begin();
  for (const Record& x : in_a) {
    for (; y != in_b.end() && y->address < x.address; ++y) visit(*y);
    if (y == in_b.end() || y->address != x.address) {
      visit(x);
      continue;
    }
    const Record& other = *y++;
    if (x.size == other.size && SameInBoth(a, b, {x.address, x.address + x.size})) continue;
    const bool one_site = x.site->line == other.site->line &&
                          std::string_view(x.site->file) == other.site->file &&
                          x.site->type == other.site->type;
    if (!one_site || x.size > other.size) visit(x);
    if (!one_site || x.size <= other.size) visit(other);
  }
  for (; y != in_b.end(); ++y) visit(*y);
}

}  // namespace

LeakReport tracking::Compare(const SnapshotImage& a, const SnapshotImage& b) {
  const Unreported unreported;
  const EngineWork work;
  const std::string heap(a.store.HeapName());
  LeakReport report;
  report.tracked = true;
  report.differences = true;
  GatherRecords([&](FunctionRef<void(const Record&)> add) { VisitDifferentBlocks(a, b, add); }, heap.c_str(),
                report);
  for (const auto& [extent, site] : a.store.TrackedMemory()) {
    if (SameInBoth(a, b, extent)) continue;
    ++report.blocks;
    report.bytes += extent.end - extent.begin;
    report.sites.push_back({site.file, site.line, "tracked memory", heap, 1, extent.end - extent.begin, {}});
  }
  Arrange(report);
  return report;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
