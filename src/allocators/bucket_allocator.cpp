#include "strata/allocators/bucket_allocator.hpp"

#include "../heap/block_walks.hpp"
#include "../heap/bucket_pages.hpp"
#include "../heap/huge_blocks.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// The inside of a huge block is unmarked.
bool InHugeRun(const AllocatorBase& owner, const Page* page) noexcept {
  return !owner.HasBuffer() && page->kind.Get() != PageKind::kBucket && page->kind.Get() != PageKind::kChunk;
}

}  // namespace

BucketEngine::BucketEngine(AllocatorBase& owner) noexcept : owner_(owner), core_(owner, nullptr) {}

Page* BucketEngine::PageOf(const void* p) const noexcept {
  return owner_.HasBuffer() ? core_.BufferPage(p) : FindPage(p);
}

Result<void> BucketEngine::Alloc(std::size_t size, std::size_t align) noexcept {
  if (IsHuge(size, align) && !owner_.HasBuffer()) return AllocHuge(owner_.account, size, align);
  void* p = core_.AllocAtHand(size, align);
  if (p == nullptr) p = core_.AllocHeld(size, align);
  return p != nullptr ? p : core_.AllocFresh(size, align);
}

bool BucketEngine::Free(void* p) noexcept {
  Page* page = PageOf(p);
  return InHugeRun(owner_, page) ? FreeHuge(owner_.account, page, p) : core_.Free(page, p);
}

bool BucketEngine::IsFreed(const void* p) noexcept {
  const Page* page = PageOf(p);
  return !InHugeRun(owner_, page) && core_.IsFreed(page, p);
}

std::size_t BucketEngine::SizeOf(const void* p) noexcept {
  const Page* page = PageOf(p);
  return InHugeRun(owner_, page) ? SizeOfHuge(page, p) : core_.SizeOf(page, p);
}

bool BucketEngine::Resize(void* p, std::size_t size) noexcept {
  Page* page = PageOf(p);
  if (InHugeRun(owner_, page)) return ResizeHuge(owner_.account, page, size);
  return page->kind.Get() == PageKind::kBucket ? StaysInBucket(*page, size) : core_.Resize(p, size);
}

void* BucketEngine::Relocate(void* p, std::size_t size) noexcept {
  return !owner_.HasBuffer() ? RelocateHuge(owner_.account, FindPage(p), size) : nullptr;
}

void BucketEngine::VisitBlocks(BlockVisitor visit) noexcept {
  core_.FlushRecent();
  owner_.HasBuffer() ? core_.VisitBuffer(visit) : VisitPages(owner_.account, visit);
}

void* BucketEngine::BlockAround(void* p) noexcept {
  return owner_.HasBuffer() ? core_.FindInBuffer(p) : FindInPages(p);
}

void BucketEngine::Clear() noexcept {
  RetireAllRuns(owner_.account);
  core_.Restart();
}

Usage BucketEngine::Count() noexcept {
  const Usage in_pages = CountPages(owner_.account);
  const Usage in_core = core_.Count();
  return {in_pages.bytes + in_core.bytes, in_pages.blocks + in_core.blocks};
}

bool BucketEngine::Validate() noexcept { return core_.Validate(); }

void BucketEngine::Trim(Tidy /*tidy*/) noexcept { core_.Trim(); }

}  // namespace STRATA_DETAIL_NAMESPACE::detail
