// Variable-size blocks in a buffer, or in chunks of pages that come and go.
#pragma once

#include "strata/base/allowance.hpp"
#include "strata/core/allocator_base.hpp"
#include "strata/heap/block_heap.hpp"
#include "strata/pages/page.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// One thread at a time. Its members are defined in the library, for the two indexes.
template <FreeIndex Index>
class ChunkedHeap {
 public:
  /// `cache` goes into the descriptors of its pages.
  template <class... Args>
  ChunkedHeap(AllocatorBase& owner, ThreadCache* cache, Args... args) noexcept
      : owner_(owner), cache_(cache), blocks_(args...) {}

  /// Forgets every block and chunk, whose pages the caller releases, and starts over in `buffer`, if any.
  void Restart(std::span<std::byte> buffer) noexcept;

  /// From free blocks, else from new pages.
  Result<Block> Alloc(std::size_t size, std::size_t align) noexcept {
    Block* block = blocks_.Alloc(size, align);
    return block != nullptr ? block : AllocFresh(size, align);
  }
  /// For when `Blocks().Alloc` has failed.
  Result<Block> AllocFresh(std::size_t size, std::size_t align) noexcept;

  /// A chunk that this empties goes back, but for one small one. Otherwise it returns the free block.
  STRATA_DETAIL_INLINE Block* Free(Block* block) noexcept {
    Block* hole = blocks_.Free(block);
    if (!hole->Has(Block::kFirst) || !hole->Next()->IsEnd()) [[likely]] {
      return hole;
    }
    Emptied(hole);
    return nullptr;
  }

  /// A free block of at least `size` bytes, by taking pages if it can.
  Result<Block> Grow(std::size_t size) noexcept;

  struct Cut {
    bool done = false;
    bool kept_lower = true;  ///< The chunk still starts where it did.
    Page* upper = nullptr;   ///< The new chunk that holds what came after the pages.
  };
  /// Releases the whole pages inside a free block, if it has any.
  Cut ReleasePagesOf(Block* hole) noexcept;
  /// Releases the whole pages inside every free block.
  void Trim() noexcept;
  /// The same within an allowance, for the largest blocks. True if none that is sure to hold a page is left.
  bool TrimSome(Allowance& allowance) noexcept;

  [[nodiscard]] bool HasChunks() const noexcept { return pages_ != 0; }
  [[nodiscard]] STRATA_DETAIL_COLD bool Validate() noexcept;
  [[nodiscard]] BlockHeap<Index>& Blocks() noexcept { return blocks_; }

  /// The span of a buffer, which is empty if the buffer is too small for a block.
  [[nodiscard]] std::uintptr_t BufferBegin() const noexcept { return buffer_begin_; }
  [[nodiscard]] std::uintptr_t BufferEnd() const noexcept { return buffer_end_; }
  /// Takes `bytes`, a multiple of 16, off the end of the buffer's span, if they are free.
  [[nodiscard]] bool ShortenBuffer(std::size_t bytes) noexcept;
  /// The live block at `p`, which lies in this heap's memory, or null if there is plainly none.
  [[nodiscard]] Block* LiveBlock(const void* p) const noexcept;
  /// The same where `page` describes `p`, and is part of a chunk.
  [[nodiscard]] STRATA_DETAIL_INLINE Block* LiveBlockInChunk(const Page* page, const void* p) const noexcept {
    return HasHeader(page, p) ? Block::Live(p, blocks_.Seal()) : nullptr;
  }
  /// Whether a block at `p` has been freed, and its header not written over since.
  [[nodiscard]] STRATA_DETAIL_COLD bool IsFreed(const void* p) const noexcept;

 private:
  /// The header before the start of a chunk may not be readable.
  [[nodiscard]] static bool HasHeader(const Page* page, const void* p) noexcept {
    return Address(p) % kPageSize != 0 || page->IsInner();
  }
  [[nodiscard]] bool HasHeader(const void* p) const noexcept;
  void Reindex() noexcept;
  void VisitSpans(FunctionRef<void(std::uintptr_t, std::uintptr_t)> visit) noexcept;
  void Emptied(Block* hole) noexcept;

  AllocatorBase& owner_;
  ThreadCache* cache_;
  bool in_buffer_ = false;  ///< It takes no pages. The buffer need not be the owner's `.buffer`.
  Page* newest_ = nullptr;  ///< The chunk to lengthen, if what follows it is free.
  std::size_t pages_ = 0;
  std::size_t restarts_ = 0;
  std::uintptr_t buffer_begin_ = 0;
  std::uintptr_t buffer_end_ = 0;
  BlockHeap<Index> blocks_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
