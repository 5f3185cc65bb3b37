#include "strata/allocators/detail/bucket_core.hpp"

#include <algorithm>

#include "allocators/bucket_pages.hpp"

STRATA_DETAIL_BEGIN
namespace detail {
namespace {

// Linking a whole page at once would touch all of it, and make the slowest calls several times slower.
constexpr std::size_t kCarveBytes = 4 * kKiB;
// A full page becomes roomy once a quarter of it, or this many blocks, have been freed.
constexpr std::int32_t kMostTightFrees = 64;
// Below this size, a buffer has small pages and buckets only for the smallest classes.
constexpr std::size_t kLeastBufferWithFullPages = 4 * kMiB;
constexpr unsigned kSmallPageShift = 12;

// Never written: it has no free block to pop, and no block of it is ever pushed.
constinit Page g_no_bucket;

// Field by field: the table of a buffer is closed to ASan, which would report a memset of it.
void ResetDescriptor(Page& page, PageKind kind) noexcept {
  page.free = nullptr;
  page.countdown.Set(0);
  page.uncounted.Set(0);
  page.block_size.Set(0);
  page.kind.Set(kind);
}

}  // namespace

BucketCore::BucketCore(AllocatorBase& owner, ThreadCache* cache) noexcept
    : owner_(owner), cache_(cache), variable_(owner, cache) {
  if (owner.HasBuffer()) {
    const std::size_t size = owner.buffer.size();
    const std::uintptr_t begin = Address(owner.buffer.data());
    if (size < kLeastBufferWithBuckets) {
      largest_bucket_ = 0;
      table_ = &g_no_bucket;
      table_base_ = begin;
      table_shift_ = sizeof(std::size_t) * 8 - 1;
    } else {
      table_shift_ = size < kLeastBufferWithFullPages ? kSmallPageShift : kPageShift;
      const std::size_t page_size = std::size_t{1} << table_shift_;
      largest_bucket_ = page_size / 16;
      bucket_bytes_ = page_size - Block::kHeader;
      table_ = Pointer<Page>(AlignUp(begin, alignof(Page)));
      table_base_ = AlignDown(begin, page_size);
      table_size_ = ((begin + size - 1 - table_base_) >> table_shift_) + 1;
    }
  }
  Restart();
}

void BucketCore::Restart() noexcept {
  for (Page*& page : current_) page = &g_no_bucket;
  for (std::size_t size_class = 0; size_class != kSizeClasses; ++size_class)
    roomy_[size_class] = tight_[size_class] = {};
  recent_.Flush([](Block* /*block*/) {});
  bucket_blocks_bytes_.Set(0);
  for (std::size_t i = 0; i != table_size_; ++i) ResetDescriptor(table_[i], PageKind::kChunk);
  const std::size_t table_bytes =
      table_size_ != 0 ? Address(table_ + table_size_) - Address(owner_.buffer.data()) : 0;
  variable_.Restart(owner_.buffer.subspan(table_bytes));
}

std::uintptr_t BucketCore::BucketMemory(const Page* page) const noexcept {
  return table_ != nullptr ? table_base_ + (static_cast<std::size_t>(page - table_) << table_shift_)
                           : MemoryOf(page);
}

Page* BucketCore::TakeBucket() noexcept {
  if (table_ == nullptr) return TakeRun(owner_.account, 1, PageKind::kBucket, cache_);
  const Block* block = variable_.Blocks().Alloc(bucket_bytes_, bucket_bytes_ + Block::kHeader);
  if (block == nullptr) return nullptr;
  bucket_blocks_bytes_.Add(block->Size());
  ResetDescriptor(*BufferPage(block), PageKind::kBucket);
  return BufferPage(block);
}

void BucketCore::ReleaseBucket(Page* page) noexcept {
  if (table_ == nullptr) {
    ReleaseRun(owner_.account, page);
  } else {
    ResetDescriptor(*page, PageKind::kChunk);
    Block* block = Block::At(BucketMemory(page));
    bucket_blocks_bytes_.Subtract(block->Size());
    variable_.Free(block);
  }
}

// The first block that has never been used, if the page has one. It links the others that start in the same
// 4 KiB piece, but only once the caller has had the piece's first. So a page fault falls on the caller's own
// write, and not inside the heap, where a thread that wants to pause this one would wait for it.
void* BucketCore::Carve(Page* page) noexcept {
  const std::size_t size = page->block_size.Get();
  const std::size_t from = page->carved;
  if (from + size > bucket_bytes_) return nullptr;
  const std::uintptr_t memory = BucketMemory(page);
  std::uintptr_t at = memory + from + size;
  if (from % kCarveBytes >= size) {
    const std::uintptr_t end = memory + Min(AlignUp(from, kCarveBytes), bucket_bytes_ - size + 1);
    FreeNode** link = &page->free;
    for (; at < end; at += size) link = &(*link = Pointer<FreeNode>(at))->next;
    *link = nullptr;
  }
  page->carved = static_cast<std::uint16_t>(at - memory);
  page->countdown.Add(1);
  return Pointer(memory + from);
}

// Makes a page that is in no list, and has room, current.
void* BucketCore::Start(Page* page, std::size_t size_class) noexcept {
  page->countdown.Add(page->uncounted.Get() + 1);
  page->uncounted.Set(-1);
  current_[size_class] = page;
  return page->free != nullptr ? PopFrom(page) : Carve(page);
}

// Puts the current page of a class where it belongs.
void BucketCore::Deactivate(std::size_t size_class) noexcept {
  Page* page = std::exchange(current_[size_class], &g_no_bucket);
  if (page == &g_no_bucket) return;
  const std::int32_t live = page->countdown.Get() - 1;
  if (live == 0) {
    ReleaseBucket(page);
  } else if (page->free != nullptr || std::size_t{page->carved} + page->block_size.Get() <= bucket_bytes_) {
    page->countdown.Set(live);
    page->uncounted.Set(0);
    roomy_[size_class].PushBack(page);
  } else {
    page->countdown.Set(1);
    page->uncounted.Set(static_cast<std::int16_t>(live - 1));
  }
}

void* BucketCore::Refill(std::size_t size_class) noexcept {
  if (Page* page = current_[size_class]; page != &g_no_bucket) {
    if (void* p = page->free != nullptr ? PopFrom(page) : Carve(page)) return p;
    Deactivate(size_class);
  }
  Page* page = roomy_[size_class].PopFront();
  return page != nullptr ? Start(page, size_class) : nullptr;
}

void* BucketCore::AllocHeld(std::size_t size, std::size_t align) noexcept {
  const std::size_t small = BucketRequest(size, align);
  if (small <= largest_bucket_) return Refill(ClassOf(small));
  if (void* p = align <= kDefaultAlign ? PopRecent(size) : nullptr) return p;
  Block* block = nullptr;
  while ((block = variable_.Blocks().Alloc(size, align)) == nullptr && FlushRecent()) {
  }
  return block;
}

void BucketCore::Coalesce(Block* block) noexcept { variable_.Free(block); }

bool BucketCore::FlushRecent() noexcept {
  return recent_.Flush([this](Block* block) { Coalesce(block); });
}

void* BucketCore::AllocFresh(std::size_t size, std::size_t align) noexcept {
  const std::size_t small = BucketRequest(size, align);
  if (small > largest_bucket_) return variable_.AllocFresh(size, align);
  Page* page = TakeBucket();
  if (page == nullptr) {
    page = tight_[ClassOf(small)].PopFront();
    return page != nullptr ? Start(page, ClassOf(small)) : variable_.Blocks().Alloc(size, align);
  }
  page->block_size.Set(static_cast<std::uint16_t>(SizeOfClass(ClassOf(small))));
  page->carved = 0;
  return Start(page, ClassOf(small));
}

void* BucketCore::AllocFrom(BucketCore& other, std::size_t size, std::size_t align) noexcept {
  const std::size_t small = BucketRequest(size, align);
  if (small > largest_bucket_) return other.variable_.Blocks().Alloc(size, align);
  Page* page = other.roomy_[ClassOf(small)].PopFront();
  if (page == nullptr) page = other.tight_[ClassOf(small)].PopFront();
  if (page == nullptr) return nullptr;
  page->cache.Set(cache_);
  return Start(page, ClassOf(small));
}

bool BucketCore::Free(Page* page, void* p) noexcept {
  if (page->kind.Get() != PageKind::kBucket) {
    Block* block = variable_.LiveBlock(p);
    return block != nullptr && FreeVariable(block);
  }
  if (Push(page, p)) return true;
  if (page->uncounted.Get() < 0) return false;  // The current page, and it has no live block.
  Relist(page, p);
  return true;
}

// Frees the block that runs a page's countdown down.
void BucketCore::Relist(Page* page, void* freed) noexcept {
  const std::size_t size_class = ClassOf(page->block_size.Get());
  const std::int32_t live = page->uncounted.Get();
  if (live == 0) {
    roomy_[size_class].Remove(page);
    ReleaseBucket(page);
    return;
  }
  const bool was_full = page->free == nullptr;
  page->free = ::new (freed) FreeNode{page->free};
  if (!was_full) tight_[size_class].Remove(page);
  const std::int32_t countdown = was_full ? std::clamp(live / 4, 1, kMostTightFrees) : live;
  page->countdown.Set(countdown);
  page->uncounted.Set(static_cast<std::int16_t>(live - countdown));
  (was_full ? tight_ : roomy_)[size_class].PushBack(page);
}

std::size_t BucketCore::SizeOf(const Page* page, const void* p) const noexcept {
  if (page->kind.Get() == PageKind::kBucket) return page->block_size.Get();
  const Block* block = variable_.LiveBlock(p);
  return block != nullptr ? block->Usable() : 0;
}

bool BucketCore::Resize(void* p, std::size_t size) noexcept {
  return variable_.Blocks().Resize(Block::At(Address(p)), size);
}

void BucketCore::Trim() noexcept {
  for (std::size_t size_class = 0; size_class != kSizeClasses; ++size_class) Deactivate(size_class);
  FlushRecent();
  variable_.Trim();
}

Usage BucketCore::Count() noexcept {
  const Usage held = variable_.Blocks().Count();
  const Usage recent = recent_.Count();
  Usage usage{Excess(held.bytes, recent.bytes + bucket_blocks_bytes_.Get()),
              Excess(held.blocks, recent.blocks)};
  for (std::size_t i = 0; i != table_size_; ++i) {
    if (table_[i].kind.Get() != PageKind::kBucket) continue;
    // The page counts as one variable block, whose place its own blocks take.
    const std::size_t live = LiveBlocks(table_[i]);
    usage.bytes += live * table_[i].block_size.Get();
    usage.blocks = Excess(usage.blocks, 1) + live;
  }
  return usage;
}

bool BucketCore::BucketIsSound(const Page& page) const noexcept {
  const std::size_t size = page.block_size.Get();
  if (size == 0 || size > largest_bucket_ || SizeOfClass(ClassOf(size)) != size) return false;
  if (page.carved > bucket_bytes_ || page.carved % size != 0 || page.countdown.Get() < 1) return false;
  const std::size_t carved = page.carved / size;
  std::size_t free = 0;
  for (const FreeNode* node = page.free; node != nullptr; node = node->next) {
    const std::size_t offset = Address(node) - BucketMemory(&page);
    if (++free > carved || offset >= page.carved || offset % size != 0) return false;
  }
  const bool current = current_[ClassOf(size)] == &page;
  return free + LiveBlocks(page) == carved && current == (page.uncounted.Get() < 0);
}

bool BucketCore::Validate() noexcept {
  bool sound = true;
  std::size_t listed = 0;
  const auto check = [&](Page& page) {
    if (page.kind.Get() != PageKind::kBucket || (table_ == nullptr && page.cache.Get() != cache_)) return;
    sound = sound && BucketIsSound(page);
    listed += page.uncounted.Get() == 0 || (page.uncounted.Get() > 0 && page.free != nullptr) ? 1U : 0U;
  };
  for (std::size_t i = 0; i != table_size_; ++i) check(table_[i]);
  VisitRuns(owner_.account, check);
  for (std::size_t size_class = 0; size_class != kSizeClasses; ++size_class) {
    for (const bool tight : {false, true}) {
      for (const Page* page = (tight ? tight_ : roomy_)[size_class].Front(); sound && page != nullptr;
           page = page->links.next) {
        sound = listed-- != 0 && (page->uncounted.Get() > 0) == tight &&
                page->block_size.Get() == SizeOfClass(size_class);
      }
    }
  }
  return sound && listed == 0 && variable_.Validate();
}

}  // namespace detail
STRATA_DETAIL_END
