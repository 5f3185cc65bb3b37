// A heap that can be saved and put back, for rollback, rewind and replays.
#pragma once

#include "strata/allocators/detail/assembled.hpp"
#include "strata/core/leak_report.hpp"
#include "strata/snapshots/snapshot_engine.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {

// What the C++ and the C API share. `heap` has a `SnapshotEngine`, and a null image is an empty snapshot.
// With `may_fail`, a lack of memory does not go to the error handler.
[[nodiscard]] bool StartSnapshotHeap(AllocatorBase& heap, bool may_fail);
[[nodiscard]] bool SaveHeap(AllocatorBase& heap, SnapshotImage*& image, bool may_fail, Site site);
void RestoreHeap(AllocatorBase& heap, SnapshotImage* image, Site site);
void TrackWithHeap(AllocatorBase& heap, std::span<std::byte> memory, Site site);
[[nodiscard]] std::size_t BytesOfImage(const SnapshotImage* image) noexcept;
/// Takes `from` for the snapshot at `to`. After an error it is null, and `from` stays.
[[nodiscard]] SnapshotImage* MoveImage(SnapshotImage*& from, const void* to) noexcept;
void DropImage(SnapshotImage* image) noexcept;
[[nodiscard]] LeakReport CompareImages(const SnapshotImage* a, const SnapshotImage* b, Site site);

}  // namespace detail

class HeapSnapshot;

/// The blocks whose bytes differ between two snapshots of one heap, or that only one of them has, by site.
/// Tracked memory counts as a block from the site of its `Track`. The fast variant's report is not `tracked`.
/// An empty snapshot is an error, as are two heaps'. O(memory in use). Any thread.
[[nodiscard]] LeakReport Differences(const HeapSnapshot& a, const HeapSnapshot& b, Site site = Here());

/// A saved state of a `SnapshotHeap`, empty at first and after a move. It may outlive its heap, and be
/// destroyed on any thread. It means nothing to another process. Moving one into memory that is rolled back
/// is an error.
class HeapSnapshot {
 public:
  constexpr HeapSnapshot() noexcept = default;
  HeapSnapshot(HeapSnapshot&& other) noexcept : image_(detail::MoveImage(other.image_, this)) {}
  HeapSnapshot& operator=(HeapSnapshot&& other) noexcept {
    detail::DropImage(std::exchange(image_, detail::MoveImage(other.image_, this)));
    return *this;
  }
  ~HeapSnapshot() { detail::DropImage(image_); }

  /// The memory that it shares with no other snapshot, which destroying it gives back. O(its pages).
  [[nodiscard]] std::size_t Bytes() const noexcept { return detail::BytesOfImage(image_); }

 private:
  friend class SnapshotHeap;
  friend LeakReport Differences(const HeapSnapshot& a, const HeapSnapshot& b, Site site);

  detail::SnapshotImage* image_ = nullptr;
};

inline LeakReport Differences(const HeapSnapshot& a, const HeapSnapshot& b, Site site) {
  return detail::CompareImages(a.image_, b.image_, site);
}

/// A general allocator for one thread at a time, whose whole state can be saved and put back. Only its own
/// requests change where blocks go, so `Trim` does nothing. It places blocks as a `BucketAllocator` in a
/// buffer does, and also zeroes the large ones.
class SnapshotHeap : public detail::Assembled<detail::SnapshotEngine, detail::GeneralApi> {
 public:
  /// Takes all of `.budget` at once, or uses `.buffer`. Having neither is an error. After an error that the
  /// handler lets pass, it holds nothing.
  explicit SnapshotHeap(const Options& options) : Assembled(options, Role{}) {
    static_cast<void>(detail::StartSnapshotHeap(base_, false));
  }

  /// Replaces what `snapshot` holds. O(memory in use). A lack of memory goes to the error handler, with
  /// `snapshot` as it was. An allocator that lives in the heap, or has its buffer there, is an error.
  void Save(HeapSnapshot& snapshot, Site site = Here()) {
    static_cast<void>(detail::SaveHeap(base_, snapshot.image_, false, site));
  }

  /// As `Save`, but false where there is no memory.
  [[nodiscard]] bool TrySave(HeapSnapshot& snapshot, Site site = Here()) {
    return detail::SaveHeap(base_, snapshot.image_, true, site);
  }

  /// Gives every block its old address and bytes; the same calls then give the same results again. It needs
  /// no memory, and runs no constructor or destructor but the scoped ones of allocators that were made in the
  /// heap since, which it ends. O(the snapshot's memory in use). An empty snapshot or another heap's is an
  /// error, as is an outside allocator with its buffer in the heap.
  void Restore(const HeapSnapshot& snapshot, Site site = Here()) {
    detail::RestoreHeap(base_, snapshot.image_, site);
  }

  /// Saves and restores `memory` with the heap; it must last until the last `Restore` or `Save`. An error
  /// after the first `Save`, and for memory that holds an allocator or is part of this heap.
  void Track(std::span<std::byte> memory, Site site = Here()) { detail::TrackWithHeap(base_, memory, site); }

  /// Enough bytes, at any address, for `count` blocks of `size`.
  [[nodiscard]] static constexpr std::size_t BufferSize(std::size_t size, std::size_t count,
                                                        std::size_t align = detail::kDefaultAlign) noexcept {
    return detail::BucketCore::BufferFor(detail::GrossSize(size, align), count, align);
  }
};

}  // namespace STRATA_DETAIL_NAMESPACE
