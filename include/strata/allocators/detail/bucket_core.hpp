// Buckets for small blocks over a variable heap for the rest: the core of `BucketAllocator`, and of each
// thread's cache of a `Heap`.
#pragma once

#include <cstddef>
#include <cstdint>

#include "strata/allocators/detail/chunked_heap.hpp"
#include "strata/allocators/detail/recent_blocks.hpp"
#include "strata/allocators/detail/segregated_index.hpp"
#include "strata/allocators/detail/size_classes.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

/// One thread at a time. A bucket is a page of equal blocks with a free list of its own. It holds
/// `countdown + uncounted` live blocks, and `countdown` is how many frees may pass before the page has to
/// change lists, so that one test in `Push` covers "was full" and "is now empty":
///
///   current, the one that its class allocates from:  uncounted is -1, so it never runs down
///   roomy, in its class's `roomy_`:                  uncounted is 0, so it runs down when empty
///   tight, in its class's `tight_`:                  uncounted is positive; it runs down when roomy
///   full, in no list:                                uncounted is positive; it runs down at the first free
///
/// A tight page is used only when no new one can be had. If it were used at once, a heap in a steady state
/// would change pages on nearly every call.
class BucketCore : Immovable {
 public:
  BucketCore(AllocatorBase& owner, ThreadCache* cache) noexcept;

  /// A block from the current bucket of the size's class, or null. `size` is at most `kLargestBucket`.
  [[nodiscard]] STRATA_DETAIL_INLINE void* Pop(std::size_t size) noexcept {
    return PopFrom(current_[ClassOf(size)]);
  }

  /// Frees a block unless its page is no bucket or has to change lists.
  [[nodiscard]] STRATA_DETAIL_INLINE static bool Push(Page* page, void* p) noexcept {
    const std::int32_t countdown = page->countdown.Get() - 1;
    if (countdown <= 0) [[unlikely]] {
      return false;
    }
    page->countdown.Set(countdown);
    static_cast<FreeNode*>(p)->next = page->free;
    page->free = static_cast<FreeNode*>(p);
    return true;
  }

  /// A block of the default alignment that was freed lately, or null. `size` is at most `kMaxSize`.
  [[nodiscard]] STRATA_DETAIL_INLINE void* PopRecent(std::size_t size) noexcept {
    size = AlignUp(size + Block::kHeader, Block::kGrain);
    return RecentBlocks::Covers(size) ? recent_.Take(size) : nullptr;
  }

  /// From memory that it already holds, or null.
  [[nodiscard]] void* AllocHeld(std::size_t size, std::size_t align) noexcept;
  /// From new pages, for when `AllocHeld` has failed.
  [[nodiscard]] void* AllocFresh(std::size_t size, std::size_t align) noexcept;
  /// As `AllocHeld` on a core that has no thread. A bucket moves to this core; other blocks stay `other`'s.
  [[nodiscard]] void* AllocFrom(BucketCore& other, std::size_t size, std::size_t align) noexcept;

  /// `page` describes `p`: the result of `FindPage`, or in a buffer, of `BufferPage`.
  [[nodiscard]] bool Free(Page* page, void* p) noexcept;
  /// For a block that is not in a bucket. False if it has just been freed already.
  [[nodiscard]] STRATA_DETAIL_INLINE bool FreeVariable(Block* block) noexcept {
    if (const std::size_t size = block->Size(); RecentBlocks::Covers(size)) {
      Block* displaced = recent_.Keep(block, size);
      if (displaced == nullptr || displaced == block) return displaced == nullptr;
      block = displaced;
    }
    Coalesce(block);
    return true;
  }
  /// Any thread. 0 if `p` is plainly no live block.
  [[nodiscard]] std::size_t SizeOf(const Page* page, const void* p) const noexcept;
  /// For a block that is not in a bucket.
  [[nodiscard]] bool Resize(void* p, std::size_t size) noexcept;

  /// In a buffer, the descriptor for any address of it.
  [[nodiscard]] STRATA_DETAIL_INLINE Page* BufferPage(const void* p) const noexcept {
    return table_ + ((Address(p) - table_base_) >> table_shift_);
  }

  /// Releases empty buckets and the whole pages inside free blocks. Leaves no bucket current.
  void Trim() noexcept;
  /// Forgets every block. The caller releases the pages.
  void Restart() noexcept;
  /// Any thread. Leaves out buckets that are pages of their own, which `CountPages` sees.
  [[nodiscard]] Usage Count() noexcept;
  [[nodiscard]] bool Validate() noexcept;

  /// The size of a buffer, at any address, that holds `count` such requests.
  [[nodiscard]] static constexpr std::size_t BufferFor(std::size_t size, std::size_t count,
                                                       std::size_t align) noexcept {
    // A class rounds up by an eighth at most, and a page's tail and its descriptor cost less than another.
    const std::size_t plain = BlockHeap<SegregatedIndex>::BufferFor(size, count, align);
    const std::size_t bytes = Sum(plain, plain / (BucketRequest(size, align) <= kLargestBucket ? 4 : 32));
    return Sum(bytes, bytes < kLeastBufferWithBuckets / 2 ? 4 * sizeof(Page) : 3 * kPageSize);
  }

 private:
  /// Below this, a page for each size class would waste more than headers do.
  static constexpr std::size_t kLeastBufferWithBuckets = 256 * kKiB;

  [[nodiscard]] STRATA_DETAIL_INLINE static void* PopFrom(Page* page) noexcept {
    FreeNode* node = page->free;
    if (node != nullptr) [[likely]] {
      page->free = node->next;
      page->countdown.Add(1);
    }
    return node;
  }

  [[nodiscard]] void* Refill(std::size_t size_class) noexcept;
  [[nodiscard]] void* Start(Page* page, std::size_t size_class) noexcept;
  void Coalesce(Block* block) noexcept;
  bool FlushRecent() noexcept;
  [[nodiscard]] void* Carve(Page* page) noexcept;
  void Relist(Page* page, void* freed) noexcept;
  void Deactivate(std::size_t size_class) noexcept;
  [[nodiscard]] Page* TakeBucket() noexcept;
  void ReleaseBucket(Page* page) noexcept;
  [[nodiscard]] std::uintptr_t BucketMemory(const Page* page) const noexcept;
  [[nodiscard]] bool BucketIsSound(const Page& page) const noexcept;

  Page* current_[kSizeClasses];  ///< Never null: a class without one has a page with no free block.
  List<Page> roomy_[kSizeClasses];
  List<Page> tight_[kSizeClasses];
  AllocatorBase& owner_;
  ThreadCache* cache_;
  std::size_t largest_bucket_ = kLargestBucket;
  std::size_t bucket_bytes_ = kPageSize;

  // In a buffer, buckets are aligned blocks of the variable heap, and their table is the buffer's start.
  Page* table_ = nullptr;
  std::size_t table_size_ = 0;
  std::uintptr_t table_base_ = 0;
  unsigned table_shift_ = 0;
  Relaxed<std::size_t> bucket_blocks_bytes_;  ///< Such a block may have swallowed a sliver beyond its page.

  RecentBlocks recent_;
  ChunkedHeap<SegregatedIndex> variable_;
};

}  // namespace detail
STRATA_DETAIL_END
