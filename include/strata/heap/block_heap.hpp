// Splitting and coalescing of variable-size blocks, over any index of the free ones.
#pragma once

#include "strata/core/engine.hpp"
#include "strata/heap/block.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// An index that meets a damaged link notes that, gives its address as `Break`, and does nothing more until
/// `Clear`.
template <class I>
concept FreeIndex = requires(I index, Block* block, std::size_t size) {
  { I::kMinBlock } -> std::convertible_to<std::size_t>;
  index.Insert(block, size);
  index.Remove(block);
  { index.Find(size) } -> std::same_as<Block*>;
  { index.Break() } -> std::same_as<std::uintptr_t>;
  { index.CheckedCount(size) } -> std::same_as<std::size_t>;
};

/// It knows nothing of pages: spans of memory are given to it and taken from it. One thread at a time.
template <FreeIndex Index>
class BlockHeap {
 public:
  static constexpr std::size_t kMinBlock = Index::kMinBlock;
  /// What a span loses to the header of its first block.
  static constexpr std::size_t kSpanOverhead = Block::kGrain;

  template <class... Args>
  explicit BlockHeap(Args... args) noexcept : index_(args...) {}

  /// The size of the block that holds `size` bytes.
  [[nodiscard]] static constexpr std::size_t BlockFor(std::size_t size) noexcept {
    return Max(RoundUp(Sum(size, Block::kHeader), Block::kGrain), kMinBlock);
  }
  /// The size of a free block that is sure to serve the request, wherever it lies.
  [[nodiscard]] static constexpr std::size_t HoleFor(std::size_t size, std::size_t align) noexcept {
    return Sum(BlockFor(size), align > Block::kGrain ? align + kMinBlock - Block::kGrain : 0);
  }
  /// The size of a buffer, at any address, that holds `count` such requests.
  [[nodiscard]] static constexpr std::size_t BufferFor(std::size_t size, std::size_t count,
                                                       std::size_t align) noexcept {
    return Sum(Product(HoleFor(size, align), count), kSpanOverhead + 2 * Block::kGrain);
  }

  [[nodiscard]] STRATA_DETAIL_INLINE Block* Alloc(std::size_t size, std::size_t align) noexcept {
    if (align > Block::kGrain) [[unlikely]] {
      return AllocAligned(size, align);
    }
    const std::size_t need = BlockFor(size);
    Block* hole = index_.Find(need);
    return hole != nullptr ? Take(hole, need) : nullptr;
  }

  /// As `Alloc`, but it misses no free block that would do. O(free blocks), so it is for a request that would
  /// otherwise fail.
  [[nodiscard]] Block* AllocThoroughly(std::size_t size, std::size_t align) noexcept {
    const std::size_t need = BlockFor(size);
    Block* hole =
        index_.Search(need, [&](const Block* each) { return GapIn(each, align) + need <= each->Size(); });
    return hole != nullptr ? TakeAligned(hole, size, align) : nullptr;
  }

  /// Makes the low end of a free block a used one of `need` bytes, or a little more.
  STRATA_DETAIL_INLINE Block* Take(Block* hole, std::size_t need) noexcept {
    index_.Remove(hole);
    used_.Add(Keep(hole, hole->Size(), need, hole->Flags() & Block::kFirst));
    blocks_.Add(1);
    return hole;
  }

  /// As `Take`, at the first place in `hole` that has the alignment.
  Block* TakeAligned(Block* hole, std::size_t size, std::size_t align) noexcept {
    const std::size_t gap = GapIn(hole, align);
    if (gap == 0) return Take(hole, BlockFor(size));
    index_.Remove(hole);
    Block* block = hole->Plus(gap);
    used_.Add(Keep(block, hole->Size() - gap, BlockFor(size), 0));
    blocks_.Add(1);
    MakeFree(hole, gap, hole->Flags() & Block::kFirst);
    return block;
  }

  /// Returns the free block that it has become part of.
  STRATA_DETAIL_INLINE Block* Free(Block* block) noexcept {
    used_.Subtract(block->Size());
    blocks_.Subtract(1);
    return Merge(block);
  }

  /// Shrinks a used block, or grows it into a free neighbour above.
  [[nodiscard]] bool Resize(Block* block, std::size_t size) noexcept {
    const std::size_t need = BlockFor(size);
    const std::size_t old = block->Size();
    Block* next = block->Next();
    const std::size_t room = old + (next->Has(Block::kFree) ? next->Size() : 0);
    if (need > room) return false;
    if (room != old) index_.Remove(next);
    used_.Add(Keep(block, room, need, block->Flags()) - old);
    return true;
  }

  /// Makes `hole` part of the used block after it, which then starts at `hole`. Moves no contents.
  void Absorb(Block* hole) noexcept {
    index_.Remove(hole);
    used_.Add(hole->Size());
    hole->Write(hole->Size() + hole->Next()->Size(), hole->Flags() & Block::kFirst, seal_);
  }

  /// Takes on the memory from `begin` to `end`, both multiples of 16, and returns its one free block.
  Block* AddSpan(std::uintptr_t begin, std::uintptr_t end) noexcept {
    Block::At(end)->Write(0, 0, seal_);
    return MakeFree(Block::At(begin + kSpanOverhead), end - begin - kSpanOverhead, Block::kFirst);
  }

  /// Moves a span's end up, and returns the free block that then comes last.
  Block* GrowSpan(std::uintptr_t old_end, std::uintptr_t end) noexcept {
    Block::At(end)->Write(0, 0, seal_);
    Block* block = Block::At(old_end);
    block->Write(end - old_end, block->Flags(), seal_);
    return Merge(block);
  }

  /// Gives up the memory from `from` to `to`, which splits the span. `from` is the span's beginning,
  /// `hole` itself, or at least `kMinBlock` into it. `to` is the span's end, or leaves in `hole` room for a
  /// new span's overhead and either nothing more or a whole block.
  void CutOut(Block* hole, std::uintptr_t from, std::uintptr_t to) noexcept {
    Block* next = hole->Next();
    const std::size_t first = hole->Flags() & Block::kFirst;
    index_.Remove(hole);
    if (to + kSpanOverhead == Address(next)) {
      next->Write(next->Size(), Block::kFirst, seal_);
    } else if (to != Address(next)) {
      MakeFree(Block::At(to + kSpanOverhead), Address(next) - to - kSpanOverhead, Block::kFirst);
    }
    if (from >= Address(hole)) Block::At(from)->Write(0, 0, seal_);
    if (from > Address(hole)) MakeFree(hole, from - Address(hole), first);
  }

  /// Puts the free blocks of a span back into an index that has been cleared. A hole that holds `damage`
  /// gives up its start for good, since the program may write there again.
  void Reindex(std::uintptr_t begin, std::uintptr_t damage) noexcept {
    for (Block* block = Block::At(begin + kSpanOverhead); !block->IsEnd(); block = block->Next()) {
      if (!block->Has(Block::kFree)) continue;
      index_.Insert(block, block->Size());
      if (damage - Address(block) >= kMinBlock) continue;
      if (Take(block, kMinBlock)->Next()->Has(Block::kFree)) block = block->Next();
    }
  }

  /// The old blocks' headers stay in memory, so the new ones should have another seal.
  void Clear(std::size_t seal) noexcept {
    seal_ = seal & Block::kSealMask;
    index_.Clear();
    used_.Set(0);
    blocks_.Set(0);
  }

  [[nodiscard]] std::size_t Seal() const noexcept { return seal_; }
  [[nodiscard]] Usage Count() const noexcept { return {used_.Get(), blocks_.Get()}; }
  [[nodiscard]] Index& FreeBlocks() noexcept { return index_; }

  /// What `CheckSpan` has seen so far.
  struct Tally {
    Usage used;
    std::size_t holes = 0;
    bool sound = true;
  };

  void CheckSpan(std::uintptr_t begin, std::uintptr_t end, Tally& tally) const noexcept {
    std::size_t expected = Block::kFirst;
    Block* block = Block::At(begin + kSpanOverhead);
    for (; tally.sound && Address(block) != end; block = block->Next()) {
      const bool free = block->Has(Block::kFree);
      const std::size_t size = block->Size();
      tally.sound = block->IsSealed(seal_) && size >= kMinBlock && size <= end - Address(block) &&
                    (block->Flags() & ~Block::kFree) == expected &&
                    (!free || (expected != Block::kAfterFree && block->Next()->SizeBefore().Open() == size));
      tally.sound =
          tally.sound || Unsound("the size that is kept around a block was overwritten", Address(block));
      expected = free ? Block::kAfterFree : 0;
      if (free) {
        ++tally.holes;
      } else {
        tally.used = {tally.used.bytes + size, tally.used.blocks + 1};
      }
    }
    tally.sound = tally.sound && block->IsEnd() && block->Flags() == expected;
  }

  /// Whether the counters and the index agree with all the spans.
  [[nodiscard]] bool Matches(const Tally& tally) const noexcept {
    return tally.sound && tally.used.bytes == used_.Get() && tally.used.blocks == blocks_.Get() &&
           index_.CheckedCount(tally.holes) == tally.holes;
  }

 private:
  // What is skipped to reach the alignment must be a block in its own right.
  [[nodiscard]] static std::size_t GapIn(const Block* hole, std::size_t align) noexcept {
    return Address(hole) % align == 0 ? 0 : AlignUp(Address(hole) + kMinBlock, align) - Address(hole);
  }

  [[nodiscard]] Block* AllocAligned(std::size_t size, std::size_t align) noexcept {
    Block* hole = index_.Find(BlockFor(size));
    if (hole != nullptr && GapIn(hole, align) > hole->Size() - BlockFor(size))
      hole = index_.Find(HoleFor(size, align));
    return hole != nullptr ? TakeAligned(hole, size, align) : nullptr;
  }

  // `room` bytes at `block` are in no index. Uses `need` of them, frees the rest, and says how many it used.
  STRATA_DETAIL_INLINE std::size_t Keep(Block* block, std::size_t room, std::size_t need,
                                        std::size_t flags) noexcept {
    if (room - need < kMinBlock) {
      need = room;
      block->Plus(room)->ClearFlag(Block::kAfterFree);
    } else {
      MakeFree(block->Plus(need), room - need, 0);
    }
    block->Write(need, flags, seal_);
    return need;
  }

  STRATA_DETAIL_INLINE Block* MakeFree(Block* block, std::size_t size, std::size_t first) noexcept {
    block->Write(size, Block::kFree | first, seal_);
    block->Plus(size)->SizeBefore().Set(size);
    block->Plus(size)->SetFlag(Block::kAfterFree);
    index_.Insert(block, size);
    return block;
  }

  STRATA_DETAIL_INLINE Block* Merge(Block* block) noexcept {
    std::size_t size = block->Size();
    if (Block* next = block->Next(); next->Has(Block::kFree)) {
      size += next->Size();
      index_.Remove(next);
    }
    if (Block* before = block->FreeBefore()) {
      block->SetFlag(Block::kFree);  // So that freeing it again is noticed.
      size += before->Size();
      index_.Remove(before);
      block = before;
    }
    return MakeFree(block, size, block->Flags() & Block::kFirst);
  }

  std::size_t seal_ = 0;
  Relaxed<std::size_t> used_;
  Relaxed<std::size_t> blocks_;
  Index index_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
