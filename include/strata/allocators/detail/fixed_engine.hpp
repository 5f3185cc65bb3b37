// Equal blocks on a free list: the engine of `FixedHeap` and `Pool`.
#pragma once

#include "strata/core/allocator_api.hpp"
#include "strata/pages/page.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Blocks are carved one by one as they are first needed, so making one touches none.
class FixedEngine final : public Engine {
 public:
  static constexpr Traits kTraits{.kind = "FixedHeap"};

  struct Shape {
    std::size_t size;
    std::size_t align;
    std::size_t count;

    [[nodiscard]] constexpr std::size_t Stride() const noexcept {
      return RoundUp(Max(GrossSize(size, align), sizeof(FreeNode)),
                     Max(GrossAlign(align), alignof(FreeNode)));
    }
    [[nodiscard]] constexpr std::size_t BufferSize() const noexcept {
      return Sum(Product(Stride(), count), Max(GrossAlign(align), alignof(FreeNode)) - 1);
    }
  };

  FixedEngine(AllocatorBase& owner, Shape shape) noexcept;

  [[nodiscard]] STRATA_DETAIL_INLINE void* AllocFast(std::size_t size, std::size_t align) noexcept override {
    return size <= shape_.size && align <= shape_.align && IsPowerOfTwo(align) ? PopFast() : nullptr;
  }
  /// For a request that is known to fit.
  [[nodiscard]] STRATA_DETAIL_INLINE void* PopFast() noexcept { return Pop(free_[0]); }

  /// It checks only that `p` lies in its memory, and is not the block that was freed last.
  [[nodiscard]] STRATA_DETAIL_INLINE bool FreeFast(void* p) noexcept override {
    if (Address(p) - low_ >= span_) [[unlikely]] {
      Page* page = nullptr;
      if (!scattered_ || !FindNearPage(p, page) || page->owner.Get() != &owner_) return false;
    }
    if (p == free_[0]) [[unlikely]] {
      return false;
    }
    Push(free_[0], p);
    return true;
  }

  void FillShortcut(Shortcut& shortcut) noexcept override { shortcut.pool = this; }
  void DisableFastPaths() noexcept { list_ = 1; }

  Result<void> Alloc(std::size_t size, std::size_t align) noexcept override;
  [[nodiscard]] bool Free(void* p) noexcept override;
  [[nodiscard]] STRATA_DETAIL_COLD bool IsFreed(const void* p) noexcept override;
  [[nodiscard]] void* BlockAround(void* p) noexcept override;
  void Clear() noexcept override;
  [[nodiscard]] Usage Count() noexcept override;
  [[nodiscard]] STRATA_DETAIL_COLD bool Validate() noexcept override;
  void Trim(Tidy tidy) noexcept override;
  [[nodiscard]] std::size_t MaxSize() const noexcept override;
  [[nodiscard]] std::size_t MaxAlign() const noexcept override;

 private:
  [[nodiscard]] STRATA_DETAIL_INLINE void* Pop(FreeNode*& list) noexcept {
    FreeNode* node = list;
    if (node != nullptr) [[likely]] {
      list = node->next;
      folded::Increment(taken_);
    }
    return node;
  }
  STRATA_DETAIL_INLINE void Push(FreeNode*& list, void* p) noexcept {
    static_cast<FreeNode*>(p)->next = list;
    list = static_cast<FreeNode*>(p);
    folded::Increment(freed_);
  }

  [[nodiscard]] std::size_t Live() const noexcept { return taken_.Get() - freed_.Get(); }
  Result<Page> Grow() noexcept;
  void Restart() noexcept;
  [[nodiscard]] std::uintptr_t FirstBlockBefore(const void* p) const noexcept;
  [[nodiscard]] bool IsBlock(const void* p) const noexcept;

  /// Under `Locked` the free list is the second, and `span_` and `scattered_` stay 0, so the inline paths
  /// always miss.
  FreeNode* free_[2] = {};
  // Live blocks are the difference of two counts. With a single count, each call waits for the last's store.
  Relaxed<std::size_t> taken_;
  Relaxed<std::size_t> freed_;
  std::uintptr_t low_ = 0;
  std::size_t span_ = 0;    ///< Covers every block while they lie in one piece, and is 0 afterwards.
  bool scattered_ = false;  ///< Other allocators' pages may lie between its own.
  Shape shape_;
  std::size_t list_ = 0;
  std::size_t stride_;
  std::size_t carved_ = 0;
  std::uintptr_t next_ = 0;  ///< What is not carved yet, of the buffer or of the newest chunk.
  std::uintptr_t end_ = 0;
  Page* newest_ = nullptr;
  AllocatorBase& owner_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
