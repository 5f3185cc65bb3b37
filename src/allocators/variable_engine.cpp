#include "strata/allocators/detail/variable_engine.hpp"

#include "../heap/block_walks.hpp"
#include "../heap/huge_blocks.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

template <FreeIndex Index>
ChunkedHeap<Index> VariableEngine<Index>::MakeHeap(AllocatorBase& owner, [[maybe_unused]] Fit fit) noexcept {
  if constexpr (kSorted) {
    return {owner, nullptr, fit};
  } else {
    return {owner, nullptr};
  }
}

template <FreeIndex Index>
VariableEngine<Index>::VariableEngine(AllocatorBase& owner, Fit fit) noexcept
    : owner_(owner), heap_(MakeHeap(owner, fit)) {
  heap_.Restart(owner.buffer);
}

// The descriptor at `p`, unless `p` is among the variable blocks.
template <FreeIndex Index>
Page* VariableEngine<Index>::HugePage(const void* p) const noexcept {
  if (huge_blocks_.Get() == 0) return nullptr;
  Page* page = FindPage(p);
  return page->kind.Get() != PageKind::kChunk ? page : nullptr;
}

template <FreeIndex Index>
void* VariableEngine<Index>::AllocFast(std::size_t size, std::size_t align) noexcept {
  const bool plain = size < tune::kLeastHuge && align <= Block::kGrain && IsPowerOfTwo(align);
  return fast_ && plain ? heap_.Blocks().Alloc(size, Block::kGrain) : nullptr;
}

template <FreeIndex Index>
bool VariableEngine<Index>::FreeFast(void* p) noexcept {
  if (!fast_) return false;
  Block* block = nullptr;
  if (Page* page = nullptr; owner_.HasBuffer()) {
    block = heap_.LiveBlock(p);
  } else if (FindNearPage(p, page) && page->owner.Get() == &owner_ && page->kind.Get() == PageKind::kChunk) {
    block = heap_.LiveBlockInChunk(page, p);
  }
  if (block != nullptr) heap_.Free(block);
  return block != nullptr;
}

// A sorted list promises where each block goes, so it has no huge ones.
template <FreeIndex Index>
Result<void> VariableEngine<Index>::Alloc(std::size_t size, std::size_t align) noexcept {
  if (!kSorted && IsHuge(size, align) && !owner_.HasBuffer()) {
    const Result<void> block = AllocHuge(owner_.account, size, align);
    if (!block) return {heap_.Blocks().Alloc(size, align), block.refusal};
    huge_bytes_.Add(AlignUp(size, kPageSize));
    huge_blocks_.Add(1);
    return block;
  }
  return heap_.Alloc(size, align);
}

template <FreeIndex Index>
bool VariableEngine<Index>::Free(void* p) noexcept {
  if (Page* run = HugePage(p)) {
    const std::size_t size = SizeOfHuge(run, p);
    if (!FreeHuge(owner_.account, run, p)) return false;
    huge_bytes_.Subtract(size);
    huge_blocks_.Subtract(1);
    return true;
  }
  Block* block = heap_.LiveBlock(p);
  if (block != nullptr) heap_.Free(block);
  return block != nullptr;
}

template <FreeIndex Index>
bool VariableEngine<Index>::IsFreed(const void* p) noexcept {
  return HugePage(p) == nullptr && heap_.IsFreed(p);
}

template <FreeIndex Index>
std::size_t VariableEngine<Index>::SizeOf(const void* p) noexcept {
  if (const Page* run = HugePage(p)) return SizeOfHuge(run, p);
  const Block* block = heap_.LiveBlock(p);
  return block != nullptr ? block->Usable() : 0;
}

template <FreeIndex Index>
bool VariableEngine<Index>::Resize(void* p, std::size_t size) noexcept {
  Page* run = HugePage(p);
  if (run == nullptr) return heap_.Blocks().Resize(Block::At(Address(p)), size);
  const std::size_t old = run->Bytes();
  const bool stays = ResizeHuge(owner_.account, run, size);
  huge_bytes_.Add(run->Bytes() - old);
  return stays;
}

template <FreeIndex Index>
void* VariableEngine<Index>::Relocate(void* p, std::size_t size) noexcept {
  Page* run = HugePage(p);
  if (run == nullptr) return nullptr;
  const std::size_t old = run->Bytes();
  void* moved = RelocateHuge(owner_.account, run, size);
  if (moved != nullptr) huge_bytes_.Add(AlignUp(size, kPageSize) - old);
  return moved;
}

template <FreeIndex Index>
void VariableEngine<Index>::Clear() noexcept {
  RetireAllRuns(owner_.account);
  heap_.Restart(owner_.buffer);
  huge_bytes_.Set(0);
  huge_blocks_.Set(0);
}

template <FreeIndex Index>
Usage VariableEngine<Index>::Count() noexcept {
  const Usage usage = heap_.Blocks().Count();
  return {usage.bytes + huge_bytes_.Get(), usage.blocks + huge_blocks_.Get()};
}

template <FreeIndex Index>
bool VariableEngine<Index>::Validate() noexcept {
  Usage huge;
  VisitRuns(owner_.account, [&huge](Page& run) {
    if (run.kind.Get() == PageKind::kHuge) huge = {huge.bytes + run.Bytes(), huge.blocks + 1};
  });
  return huge.bytes == huge_bytes_.Get() && huge.blocks == huge_blocks_.Get() && heap_.Validate();
}

template <FreeIndex Index>
void VariableEngine<Index>::Trim(Tidy /*tidy*/) noexcept {
  heap_.Trim();
}

template <FreeIndex Index>
void VariableEngine<Index>::VisitBlocks(BlockVisitor visit) noexcept {
  if (heap_.BufferEnd() != 0) VisitSpan(heap_.BufferBegin(), visit);
  VisitPages(owner_.account, visit);
}

template <FreeIndex Index>
void* VariableEngine<Index>::BlockAround(void* p) noexcept {
  if (!owner_.HasBuffer()) return FindInPages(p);
  return heap_.BufferEnd() != 0 ? FindInSpan(heap_.BufferBegin(), p) : p;
}

template class VariableEngine<SegregatedIndex>;
template class VariableEngine<TreeIndex>;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
