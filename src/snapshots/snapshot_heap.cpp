// The checked way into saving and restoring: arguments, the lock, making room, and errors.
#include "strata/allocators/snapshot_heap.hpp"

#include "../core/registry.hpp"
#include "../core/sampling.hpp"
#include "snapshot_store.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

SnapshotEngine& SnapshotEngineOf(AllocatorBase& heap) noexcept {
  return *static_cast<SnapshotEngine*>(heap.engine);
}

Extent RangeOf(AllocatorBase& heap) noexcept {
  const std::span<std::byte> range = SnapshotEngineOf(heap).Range();
  return ExtentOf(range.data(), range.size());
}

// `Save at game.cpp:12 on "world": `
Fault HeapFault(ErrorKind kind, const char* call, const AllocatorBase& heap, Site site) noexcept {
  Fault fault(kind, heap.name, site);
  return fault.Say("%s", call).SaySite().Say(" on \"%s\": ", heap.name);
}

// Tries, trims and tries again, as every request does, and then asks the handler.
bool Persist(FunctionRef<bool()> attempt, bool may_fail, FunctionRef<Fault()> describe) {
  do {
    if (attempt()) return true;
    TrimShared(Tidy::kIdle);
    if (attempt()) return true;
  } while (!may_fail && describe().ReportForRetry(true));
  return false;
}

Fault DescribeLackOfBookkeeping(AllocatorBase& heap, Site site) noexcept {
  return heap.DescribeExhaustion(Refusal::kSystem, kPageSize, site);
}

// False after an error.
bool CheckOpen(AllocatorBase& heap, const char* call, Site site) {
  if (SnapshotEngineOf(heap).IsOpen()) return true;
  Fault(ErrorKind::kEndedLifetime, "", site)
      .Say("%s", call)
      .SaySite()
      .Say(" was called on a SnapshotHeap that has ended with the memory that it lived in. ")
      .Say("Make it where it lives long enough.")
      .Report();
  return false;
}

// The caller has the `AllocatorLock`.
std::span<const SnapshotStore::Tracked> TrackedBy(AllocatorBase& heap) noexcept {
  const SnapshotStore* store = SnapshotEngineOf(heap).Store();
  return store != nullptr ? store->TrackedMemory() : std::span<SnapshotStore::Tracked>();
}

AllocatorBase* AnyGuest(RangeSearch search) noexcept { return search(0, UINTPTR_MAX); }

// An allocator that lies in outside memory, or has its buffer there.
AllocatorBase* AllocatorWithin(Extent memory) noexcept {
  AllocatorBase* found = FindBufferIn(memory.begin, memory.end);
  // A buffer that starts with the span and is longer only holds it, as a stack's does its first block.
  if (found != nullptr && found->InBuffer(Pointer(memory.begin)) && found->InBuffer(Pointer(memory.end)))
    found = FindBufferIn(memory.begin + 1, memory.end);
  return found != nullptr ? found : FindAllocatorIn(memory.begin, memory.end, OwnerOf(Pointer(memory.begin)));
}

struct Inside {
  AllocatorBase* allocator = nullptr;
  const char* how = "";
};

// An allocator that a `Restore` would damage, if any.
Inside FindInside(AllocatorBase& heap, Site site) {
  if (AllocatorBase* guest = heap.has_guests.Get() ? FindGuest(heap, &AnyGuest) : nullptr)
    return {guest, "lives inside the heap"};
  // No block starts the range, so this finds neither the heap itself nor an allocator whose buffer holds it.
  if (const Extent range = RangeOf(heap); AllocatorBase* found = FindBufferIn(range.begin + 1, range.end))
    return {found, "has its buffer in the heap"};
  const AllocatorLock lock(heap, site);
  for (const SnapshotStore::Tracked& each : TrackedBy(heap)) {
    if (AllocatorBase* found = AllocatorWithin(each.extent)) return {found, "uses tracked memory"};
  }
  return {};
}

// Whether a `Restore` would overwrite the object.
bool IsRolledBack(AllocatorBase& heap, Extent object, Site site) {
  const AllocatorLock lock(heap, site);
  const auto tracked = TrackedBy(heap);
  return RangeOf(heap).Overlaps(object) ||
         std::any_of(tracked.begin(), tracked.end(),
                     [object](const SnapshotStore::Tracked& each) { return each.extent.Overlaps(object); });
}

// Whether a `Restore` takes away the allocator's own object, or the allocator in whose pages that lies.
bool GoesWithRestore(AllocatorBase& heap, const AllocatorBase* allocator, Site site) {
  for (const AllocatorBase* last = nullptr; allocator != nullptr && allocator != last;
       last = std::exchange(allocator, OwnerOf(allocator))) {
    if (IsRolledBack(heap, ExtentOf(allocator, sizeof *allocator), site)) return true;
  }
  return false;
}

// An allocator that would outlive its buffer, and go on handing out the restored blocks' bytes.
AllocatorBase* FindBorrower(AllocatorBase& heap, Site site) {
  const auto find_in = [&](std::uintptr_t begin, std::uintptr_t end) -> AllocatorBase* {
    while (AllocatorBase* found = FindBufferIn(begin, end)) {
      const bool around = found->InBuffer(Pointer(begin)) && found->InBuffer(Pointer(end));
      if (!around && !GoesWithRestore(heap, found, site)) return found;
      begin = Address(found->buffer.data()) + 1;
    }
    return nullptr;
  };
  AllocatorBase* found = find_in(RangeOf(heap).begin + 1, RangeOf(heap).end);
  // The list is constant, since the heap has been saved.
  for (const SnapshotStore::Tracked& each : SnapshotEngineOf(heap).Store()->TrackedMemory())
    found = found != nullptr ? found : find_in(each.extent.begin, each.extent.end);
  return found;
}

// False after an error.
bool MaySave(AllocatorBase& heap, SnapshotImage*& image, Site site) {
  if (!CheckOpen(heap, "Save", site)) return false;
  if (IsRolledBack(heap, ExtentOf(static_cast<void*>(&image), sizeof image), site)) {
    HeapFault(ErrorKind::kInvalidArgument, "Save", heap, site)
        .Say("the HeapSnapshot itself lies in the heap or in tracked memory, where a Restore would ")
        .Say("overwrite it. Keep snapshots outside both.")
        .Report();
    return false;
  }
  const Inside inside = FindInside(heap, site);
  if (inside.allocator == nullptr) return true;
  HeapFault(ErrorKind::kInvalidCall, "Save", heap, site)
      .Say("the allocator \"%s\" %s, and cannot be rolled back. ", inside.allocator->name, inside.how)
      .Say("Destroy it first, or take its blocks from the heap itself.")
      .Report();
  return false;
}

// Damage is reported now: after a `Save` each `Restore` would bring it back, and a `Restore` overwrites it.
void InspectHeap([[maybe_unused]] AllocatorBase& heap, [[maybe_unused]] bool saves,
                 [[maybe_unused]] Site site) {
  if constexpr (kDebug) {
    tracking::ReportAnyDamage(heap);
    ExtentList tracked;
    {
      const AllocatorLock lock(heap, site);
      for (const SnapshotStore::Tracked& each : TrackedBy(heap)) tracked.Add(each.extent);
    }
    if (saves) tracking::WarnOfPointersOut(heap, RangeOf(heap), tracked);
    tracking::WarnOfGlobalsInto(heap, RangeOf(heap), tracked);
  }
}

bool SaveOnce(AllocatorBase& heap, SnapshotImage*& image, Site site) {
  SnapshotImage* saved = nullptr;
  if (const AllocatorLock lock(heap, site); SnapshotStore* store = SnapshotEngineOf(heap).MakeStore())
    saved = store->Save(heap, image != nullptr && &image->store == store ? image : nullptr);
  if (saved != nullptr && saved != image) DropImage(std::exchange(image, saved));
  return saved != nullptr;
}

// Null if the memory may be tracked, else why not.
const char* ObjectionToTracking(AllocatorBase& heap, Extent memory) noexcept {
  if (memory.begin == 0 || memory.end < memory.begin) return "the span is null, or its size overflows.";
  if (RangeOf(heap).Overlaps(memory))
    return "the span lies in the heap, which is saved anyway. Track only memory outside it.";
  if (memory.Overlaps(ExtentOf(&heap, sizeof(SnapshotHeap))) || AllocatorWithin(memory) != nullptr)
    return "the span holds an allocator or its buffer, which cannot be rolled back. Track only the rest.";
  if (memory.Overlaps(ExtentOf(&g_watcher, 1)) || memory.Overlaps(ExtentOf(&g_built_in_lock, 1)))
    return "the span holds Strata's own globals. Track the library's variables one by one.";
  return nullptr;
}

}  // namespace

bool StartSnapshotHeap(AllocatorBase& heap, bool may_fail) {
  // In a `Config`, 0 lifts a cap; but this budget is also a size.
  if (!heap.HasBuffer() && heap.account.budget.Get() == 0) heap.account.budget.Set(heap.own_budget);
  if (!heap.HasBuffer() && heap.account.budget.Get() < kPageSize) {
    Fault(ErrorKind::kInvalidArgument, heap.name, {})
        .Say(
            "\"%s\" has no size. A SnapshotHeap owns a fixed range of addresses: give it a .budget or a "
            ".buffer. A budget counts whole pages, so it must be at least 16 KiB.",
            heap.name)
        .Report();
    return false;
  }
  std::optional<Refusal> refusal;
  return Persist([&] { return !(refusal = SnapshotEngineOf(heap).TakeRange()).has_value(); }, may_fail,
                 [&] {
                   return heap.DescribeExhaustion(refusal.value_or(Refusal::kSystem), heap.GetStats().budget,
                                                  {});
                 });
}

bool SaveHeap(AllocatorBase& heap, SnapshotImage*& image, bool may_fail, Site site) {
  if (!MaySave(heap, image, site)) return false;
  InspectHeap(heap, true, site);
  return Persist([&] { return SaveOnce(heap, image, site); }, may_fail,
                 [&] {
                   const AllocatorLock lock(heap, site);
                   SnapshotStore* store = SnapshotEngineOf(heap).Store();
                   return store != nullptr ? store->DescribeFailure(site)
                                           : DescribeLackOfBookkeeping(heap, site);
                 });
}

void RestoreHeap(AllocatorBase& heap, SnapshotImage* image, Site site) {
  if (!CheckOpen(heap, "Restore", site)) return;
  if (image == nullptr) {
    HeapFault(ErrorKind::kInvalidArgument, "Restore", heap, site)
        .Say("the snapshot is empty. Save into it first; one that was moved from is empty too.")
        .Report();
    return;
  }
  if (&image->store != SnapshotEngineOf(heap).Store()) {
    const std::string_view other = image->store.HeapName();
    HeapFault(ErrorKind::kInvalidArgument, "Restore", heap, site)
        .Say("the snapshot is of another heap, \"%.*s\". ", static_cast<int>(other.size()), other.data())
        .Say("It holds addresses, so only the very heap that saved it can restore it.")
        .Report();
    return;
  }
  if (const AllocatorBase* borrower = FindBorrower(heap, site)) {
    HeapFault(ErrorKind::kInvalidCall, "Restore", heap, site)
        .Say("the allocator \"%s\" lives outside the heap, but its buffer would be overwritten. ",
             borrower->name)
        .Say("Destroy it first.")
        .Report();
    return;
  }
  InspectHeap(heap, false, site);
  while (AllocatorBase* inside = FindInside(heap, site).allocator) inside->Close(Ending::kRestored);
  const AllocatorLock lock(heap, site);
  ShowRelease(heap, Watcher::Blocks::kNewer, image->samples);
  SnapshotEngineOf(heap).Restore(*image);
  image->store.NoteRestored(*image);
}

void TrackWithHeap(AllocatorBase& heap, std::span<std::byte> memory, Site site) {
  if (!CheckOpen(heap, "Track", site)) return;
  const Extent extent = ExtentOf(memory.data(), memory.size());
  if (const char* objection = !memory.empty() ? ObjectionToTracking(heap, extent) : nullptr) {
    HeapFault(ErrorKind::kInvalidArgument, "Track", heap, site).Say("%s", objection).Report();
    return;
  }
  if constexpr (kDebug) site = tracking::Lasting(site);
  bool late = false;
  const auto track = [&] {
    const AllocatorLock lock(heap, site);
    SnapshotStore* store = SnapshotEngineOf(heap).MakeStore();
    late = store != nullptr && store->HasSaved();
    return late || memory.empty() || (store != nullptr && store->Track(extent, site));
  };
  Persist(track, false, [&] { return DescribeLackOfBookkeeping(heap, site); });
  if (!late) return;
  HeapFault(ErrorKind::kInvalidCall, "Track", heap, site)
      .Say("the heap has been saved already, and its snapshots would lack this memory. ")
      .Say("Call Track before the first Save.")
      .Report();
}

std::size_t BytesOfImage(const SnapshotImage* image) noexcept {
  return image != nullptr ? image->store.BytesOnlyIn(*image) : 0;
}

SnapshotImage* MoveImage(SnapshotImage*& from, const void* to) noexcept {
  if (from == nullptr) return nullptr;
  const AllocatorBase* owner = OwnerOf(to);
  bool rolled_back = owner != nullptr && IsSnapshotHeap(*owner);
  VisitBuffersAround(to, [&](AllocatorBase& each) { rolled_back = rolled_back || IsSnapshotHeap(each); });
  for (const SnapshotStore::Tracked& each : from->store.TrackedMemory())
    rolled_back = rolled_back || each.extent.Overlaps(ExtentOf(to, sizeof(void*)));
  if (!rolled_back) return std::exchange(from, nullptr);
  Fault(ErrorKind::kInvalidArgument, "", {})
      .Say("a HeapSnapshot was moved into a SnapshotHeap or into tracked memory, where a Restore would ")
      .Say("overwrite it. Keep snapshots outside both.")
      .Report();
  return nullptr;
}

void DropImage(SnapshotImage* image) noexcept {
  if (image != nullptr) image->store.Drop(image);
}

LeakReport CompareImages(const SnapshotImage* a, const SnapshotImage* b, Site site) {
  const bool empty = a == nullptr || b == nullptr;
  if (empty || &a->store != &b->store) {
    Fault(ErrorKind::kInvalidArgument, "", site)
        .Say("Differences")
        .SaySite()
        .Say(empty
                 ? " was given an empty snapshot. Save into it first."
                 : " was given snapshots of two heaps, whose addresses have nothing in common. Run the frame "
                   "twice in one heap, with a Restore in between.")
        .Report();
  } else if constexpr (kDebug) {
    return tracking::Compare(*a, *b);
  }
  LeakReport untracked;
  untracked.differences = true;
  return untracked;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
