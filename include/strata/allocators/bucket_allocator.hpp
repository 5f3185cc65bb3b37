#pragma once

#include "strata/allocators/detail/assembled.hpp"
#include "strata/heap/bucket_core.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {

class BucketEngine final : public Engine {
 public:
  static constexpr Traits kTraits{.kind = "BucketAllocator", .general = true};

  explicit BucketEngine(AllocatorBase& owner) noexcept;

  [[nodiscard]] STRATA_DETAIL_INLINE void* AllocFast(std::size_t size, std::size_t align) noexcept override {
    size = BucketRequest(size, align);
    return size <= kLargestBucket && fast_ ? core_.Pop(size, core_.Width()) : nullptr;
  }
  [[nodiscard]] STRATA_DETAIL_INLINE bool FreeFast(void* p) noexcept override {
    if (!fast_) return false;
    if (owner_.InBuffer(p)) return bucket::Push(core_.BufferPage(p), p, core_.Width());
    Page* page = nullptr;
    return FindNearPage(p, page) && page->owner.Get() == &owner_ && bucket::Push(page, p);
  }
  void DisableFastPaths() noexcept { fast_ = false; }

  Result<void> Alloc(std::size_t size, std::size_t align) noexcept override;
  [[nodiscard]] bool Free(void* p) noexcept override;
  [[nodiscard]] STRATA_DETAIL_COLD bool IsFreed(const void* p) noexcept override;
  [[nodiscard]] std::size_t SizeOf(const void* p) noexcept override;
  [[nodiscard]] bool Resize(void* p, std::size_t size) noexcept override;
  [[nodiscard]] void* Relocate(void* p, std::size_t size) noexcept override;
  STRATA_DETAIL_COLD void VisitBlocks(BlockVisitor visit) noexcept override;
  [[nodiscard]] void* BlockAround(void* p) noexcept override;
  void Clear() noexcept override;
  [[nodiscard]] Usage Count() noexcept override;
  [[nodiscard]] STRATA_DETAIL_COLD bool Validate() noexcept override;
  void Trim(Tidy tidy) noexcept override;

 private:
  [[nodiscard]] Page* PageOf(const void* p) const noexcept;

  AllocatorBase& owner_;
  bool fast_ = true;
  BucketCore core_;
};

}  // namespace detail

/// A complete malloc for one thread at a time: buckets for small blocks, a variable heap for the rest. Empty
/// buckets go back, so there is no fixed split. O(1). A buffer under 256 KiB has no buckets.
class BucketAllocator : public detail::Assembled<detail::BucketEngine, detail::GeneralApi> {
 public:
  explicit BucketAllocator(const Options& options = {}) : Assembled(options, Role{}) {}

  /// Enough bytes, at any address, for `count` blocks of `size`.
  [[nodiscard]] static constexpr std::size_t BufferSize(std::size_t size, std::size_t count,
                                                        std::size_t align = detail::kDefaultAlign) noexcept {
    return detail::BucketCore::BufferFor(detail::GrossSize(size, align), count, align);
  }
};

}  // namespace STRATA_DETAIL_NAMESPACE
