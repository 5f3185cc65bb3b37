// The bucket core in one fixed range of addresses, so that its whole state is bytes that can be copied.
#pragma once

#include <optional>
#include "strata/heap/bucket_core.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

class ExtentList;
class SnapshotImage;
class SnapshotStore;

/// Its state is `state_`, the descriptors of its buckets, and the pages that are not wholly inside a free
/// block. A snapshot leaves the rest out, so what is there differs from one replay to the next. Therefore
/// memory is zeroed as it leaves the variable heap, and even bytes that nobody initialised replay exactly.
class SnapshotEngine final : public Engine {
 public:
  static constexpr Traits kTraits{.kind = "SnapshotHeap", .general = true, .fixed_size = true};

  /// It holds nothing until `TakeRange`.
  explicit SnapshotEngine(AllocatorBase& owner) noexcept;

  [[nodiscard]] STRATA_DETAIL_INLINE void* AllocFast(std::size_t size, std::size_t align) noexcept override {
    size = BucketRequest(size, align);
    return size <= kLargestBucket && fast_ ? state_.core.Pop(size, state_.core.Width()) : nullptr;
  }
  [[nodiscard]] STRATA_DETAIL_INLINE bool FreeFast(void* p) noexcept override {
    return fast_ && InRange(p) && bucket::Push(state_.core.BufferPage(p), p, state_.core.Width());
  }
  void DisableFastPaths() noexcept { fast_ = false; }

  Result<void> Alloc(std::size_t size, std::size_t align) noexcept override;
  [[nodiscard]] bool Free(void* p) noexcept override;
  [[nodiscard]] bool IsFreed(const void* p) noexcept override;
  [[nodiscard]] std::size_t SizeOf(const void* p) noexcept override;
  [[nodiscard]] bool Resize(void* p, std::size_t size) noexcept override;
  void VisitBlocks(BlockVisitor visit) noexcept override;
  [[nodiscard]] void* BlockAround(void* p) noexcept override;
  /// Keeps the range, so its snapshots stay good.
  void Clear() noexcept override;
  [[nodiscard]] Usage Count() noexcept override;
  [[nodiscard]] bool Validate() noexcept override;
  [[nodiscard]] bool ComesZeroed(std::size_t size) const noexcept override;
  [[nodiscard]] bool AllowsTrim(Tidy tidy) const noexcept override;
  void Trim(Tidy tidy) noexcept override;
  void Destroy() noexcept override;
  void Freeze() noexcept override;
  void Thaw() noexcept override;

  /// Takes the owner's buffer, or the pages of its budget. False, with the reason in the account, if there is
  /// no memory.
  [[nodiscard]] std::optional<Refusal> TakeRange() noexcept;
  [[nodiscard]] std::span<std::byte> Range() const noexcept { return range_; }
  [[nodiscard]] STRATA_DETAIL_INLINE bool InRange(const void* p) const noexcept {
    return Address(p) - Address(range_.data()) < range_.size();
  }
  /// False once an enclosing lifetime has ended it.
  [[nodiscard]] bool IsOpen() const noexcept { return open_; }

  // The caller of these has the `AllocatorLock`.
  /// Null before the first `MakeStore`.
  [[nodiscard]] SnapshotStore* Store() const noexcept { return store_; }
  /// Null if there is no memory.
  [[nodiscard]] SnapshotStore* MakeStore() noexcept;
  /// Adds its state to an empty list.
  void ListState(ExtentList& list) noexcept;
  /// In the fast variant it reads nothing in the range, so it also undoes damage.
  void Restore(const SnapshotImage& image) noexcept;

 private:
  /// The table of descriptors grows with the budget, so it is saved by strips, and only those with a bucket.
  static constexpr std::size_t kStrips = 1024;

  struct State {
    BucketCore core;
    std::uint64_t strips[kStrips / 64] = {};  ///< A bit for each that may describe a bucket.
  };

  [[nodiscard]] std::size_t StripLength() const noexcept;
  void VisitStrips(FunctionRef<bool(std::span<Page>)> keep) noexcept;
  void Zero(std::uintptr_t from, std::uintptr_t to) noexcept;

  AllocatorBase& owner_;
  bool fast_ = true;
  bool open_ = true;
  Mutex lock_{LockRank::kCacheList};  ///< Keeps another thread's `Count` out while `state_` is overwritten.
  std::span<std::byte> range_;
  /// From here on, the range holds zeros but for its last two words. It only ever rises.
  std::uintptr_t untouched_ = UINTPTR_MAX;
  SnapshotStore* store_ = nullptr;
  State state_;
};

[[nodiscard]] inline bool IsSnapshotHeap(const AllocatorBase& allocator) noexcept {
  return std::string_view(allocator.traits.kind) == SnapshotEngine::kTraits.kind;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
