// The C API for saving and restoring. A `strata_heap_snapshot` holds the pointer that a `HeapSnapshot` does.
#include "c_api.hpp"
#include "strata/allocators/snapshot_heap.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

SnapshotImage*& ImageIn(strata_heap_snapshot* snapshot) noexcept {
  return *reinterpret_cast<SnapshotImage**>(snapshot->opaque);
}

// Null is an empty snapshot.
SnapshotImage* ImageOf(const strata_heap_snapshot* snapshot) noexcept {
  return snapshot != nullptr ? static_cast<SnapshotImage*>(snapshot->opaque[0]) : nullptr;
}

// False after an error.
bool CheckSnapshotHeap(strata_allocator* heap, const char* function, Site site) {
  if (!IsGiven(heap, "heap", function, site)) return false;
  const AllocatorBase& base = BaseOf(heap);
  if (IsSnapshotHeap(base)) return true;
  Fault(ErrorKind::kInvalidArgument, base.name, site)
      .Say("%s", function)
      .SaySite()
      .Say(" was given \"%s\", a %s, which cannot be saved. ", base.name, base.traits.kind)
      .Say("Pass a heap from strata_create_snapshot_heap.")
      .Report();
  return false;
}

bool SaveForC(strata_allocator* heap, strata_heap_snapshot* snapshot, bool may_fail, const char* function,
              Site site) {
  return CheckSnapshotHeap(heap, function, site) && IsGiven(snapshot, "snapshot", function, site) &&
         SaveHeap(BaseOf(heap), ImageIn(snapshot), may_fail, site);
}

}  // namespace

extern "C" {

void strata_save(strata_allocator* heap, strata_heap_snapshot* snapshot, const char* file, int line) {
  SaveForC(heap, snapshot, false, __func__, {file, line});
}

int strata_try_save(strata_allocator* heap, strata_heap_snapshot* snapshot, const char* file, int line) {
  return SaveForC(heap, snapshot, true, __func__, {file, line}) ? 1 : 0;
}

void strata_restore(strata_allocator* heap, const strata_heap_snapshot* snapshot, const char* file,
                    int line) {
  if (CheckSnapshotHeap(heap, __func__, {file, line}) &&
      IsGiven(snapshot, "snapshot", __func__, {file, line}))
    RestoreHeap(BaseOf(heap), ImageOf(snapshot), {file, line});
}

void strata_track(strata_allocator* heap, void* memory, size_t size, const char* file, int line) {
  if (CheckSnapshotHeap(heap, __func__, {file, line}))
    TrackWithHeap(BaseOf(heap), {static_cast<std::byte*>(memory), size}, {file, line});
}

size_t strata_heap_snapshot_bytes(const strata_heap_snapshot* snapshot) {
  return BytesOfImage(ImageOf(snapshot));
}

void strata_destroy_heap_snapshot(strata_heap_snapshot* snapshot) {
  DropImage(ImageOf(snapshot));
  if (snapshot != nullptr) *snapshot = {};
}

strata_leaks strata_differences(const strata_heap_snapshot* a, const strata_heap_snapshot* b,
                                void (*visit)(const strata_leak_site* site, void* user), void* user) {
  return VisitSites(CompareImages(ImageOf(a), ImageOf(b), {}), visit, user);
}

}  // extern "C"
}  // namespace STRATA_DETAIL_NAMESPACE::detail
