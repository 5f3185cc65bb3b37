// How each engine lists its blocks, and finds the one around an address.
#include <bitset>

#include "allocators/huge_blocks.hpp"
#include "strata/allocators/bucket_allocator.hpp"
#include "strata/allocators/detail/heap_engine.hpp"
#include "strata/allocators/detail/variable_engine.hpp"

STRATA_DETAIL_BEGIN
namespace detail {
namespace {

void VisitSpan(std::uintptr_t begin, BlockVisitor visit) noexcept {
  for (Block* block = Block::At(begin + Block::kGrain); !block->IsEnd(); block = block->Next()) {
    if (!block->Has(Block::kFree)) visit(block, block->Usable());
  }
}

// A block's own bytes may look like a header, so only a walk from the start of its span is sure.
void* FindInSpan(std::uintptr_t begin, void* p) noexcept {
  Block* block = Block::At(begin + Block::kGrain);
  while (!block->IsEnd() && Address(block->Next()) <= Address(p)) block = block->Next();
  return block->IsEnd() || block->Has(Block::kFree) || Address(p) < Address(block) ? p : block;
}

void VisitBucket(const Page& bucket, std::uintptr_t memory, BlockVisitor visit) noexcept {
  std::bitset<kPageSize / 16> is_free;
  for (const FreeNode* node = bucket.free; node != nullptr; node = node->next)
    is_free[(Address(node) - memory) / 16] = true;
  const std::size_t size = bucket.block_size.Get();
  for (std::size_t offset = 0; offset != bucket.carved; offset += size) {
    if (!is_free[offset / 16]) visit(Pointer(memory + offset), size);
  }
}

void* FindAmongEqual(std::uintptr_t first, std::size_t stride, void* p) noexcept {
  return Address(p) >= first ? Pointer(Address(p) - (Address(p) - first) % stride) : p;
}

// No engine keeps freed blocks back, or has frees waiting.
void VisitPages(const Account& account, BlockVisitor visit) noexcept {
  VisitRuns(account, [visit](Page& run) {
    if (run.kind.Get() == PageKind::kBucket) VisitBucket(run, MemoryOf(&run), visit);
    if (run.kind.Get() == PageKind::kChunk) VisitSpan(MemoryOf(&run), visit);
    if (run.kind.Get() == PageKind::kHuge) visit(Pointer(MemoryOf(&run)), run.Bytes());
  });
}

// `p` lies in a general engine's pages. Only the first page of a huge block is marked.
void* FindInPages(void* p) noexcept {
  Page* page = FindPage(p);
  if (page->kind.Get() == PageKind::kBucket) return FindAmongEqual(MemoryOf(page), page->block_size.Get(), p);
  if (page->kind.Get() == PageKind::kChunk) return FindInSpan(MemoryOf(page->Run()), p);
  while (page->kind.Get() != PageKind::kHuge) --page;
  return Pointer(MemoryOf(page));
}

}  // namespace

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

template void VariableEngine<SegregatedIndex>::VisitBlocks(BlockVisitor visit) noexcept;
template void VariableEngine<TreeIndex>::VisitBlocks(BlockVisitor visit) noexcept;
template void* VariableEngine<SegregatedIndex>::BlockAround(void* p) noexcept;
template void* VariableEngine<TreeIndex>::BlockAround(void* p) noexcept;

// In a buffer, a bucket is a block of the variable heap, and starts its page.
void BucketCore::VisitBuffer(BlockVisitor visit) noexcept {
  if (variable_.BufferEnd() == 0) return;
  VisitSpan(variable_.BufferBegin(), [&](void* block, std::size_t size) {
    const Page& page = *BufferPage(block);
    page.kind.Get() == PageKind::kBucket ? VisitBucket(page, Address(block), visit) : visit(block, size);
  });
}

void* BucketCore::FindInBuffer(void* p) noexcept {
  const Page* page = BufferPage(p);
  if (page->kind.Get() == PageKind::kBucket)
    return FindAmongEqual(BucketMemory(page), page->block_size.Get(), p);
  return variable_.BufferEnd() != 0 ? FindInSpan(variable_.BufferBegin(), p) : p;
}

void BucketEngine::VisitBlocks(BlockVisitor visit) noexcept {
  core_.FlushRecent();
  owner_.HasBuffer() ? core_.VisitBuffer(visit) : VisitPages(owner_.account, visit);
}

void* BucketEngine::BlockAround(void* p) noexcept {
  return owner_.HasBuffer() ? core_.FindInBuffer(p) : FindInPages(p);
}

void HeapEngine::VisitBlocks(BlockVisitor visit) noexcept {
  const Hold hold(caches_.lock);
  for (int round = 0; round != 2; ++round) {
    caches_.Visit([](ThreadCache& each) {
      static_cast<HeapCache&>(each).ReadMail(SIZE_MAX);
      static_cast<HeapCache&>(each).core.FlushRecent();
    });
  }
  VisitPages(owner_.account, visit);
}

void* HeapEngine::BlockAround(void* p) noexcept {
  const Page* page = FindPage(p);
  if (page->kind.Get() != PageKind::kChunk) return FindInPages(p);
  {
    const Busy busy(ThisThread());
    if (busy.MayUse(page->cache.Get())) return FindInPages(p);
  }
  Freeze();
  void* block = CacheList::IsPaused(*page->cache.Get()) ? FindInPages(p) : p;
  Thaw();
  return block;
}

void* BlockAround(AllocatorBase* allocator, void* p) {
  AllocatorBase* owner = allocator != nullptr && allocator->InBuffer(p) ? allocator : OwnerOf(p);
  if (owner == nullptr) return p;
  const AllocatorLock lock(*owner);
  if constexpr (kDebug) return hooks::BlockAround(*owner, p);
  return owner->engine->BlockAround(p);
}

}  // namespace detail
STRATA_DETAIL_END
