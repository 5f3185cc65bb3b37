#include "block_walks.hpp"
#include <bitset>

#include "huge_blocks.hpp"
#include "strata/heap/heap_engine.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

void VisitBucket(const Page& page, std::uintptr_t memory, BlockVisitor visit) noexcept {
  std::bitset<kPageSize / 16> is_free;
  const std::size_t carved = bucket::CarvedBytes(page);
  for (std::uintptr_t at : {page.head, bucket::HeadOf(page.remote.load(std::memory_order_acquire), memory)}) {
    // A broken list ends where it leaves the bucket, or comes back to a block.
    for (; !bucket::IsEnd(at) && at - memory < carved && !is_free[(at - memory) / 16];
         at = static_cast<std::uintptr_t>(link::Read(Pointer(at)))) {
      is_free[(at - memory) / 16] = true;
    }
  }
  const std::size_t size = page.BlockSize();
  for (std::size_t offset = 0; offset != carved; offset += size) {
    if (!is_free[offset / 16]) visit(Pointer(memory + offset), size);
  }
}

void* FindAmongEqual(std::uintptr_t first, std::size_t stride, void* p) noexcept {
  return Address(p) >= first ? Pointer(Address(p) - (Address(p) - first) % stride) : p;
}

}  // namespace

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

void VisitPages(const Account& account, BlockVisitor visit) noexcept {
  VisitRuns(account, [visit](Page& run) {
    if (run.kind.Get() == PageKind::kBucket) VisitBucket(run, MemoryOf(&run), visit);
    if (run.kind.Get() == PageKind::kChunk) VisitSpan(MemoryOf(&run), visit);
    if (run.kind.Get() == PageKind::kHuge) visit(Pointer(MemoryOf(&run)), run.Bytes());
  });
}

// Only the first page of a huge block is marked.
void* FindInPages(void* p) noexcept {
  Page* page = FindPage(p);
  if (page->kind.Get() == PageKind::kBucket) return FindAmongEqual(MemoryOf(page), page->BlockSize(), p);
  if (page->kind.Get() == PageKind::kChunk) return FindInSpan(MemoryOf(page->Run()), p);
  while (page->kind.Get() != PageKind::kHuge) --page;
  return Pointer(MemoryOf(page));
}

// In a buffer, a bucket is a block of the variable heap, and starts its page.
void BucketCore::VisitBuffer(BlockVisitor visit) noexcept {
  if (variable_.BufferEnd() == 0) return;
  VisitSpan(variable_.BufferBegin(), [&](void* block, std::size_t size) {
    const Page& page = *BufferPage(block);
    page.kind.Get() == PageKind::kBucket ? VisitBucket(page, Address(block), visit) : visit(block, size);
  });
}

void BucketCore::VisitUncarved(BlockVisitor visit) const noexcept {
  for (std::size_t size_class = 0; size_class != kSizeClasses; ++size_class) {
    if (const Page* page = Current(SizeOfClass(size_class)); page->kind.Get() == PageKind::kBucket)
      visit(Pointer(BucketMemory(page) + bucket::CarvedBytes(*page)),
            bucket_bytes_ - bucket::CarvedBytes(*page));
  }
}

void* BucketCore::FindInBuffer(void* p) noexcept {
  const Page* page = BufferPage(p);
  if (page->kind.Get() == PageKind::kBucket) return FindAmongEqual(BucketMemory(page), page->BlockSize(), p);
  return variable_.BufferEnd() != 0 ? FindInSpan(variable_.BufferBegin(), p) : p;
}

// As in `Clear`, the lock is enough. An outbox or an inbox may forward to another inbox, so all are emptied
// twice.
void HeapEngine::VisitBlocks(BlockVisitor visit) noexcept {
  const Hold hold(caches_.lock);
  for (int round = 0; round != 2; ++round) {
    caches_.Visit([](ThreadCache& each) {
      auto& cache = static_cast<HeapCache&>(each);
      const Hold hold_cache(cache.lock);
      Allowance all = Allowance::Unlimited();
      cache.EmptyOutbox(all);
      cache.EmptyInbox(all);
      cache.core.FlushRecent();
    });
  }
  VisitPages(owner_.account, visit);
}

// Walking a chunk needs its cache's variable heap to hold still.
void* HeapEngine::BlockAround(void* p) noexcept {
  const Page* page = FindPage(p);
  if (page->kind.Get() != PageKind::kChunk) return FindInPages(p);
  auto& cache = static_cast<HeapCache&>(*page->cache.Get());
  if (cache.sharing.load(std::memory_order_acquire) == ThreadCache::Sharing::kShared) {
    const Hold hold(cache.lock);
    return FindInPages(p);
  }
  if (const Busy busy(ThisThread()); busy.MayUse(&cache)) {
    const HeapCache::OwnerLock hold(cache);
    return FindInPages(p);
  }
  Freeze();
  void* block = CacheList::IsPaused(cache) ? FindInPages(p) : p;
  Thaw();
  return block;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
