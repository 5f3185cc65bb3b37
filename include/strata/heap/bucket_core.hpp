// Buckets for small blocks over a variable heap for the rest: the core of `BucketAllocator`, and of each
// thread's cache of a `Heap`.
#pragma once

#include "strata/heap/bucket.hpp"
#include "strata/heap/chunked_heap.hpp"
#include "strata/heap/recent_blocks.hpp"
#include "strata/heap/segregated_index.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// One thread at a time, but for what `HeapCache` allows. A bucket's threshold says where it is:
///
///   current, the one that its class allocates from:  0
///   roomy, in its class's `roomy_`:                  1, so it goes back when it is empty
///   tight, in its class's `tight_`:                  about three quarters of its blocks
///   full, in no list:                                all its blocks
///
/// If a tight bucket were used at once, a small heap in a steady state would change buckets on nearly every
/// call. So it is used only when no new one can be had, or when there are many.
class BucketCore : Immovable {
 public:
  BucketCore(AllocatorBase& owner, ThreadCache* cache) noexcept;

  /// Starts over in `buffer`, as if that were the owner's. It holds no pages.
  void UseBuffer(std::span<std::byte> buffer) noexcept;

  // The members down to `FreeVariable` change neither the lists of buckets nor the variable heap.

  /// A block from the current bucket of the size's class, or null. `size` is at most `kLargestBucket`.
  [[nodiscard]] STRATA_DETAIL_INLINE void* Pop(std::size_t size, std::size_t width) noexcept {
    return bucket::Pop(Current(size), width);
  }
  /// The size at which its buckets are aligned, which is that of a page outside a buffer.
  [[nodiscard]] std::size_t Width() const noexcept { return width_; }

  /// A block of the default alignment that was freed lately, or null. `size` is at most `kMaxSize`.
  [[nodiscard]] STRATA_DETAIL_INLINE void* PopRecent(std::size_t size) noexcept {
    size = AlignUp(size + Block::kHeader, Block::kGrain);
    return RecentBlocks::Covers(size) ? recent_.Take(size) : nullptr;
  }

  /// Any thread. Whether a block of a chunk may be freed without a closer look.
  [[nodiscard]] STRATA_DETAIL_INLINE bool LooksLiveInChunk(const Page* page, const void* p) const noexcept {
    const Block* block = variable_.LiveBlockInChunk(page, p);
    if (block == nullptr || link::LooksFree(p)) return false;
    // A thread that takes the block out of an inbox flags it as free before it writes over the mark.
    std::atomic_signal_fence(std::memory_order_acquire);
    return !block->Has(Block::kFree);
  }

  /// Keeps a block of a chunk as a recent one, if it looks live and displaces none.
  [[nodiscard]] STRATA_DETAIL_INLINE bool PushRecent(const Page* page, void* p) noexcept {
    if (!LooksLiveInChunk(page, p)) return false;
    Block* block = Block::At(Address(p));
    const std::size_t size = block->Size();
    return recent_.HasPlaceFor(size) && recent_.Keep(block, size) == nullptr;
  }

  /// From the current bucket or the recent blocks, or null.
  [[nodiscard]] STRATA_DETAIL_INLINE void* AllocAtHand(std::size_t size, std::size_t align) noexcept {
    const std::size_t rounded = BucketRequest(size, align);
    if (rounded <= largest_bucket_) return TakeFrom(Current(rounded));
    return align <= kDefaultAlign ? PopRecent(size) : nullptr;
  }

  /// Keeps a block that is not in a bucket as a recent one, and gives the block that this displaces, if any,
  /// to `coalesce`. False if it has just been freed already.
  template <std::invocable<Block*> F>
  [[nodiscard]] STRATA_DETAIL_INLINE bool FreeVariable(Block* block, F coalesce) noexcept {
    if (const std::size_t size = block->Size(); RecentBlocks::Covers(size)) {
      Block* displaced = recent_.Keep(block, size);
      if (displaced == nullptr || displaced == block) return displaced == nullptr;
      if (!link::Unmark(displaced)) return true;
      Prefetch(Address(block) + size - Block::kHeader);  // For when it is displaced in its turn.
      block = displaced;
    }
    coalesce(block);
    return true;
  }

  /// From other memory that it holds, for when `AllocAtHand` has failed.
  [[nodiscard]] void* AllocHeld(std::size_t size, std::size_t align) noexcept;
  /// From new pages, for when `AllocHeld` has failed.
  Result<void> AllocFresh(std::size_t size, std::size_t align) noexcept;
  /// False if `AllocFrom` would surely get nothing from this core.
  [[nodiscard]] bool MayServe(std::size_t size, std::size_t align) const noexcept {
    const std::size_t rounded = BucketRequest(size, align);
    return rounded > largest_bucket_ || roomy_[ClassOf(rounded)].Front() != nullptr ||
           tight_[ClassOf(rounded)].Front() != nullptr;
  }
  /// As `AllocHeld` on a core that is resting. A bucket moves to this core; other blocks stay `other`'s.
  [[nodiscard]] void* AllocFrom(BucketCore& other, std::size_t size, std::size_t align) noexcept;

  /// `page` describes `p`: the result of `FindPage`, or in a buffer, of `BufferPage`. These two are false if
  /// the block is plainly not live; the second also if it only looks free.
  [[nodiscard]] bool Free(Page* page, void* p) noexcept;
  [[nodiscard]] bool FreeInBucket(Page* page, void* p) noexcept;
  /// Whether `p` is a block that has been freed and not handed out again. O(blocks of a bucket).
  [[nodiscard]] STRATA_DETAIL_COLD bool IsFreed(const Page* page, const void* p) const noexcept;
  void Coalesce(Block* block) noexcept;
  // For a thread that is not the owner.
  void FreeRemotely(Page* page, void* p) noexcept;
  /// The owner may be asleep, so a large hole gives up its pages at once.
  void CoalesceRemotely(Block* block) noexcept;

  /// Any thread. 0 if `p` is plainly no live block.
  [[nodiscard]] std::size_t SizeOf(const Page* page, const void* p) const noexcept;
  /// For a block that is not in a bucket.
  [[nodiscard]] bool Resize(void* p, std::size_t size) noexcept;

  /// In a buffer, the descriptor for any address of it.
  [[nodiscard]] STRATA_DETAIL_INLINE Page* BufferPage(const void* p) const noexcept {
    return table_ + ((Address(p) - table_base_) >> table_shift_);
  }

  /// In a buffer: every descriptor, the bytes of a bucket, and the heap that holds buckets and larger blocks.
  [[nodiscard]] std::span<Page> Table() const noexcept { return {table_, table_size_}; }
  [[nodiscard]] std::size_t BucketBytes() const noexcept { return bucket_bytes_; }
  [[nodiscard]] ChunkedHeap<SegregatedIndex>& Variable() noexcept { return variable_; }

  /// Visits the part of each current bucket that has not been made into blocks yet.
  void VisitUncarved(BlockVisitor visit) const noexcept;

  /// Whether a block that looks live, with these usable bytes, has been freed and is kept as a recent one.
  [[nodiscard]] bool IsRecent(const void* p, std::size_t usable) const noexcept {
    return recent_.Holds(Block::At(Address(p)), usable + Block::kHeader);
  }
  /// Really frees the recent blocks. False if there were none.
  bool FlushRecent() noexcept;
  /// In a buffer, as the engine's `VisitBlocks`, after `FlushRecent`, and its `BlockAround`.
  void VisitBuffer(BlockVisitor visit) noexcept;
  [[nodiscard]] void* FindInBuffer(void* p) noexcept;

  /// Releases empty buckets and the whole pages inside free blocks. Leaves no bucket current.
  void Trim() noexcept;
  /// The same within an allowance, largest holes first, and without those of less than two pages. True once
  /// there is nothing left to do.
  bool TrimSome(Allowance& allowance) noexcept;
  bool TrimHoles(Allowance& allowance) noexcept { return variable_.TrimSome(allowance); }
  /// Whether it holds no page, and has never passed a bucket on to another core.
  [[nodiscard]] bool IsUnused() const noexcept { return buckets_ == 0 && !variable_.HasChunks(); }
  /// Forgets every block. The caller releases the pages.
  void Restart() noexcept;
  /// Any thread. Leaves out buckets that are pages of their own, which `CountPages` sees.
  [[nodiscard]] Usage Count() noexcept;
  [[nodiscard]] STRATA_DETAIL_COLD bool Validate() noexcept;

  /// The size of a buffer, at any address, that holds `count` such requests.
  [[nodiscard]] static constexpr std::size_t BufferFor(std::size_t size, std::size_t count,
                                                       std::size_t align) noexcept {
    // A class rounds up by an eighth at most, and a page's tail and its descriptor cost less than another.
    const std::size_t plain = BlockHeap<SegregatedIndex>::BufferFor(size, count, align);
    const std::size_t bytes = Sum(plain, plain / (BucketRequest(size, align) <= kLargestBucket ? 4 : 32));
    return Sum(bytes, bytes < tune::kLeastBufferWithBuckets / 2 ? 4 * sizeof(Page) : 3 * kPageSize);
  }

 private:
  [[nodiscard]] STRATA_DETAIL_INLINE Page* Current(std::size_t size) const noexcept {
    return current_[(size + 15) / 16];
  }
  void SetCurrent(std::size_t size_class, Page* page) noexcept;
  [[nodiscard]] void* TakeFrom(Page* current) noexcept;
  [[nodiscard]] void* Activate(Page* page, std::size_t size_class) noexcept;
  [[nodiscard]] void* Carve(Page* page) noexcept;
  void PrefetchPiece(std::uintptr_t memory, std::size_t offset) const noexcept;
  [[nodiscard]] Page* PopTight(std::size_t size_class) noexcept;
  void Relist(Page* page) noexcept;
  void Relist(Page* page, std::int32_t live, bool shared) noexcept;
  void SetThreshold(Page* page, std::int32_t threshold, bool shared) const noexcept;
  [[nodiscard]] bool IsShared() const noexcept;
  [[nodiscard]] bool HasRoom(const Page& page, std::int32_t live) const noexcept;
  [[nodiscard]] bool HoldsLists() const noexcept;
  void Deactivate(std::size_t size_class) noexcept;
  Result<Page> TakeBucket() noexcept;
  void ReleaseBucket(Page* page) noexcept;
  void StartBucket(Page* page, std::size_t size) noexcept;
  [[nodiscard]] bool ConfirmEmpty(Page* page) noexcept;
  void AbandonList(Page* page) noexcept;
  [[nodiscard]] bool VisitList(const Page& page, std::uintptr_t head,
                               FunctionRef<void(std::uintptr_t)> visit) const noexcept;
  [[nodiscard]] std::uintptr_t BucketMemory(const Page* page) const noexcept;
  [[nodiscard]] bool BucketIsSound(const Page& page) const noexcept;

  /// By size in steps of 16, which spares the fast path the lookup of a class. Never null: a class without a
  /// current bucket has a page with no free block.
  Page* current_[kLargestBucket / 16 + 1];
  List<Page> roomy_[kSizeClasses];
  List<Page> tight_[kSizeClasses];
  std::uint32_t tight_count_[kSizeClasses];
  AllocatorBase& owner_;
  ThreadCache* cache_;
  std::size_t buckets_ = 0;  ///< Pages that it holds as buckets, or has passed on.
  std::size_t largest_bucket_ = kLargestBucket;
  std::size_t bucket_bytes_ = kPageSize;
  std::size_t width_ = kPageSize;

  // In a buffer, buckets are aligned blocks of the variable heap, and their table is the buffer's start.
  std::span<std::byte> buffer_;
  Page* table_ = nullptr;
  std::size_t table_size_ = 0;
  std::uintptr_t table_base_ = 0;
  unsigned table_shift_ = 0;
  Relaxed<std::size_t> bucket_blocks_bytes_;  ///< Such a block may have swallowed a sliver beyond its page.

  RecentBlocks recent_;
  ChunkedHeap<SegregatedIndex> variable_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
