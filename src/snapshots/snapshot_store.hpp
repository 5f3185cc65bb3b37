// The memory of one heap's snapshots.
#pragma once

#include "snapshot_image.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// It is listed as an allocator, "NAME snapshots", so that budgets and reports see it, but it serves no
/// request. It lives in bookkeeping memory until its heap and all its images have gone.
///
/// Each shared copy is a run of one page, whose descriptor counts its images in `remote`. A `Save` compares
/// each page with the image that was last saved or restored, and shares those that are the same.
class SnapshotStore final : public Engine {
 public:
  struct Tracked {
    Extent extent;
    Site site;
  };

  explicit SnapshotStore(std::string_view heap_name) noexcept;
  ~SnapshotStore() { base_.Close(Ending::kDestroyed); }

  // The caller of these five has the heap's `AllocatorLock`.
  /// False if there is no memory.
  [[nodiscard]] bool Track(Extent extent, Site site) noexcept { return tracked_.Add({extent, site}); }
  [[nodiscard]] bool HasSaved() const noexcept { return has_saved_; }
  /// Saves the heap into `image`, which is null or one of this store's, and returns the image. Null, with
  /// nothing changed, if there is no memory.
  [[nodiscard]] SnapshotImage* Save(AllocatorBase& heap, SnapshotImage* image) noexcept;
  /// The heap now equals `image`.
  void NoteRestored(SnapshotImage& image) noexcept;
  /// Why the last `Save` failed.
  [[nodiscard]] Fault DescribeFailure(Site site) noexcept {
    return base_.DescribeExhaustion(refusal_, wanted_, site);
  }

  // Any thread.
  /// Constant from the first `Save` on.
  [[nodiscard]] std::span<const Tracked> TrackedMemory() const noexcept { return tracked_.Items(); }
  [[nodiscard]] std::string_view HeapName() const noexcept;
  [[nodiscard]] std::size_t BytesOnlyIn(const SnapshotImage& image) noexcept;
  /// Ends an image, or with null, the heap's use of the store. The last of them deletes the store.
  void Drop(SnapshotImage* image) noexcept;

  Result<void> Alloc(std::size_t /*size*/, std::size_t /*align*/) noexcept override { return Refusal::kFull; }
  [[nodiscard]] bool Free(void* /*p*/) noexcept override { return false; }
  [[nodiscard]] std::size_t MaxSize() const noexcept override { return 0; }
  /// Its pages belong to the snapshots, whatever is asked of it as an allocator.
  void Clear() noexcept override {}
  [[nodiscard]] Usage Count() noexcept override { return {base_.account.committed.Get(), 0}; }
  [[nodiscard]] bool Validate() noexcept override;
  void Freeze() noexcept override { lock_.Lock(); }
  void Thaw() noexcept override { lock_.Unlock(); }

 private:
  struct Needs {
    std::size_t copies = 0;  ///< Large pieces that have changed.
    std::size_t bytes = 0;   ///< For the image's own run.
  };

  [[nodiscard]] bool ListExtents(AllocatorBase& heap) noexcept;
  [[nodiscard]] Needs Plan() noexcept;
  [[nodiscard]] bool Fill(SnapshotImage& image, Needs needs) noexcept;
  [[nodiscard]] Page* TakePages(std::size_t pages) noexcept;
  void ReleaseAll(List<Page>& runs) noexcept;
  void NoteUsed() noexcept;

  TrackedAllocator base_;
  GrowingArray<Tracked> tracked_;
  bool has_saved_ = false;
  std::size_t wanted_ = 0;
  Refusal refusal_;

  /// Guards the rest, the images and the counts of their pages. A `Save` holds it throughout, and locks the
  /// heap's ledger under it.
  Mutex lock_{LockRank::kCacheList};
  bool has_heap_ = true;
  List<SnapshotImage> images_;  ///< The one that was last saved or restored is at the back.
  ExtentList extents_;
  GrowingArray<Piece> plan_;  ///< The next image's pieces. A large one's `copy` is 0 if it has changed.
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
