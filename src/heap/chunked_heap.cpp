#include "strata/heap/chunked_heap.hpp"

#include "../base/hash.hpp"
#include "../pages/page_source.hpp"
#include "../platform/sanitizers.hpp"
#include "strata/heap/segregated_index.hpp"
#include "strata/heap/tree_index.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

std::uintptr_t EndOf(const Page* chunk) noexcept { return MemoryOf(chunk) + chunk->Bytes(); }

}  // namespace

template <FreeIndex Index>
void ChunkedHeap<Index>::Restart(std::span<std::byte> buffer) noexcept {
  const EngineWork work;
  // A heap that rolls back must have the same bytes after the same calls. The top bits are no pointer's or
  // small number's.
  const std::uint64_t seal =
      Mix(Mix(1, owner_.traits.fixed_size ? 0 : owner_.id), owner_.traits.fixed_size ? 0 : ++restarts_);
  blocks_.Clear(static_cast<std::size_t>(seal) >> 2 | ~(SIZE_MAX >> 1));
  in_buffer_ = buffer.data() != nullptr;
  newest_ = nullptr;
  pages_ = 0;
  buffer_begin_ = AlignUp(Address(buffer.data()), Block::kGrain);
  buffer_end_ = AlignDown(Address(buffer.data()) + buffer.size(), Block::kGrain);
  if (buffer_end_ >= buffer_begin_ + blocks_.kSpanOverhead + blocks_.kMinBlock) {
    blocks_.AddSpan(buffer_begin_, buffer_end_);
  } else {
    buffer_begin_ = buffer_end_ = 0;
  }
}

template <FreeIndex Index>
Result<Block> ChunkedHeap<Index>::AllocFresh(std::size_t size, std::size_t align) noexcept {
  const Result<Block> hole = Grow(blocks_.HoleFor(size, align));
  return hole ? blocks_.TakeAligned(hole.value, size, align) : hole;
}

template <FreeIndex Index>
Result<Block> ChunkedHeap<Index>::Grow(std::size_t size) noexcept {
  if (blocks_.FreeBlocks().Break() != 0) [[unlikely]] {
    Reindex();
    if (Block* hole = blocks_.FreeBlocks().Find(size)) return hole;
  }
  if (in_buffer_) return blocks_.FreeBlocks().FindHarder(size);
  const std::size_t growth = Clamp(pages_ / 8, PagesFor(tune::kLeastChunk), PagesFor(tune::kMostChunkGrowth));
  if (newest_ != nullptr) {
    const std::uintptr_t end = EndOf(newest_);
    Block* last = Block::At(end)->FreeBefore();
    const std::size_t least = PagesFor(Excess(size, last != nullptr ? last->Size() : 0));
    if (least == 0) return last;
    const std::size_t room = Excess(PagesFor(tune::kLongestChunk), newest_->pages);
    if (least <= room && ExtendRun(owner_.account, newest_, least, Min(growth, room))) {
      pages_ += (EndOf(newest_) - end) >> kPageShift;
      return blocks_.GrowSpan(end, EndOf(newest_));
    }
  }
  const auto [chunk, refusal] =
      TakeChunk(owner_.account, PagesFor(size + blocks_.kSpanOverhead), growth, cache_);
  if (chunk == nullptr) return {blocks_.FreeBlocks().FindHarder(size), refusal};
  newest_ = chunk;
  pages_ += chunk->pages;
  return blocks_.AddSpan(MemoryOf(chunk), EndOf(chunk));
}

// An arena has no place for a block that nobody owns.
template <FreeIndex Index>
void ChunkedHeap<Index>::Reindex() noexcept {
  const std::uintptr_t damage = owner_.traits.handles ? 0 : blocks_.FreeBlocks().Break();
  blocks_.FreeBlocks().Clear();
  VisitSpans([&](std::uintptr_t begin, std::uintptr_t /*end*/) { blocks_.Reindex(begin, damage); });
}

template <FreeIndex Index>
void ChunkedHeap<Index>::VisitSpans(FunctionRef<void(std::uintptr_t, std::uintptr_t)> visit) noexcept {
  if (buffer_end_ != 0) visit(buffer_begin_, buffer_end_);
  VisitRuns(owner_.account, [&](Page& run) {
    if (!in_buffer_ && run.kind.Get() == PageKind::kChunk && run.cache.Get() == cache_)
      visit(MemoryOf(&run), EndOf(&run));
  });
}

template <FreeIndex Index>
void ChunkedHeap<Index>::Emptied(Block* hole) noexcept {
  if (in_buffer_) return;
  const Page* chunk = FindPage(hole);
  if (chunk != newest_ || chunk->pages > PagesFor(tune::kLongestKeptEmpty)) ReleasePagesOf(hole);
}

template <FreeIndex Index>
typename ChunkedHeap<Index>::Cut ChunkedHeap<Index>::ReleasePagesOf(Block* hole) noexcept {
  if (in_buffer_) return {};
  const std::uintptr_t start = Address(hole);
  const std::uintptr_t next = Address(hole->Next());
  std::uintptr_t from = AlignUp(start + blocks_.kMinBlock, kPageSize);
  if (hole->Has(Block::kFirst) || start % kPageSize == 0) from = AlignDown(start, kPageSize);
  std::uintptr_t to = AlignDown(next - blocks_.kSpanOverhead - blocks_.kMinBlock, kPageSize);
  if (hole->Next()->IsEnd() || next % kPageSize == blocks_.kSpanOverhead) to = AlignDown(next, kPageSize);
  if (from >= to) return {};

  Page* chunk = FindPage(hole)->Run();
  const std::size_t skip = (from - MemoryOf(chunk)) >> kPageShift;
  const std::size_t pages = (to - from) >> kPageShift;
  blocks_.CutOut(hole, from, to);
  Page* upper = ReleasePages(owner_.account, chunk, skip, pages);
  pages_ -= pages;
  if (chunk == newest_ && (upper != nullptr || skip == 0)) newest_ = upper;
  return {true, skip != 0, upper};
}

template <FreeIndex Index>
void ChunkedHeap<Index>::Trim() noexcept {
  if (blocks_.FreeBlocks().Break() != 0) Reindex();
  if (in_buffer_) return;
  // Blocks that turn out to hold no whole page stay out of the index until the search is over.
  constexpr std::size_t kCandidate = kPageSize - kPageSize / 32;
  Index& index = blocks_.FreeBlocks();
  FreeNode* passed = nullptr;
  while (Block* hole = index.Find(kCandidate)) {
    CountStep();
    if (ReleasePagesOf(hole).done) continue;
    index.Remove(hole);
    Pointer<FreeNode>(Address(hole))->next = passed;
    passed = Pointer<FreeNode>(Address(hole));
  }
  while (passed != nullptr) {
    Block* hole = Block::At(Address(std::exchange(passed, passed->next)));
    index.Insert(hole, hole->Size());
  }
}

template <FreeIndex Index>
bool ChunkedHeap<Index>::TrimSome(Allowance& allowance) noexcept {
  constexpr std::size_t kSure = 2 * kPageSize + 4 * Index::kMinBlock;
  if (in_buffer_) return true;
  if (Block* first = newest_ != nullptr ? Block::At(MemoryOf(newest_) + blocks_.kSpanOverhead) : nullptr;
      first != nullptr && first->Has(Block::kFree) && first->Next()->IsEnd()) {
    ReleasePagesOf(first);
  }
  Index& index = blocks_.FreeBlocks();
  // No chunk is much longer, and each halving that finds nothing costs a lookup in the bins.
  for (std::size_t size = tune::kLongestChunk; size > kSure / 2; size /= 2) {
    for (; Block* hole = index.Find(Max(size, kSure)); allowance.Spend(tune::kCostOfHole)) {
      if (!allowance) return false;
      CountStep();
      ReleasePagesOf(hole);
    }
  }
  return true;
}

template <FreeIndex Index>
bool ChunkedHeap<Index>::ShortenBuffer(std::size_t bytes) noexcept {
  Block* last = buffer_end_ != 0 ? Block::At(buffer_end_)->FreeBefore() : nullptr;
  if (last == nullptr) return false;
  const bool leaves_nothing = last->Size() == bytes && !last->Has(Block::kFirst);
  if (!leaves_nothing && last->Size() < bytes + blocks_.kMinBlock) return false;
  blocks_.CutOut(last, buffer_end_ - bytes, buffer_end_);
  buffer_end_ -= bytes;
  return true;
}

template <FreeIndex Index>
bool ChunkedHeap<Index>::HasHeader(const void* p) const noexcept {
  return in_buffer_ ? Address(p) > buffer_begin_ && Address(p) < buffer_end_ : HasHeader(FindPage(p), p);
}

template <FreeIndex Index>
Block* ChunkedHeap<Index>::LiveBlock(const void* p) const noexcept {
  return HasHeader(p) ? Block::Live(p, blocks_.Seal()) : nullptr;
}

template <FreeIndex Index>
bool ChunkedHeap<Index>::IsFreed(const void* p) const noexcept {
  const Block* block = Block::At(Address(p));
  return HasHeader(p) && block->IsSealed(blocks_.Seal()) && block->Has(Block::kFree);
}

template <FreeIndex Index>
bool ChunkedHeap<Index>::Validate() noexcept {
  typename BlockHeap<Index>::Tally tally;
  std::size_t pages = 0;
  VisitSpans([&](std::uintptr_t begin, std::uintptr_t end) {
    blocks_.CheckSpan(begin, end, tally);
    pages += in_buffer_ ? 0 : PagesFor(end - begin);
  });
  return pages == pages_ && blocks_.Matches(tally);
}

template class ChunkedHeap<SegregatedIndex>;
template class ChunkedHeap<TreeIndex>;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
