#include "strata/heap/bucket_core.hpp"

#include <algorithm>

#include "../platform/sanitizers.hpp"
#include "bucket_pages.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constexpr unsigned kSmallPageShift = 12;

// Never written: it has no free block to pop, and no block of it is ever pushed.
constinit Page g_no_bucket(link::kEnd);

// Field by field: the table of a buffer is closed to ASan, which would report a memset of it.
void ResetDescriptor(Page& page, PageKind kind) noexcept {
  page.head = 1;  // As the page source says of one that may hold old bytes.
  page.cache.Set(nullptr);
  page.ForgetBucket();
  page.kind.Set(kind);
}

}  // namespace

BucketCore::BucketCore(AllocatorBase& owner, ThreadCache* cache) noexcept
    : owner_(owner), cache_(cache), variable_(owner, cache) {
  owner.HasBuffer() ? UseBuffer(owner.buffer) : Restart();
}

void BucketCore::UseBuffer(std::span<std::byte> buffer) noexcept {
  buffer_ = buffer;
  const std::size_t size = buffer.size();
  const std::uintptr_t begin = Address(buffer.data());
  if (size < tune::kLeastBufferWithBuckets) {
    largest_bucket_ = 0;
    table_ = &g_no_bucket;
    table_size_ = 0;
    table_base_ = begin;
    table_shift_ = sizeof(std::size_t) * 8 - 1;
  } else {
    table_shift_ = size < tune::kLeastBufferWithFullPages ? kSmallPageShift : kPageShift;
    const std::size_t page_size = std::size_t{1} << table_shift_;
    width_ = page_size;
    largest_bucket_ = page_size / 16;
    bucket_bytes_ = page_size - Block::kHeader;
    table_ = Pointer<Page>(AlignUp(begin, alignof(Page)));
    table_base_ = AlignDown(begin, page_size);
    table_size_ = ((begin + size - 1 - table_base_) >> table_shift_) + 1;
  }
  Restart();
}

void BucketCore::Restart() noexcept {
  for (Page*& page : current_) page = &g_no_bucket;
  for (std::size_t size_class = 0; size_class != kSizeClasses; ++size_class)
    roomy_[size_class] = tight_[size_class] = {};
  for (std::uint32_t& count : tight_count_) count = 0;
  recent_.Forget();
  buckets_ = 0;
  bucket_blocks_bytes_.Set(0);
  OpenMemory(Address(table_), table_size_ * sizeof(Page));
  for (std::size_t i = 0; i != table_size_; ++i) ResetDescriptor(table_[i], PageKind::kChunk);
  const std::size_t table_bytes =
      table_size_ != 0 ? Address(table_ + table_size_) - Address(buffer_.data()) : 0;
  variable_.Restart(buffer_.subspan(table_bytes));
}

std::uintptr_t BucketCore::BucketMemory(const Page* page) const noexcept {
  return table_ != nullptr ? table_base_ + (static_cast<std::size_t>(page - table_) << table_shift_)
                           : MemoryOf(page);
}

Result<Page> BucketCore::TakeBucket() noexcept {
  if (table_ == nullptr) {
    const Result<Page> page = TakeRun(owner_.account, 1, PageKind::kBucket, cache_);
    if (page) ++buckets_;
    return page;
  }
  const Block* block = variable_.Blocks().Alloc(bucket_bytes_, bucket_bytes_ + Block::kHeader);
  if (block == nullptr) return Refusal::kFull;
  bucket_blocks_bytes_.Add(block->Size());
  ResetDescriptor(*BufferPage(block), PageKind::kBucket);
  return BufferPage(block);
}

void BucketCore::StartBucket(Page* page, std::size_t size) noexcept {
  const std::uintptr_t memory = BucketMemory(page);
  PrefetchPiece(memory, 0);
  // `Carve` hands these blocks out untouched, and an earlier bucket may have left its links in them.
  for (std::size_t piece = 0; page->head != 0 && piece < bucket_bytes_; piece += tune::kCarveBytes) {
    const std::uint32_t first =
        static_cast<std::uint32_t>(piece + size - 1) / static_cast<std::uint32_t>(size);
    if ((first + 1) * size <= bucket_bytes_) link::Spoil(Pointer(memory + first * size));
  }
  page->head = memory + link::kEnd;
  page->grains.Set(static_cast<std::uint8_t>(size / 16));
  page->carved.Set(0);
}

// The blocks of a broken list count as used from now on.
STRATA_DETAIL_NOINLINE void BucketCore::AbandonList(Page* page) noexcept {
  page->head = BucketMemory(page) + link::kEnd;
  page->used.store(static_cast<std::int16_t>(page->carved.Get() / bucket::ResidueOf(*page)),
                   std::memory_order_relaxed);
}

// A block that was written to and freed again makes a bucket seem empty while another lives. If so, the
// bucket stays for good, as a full one.
bool BucketCore::ConfirmEmpty(Page* page) noexcept {
  const std::size_t size = page->BlockSize();
  std::uintptr_t at = BucketMemory(page);
  const std::uintptr_t end = at + bucket::CarvedBytes(*page);
  while (at != end && link::LooksFree(Pointer(at))) at += size;
  if (at == end) return true;
  NoteDamage(at);
  const auto blocks = static_cast<std::int16_t>(bucket_bytes_ / size);
  page->carved.Set(static_cast<std::uint16_t>(bucket::Scale(*page, bucket_bytes_ / size * size)));
  AbandonList(page);
  page->threshold.Set(blocks);
  page->remote.store(blocks);
  return false;
}

void BucketCore::ReleaseBucket(Page* page) noexcept {
  if (!ConfirmEmpty(page)) return;
  if (table_ == nullptr) {
    --buckets_;
    ReleaseRun(owner_.account, page);
  } else {
    ResetDescriptor(*page, PageKind::kChunk);
    Block* block = Block::At(BucketMemory(page));
    bucket_blocks_bytes_.Subtract(block->Size());
    variable_.Free(block);
  }
}

// An idle page is in no cache. Fetching a piece ahead of its use halves the time of a load.
void BucketCore::PrefetchPiece(std::uintptr_t memory, std::size_t offset) const noexcept {
  for (std::size_t at = offset; at < Min(offset + tune::kCarveBytes, bucket_bytes_); at += 64)
    Prefetch(memory + at);
}

// The first block that has never been used, if the page has one. It links the others that start in the same
// 4 KiB piece, but only once the caller has had the piece's first. So a page fault falls on the caller's own
// write, and not inside the heap, where a thread that wants to pause this one would wait for it.
void* BucketCore::Carve(Page* page) noexcept {
  const std::size_t size = page->BlockSize();
  const std::size_t from = bucket::CarvedBytes(*page);
  if (from + size > bucket_bytes_) return nullptr;
  const std::uintptr_t memory = BucketMemory(page);
  std::uintptr_t at = memory + from + size;
  if (from % tune::kCarveBytes >= size) {
    link::Spoil(Pointer(memory + from));
    const std::uintptr_t end = memory + Min(AlignUp(from, tune::kCarveBytes), bucket_bytes_ - size + 1);
    PrefetchPiece(memory, AlignUp(from, tune::kCarveBytes));
    if (at < end) {
      page->head = at;
      for (at += size; at < end; at += size) link::Write(Pointer(at - size), at);
      link::Write(Pointer(at - size), memory + link::kEnd);
    }
  }
  page->carved.Set(static_cast<std::uint16_t>(bucket::Scale(*page, at - memory)));
  bucket::AddUsed(page, 1);
  return Pointer(memory + from);
}

STRATA_DETAIL_INLINE bool BucketCore::IsShared() const noexcept {
  return cache_ != nullptr &&
         cache_->sharing.load(std::memory_order_relaxed) != ThreadCache::Sharing::kPrivate;
}

// For assertions.
inline bool BucketCore::HoldsLists() const noexcept {
  return cache_ == nullptr || cache_->sharing.load() != ThreadCache::Sharing::kShared ||
         HoldsLock(LockRank::kCache);
}

STRATA_DETAIL_INLINE void BucketCore::SetThreshold(Page* page, std::int32_t threshold,
                                                   bool shared) const noexcept {
  STRATA_DETAIL_ASSERT(HoldsLists() && page->kind.Get() == PageKind::kBucket && page->cache.Get() == cache_);
  bucket::SetThreshold(page, threshold, shared);
}

bool BucketCore::HasRoom(const Page& page, std::int32_t live) const noexcept {
  return static_cast<std::size_t>(live + 1) * page.BlockSize() <= bucket_bytes_;
}

// Other threads' frees come before blocks that were never used, which would touch more of the page.
void* BucketCore::TakeFrom(Page* current) noexcept {
  if (current == &g_no_bucket) return nullptr;
  do {
    if (void* p = bucket::Pop(current, width_)) return p;
    const auto used = static_cast<std::uint32_t>(current->used.load(std::memory_order_relaxed));
    if (!bucket::IsEnd(current->head) || used * bucket::ResidueOf(*current) != current->carved.Get())
        [[unlikely]] {
      NoteDamage(AlignDown(current->head, 16));
      AbandonList(current);
    }
  } while (bucket::TakeRemote(current));
  return Carve(current);
}

STRATA_DETAIL_INLINE void BucketCore::SetCurrent(std::size_t size_class, Page* page) noexcept {
  std::size_t grains = SizeOfClass(size_class) / 16;
  do {
    current_[grains] = page;
  } while (grains-- != 0 && kClassOfGrains[grains] == size_class);
}

// Puts the current page of a class where it belongs.
STRATA_DETAIL_INLINE void BucketCore::Deactivate(std::size_t size_class) noexcept {
  Page* page = Current(SizeOfClass(size_class));
  if (page == &g_no_bucket) return;
  SetCurrent(size_class, &g_no_bucket);
  const std::int32_t live = bucket::Live(*page);
  if (live == 0) {
    ReleaseBucket(page);
    return;
  }
  const bool roomy = HasRoom(*page, live);
  if (roomy) roomy_[size_class].PushBack(page);
  const bool shared = IsShared();
  SetThreshold(page, roomy ? bucket::kRoomy : live, shared);
  if (shared) Relist(page);  // Other threads may have freed since it was counted.
}

// Makes a page that is in no list, and has room, current. Null only if its list was broken.
STRATA_DETAIL_INLINE void* BucketCore::Activate(Page* page, std::size_t size_class) noexcept {
  STRATA_DETAIL_ASSERT(Current(SizeOfClass(size_class)) == &g_no_bucket);
  SetThreshold(page, bucket::kCurrent, IsShared());
  SetCurrent(size_class, page);
  void* p = TakeFrom(page);
  if (p == nullptr) [[unlikely]] {
    Deactivate(size_class);
  }
  return p;
}

// Moves a page that is below its threshold to the next list, or releases it.
STRATA_DETAIL_INLINE void BucketCore::Relist(Page* page, std::int32_t live, bool shared) noexcept {
  STRATA_DETAIL_ASSERT(HoldsLists());
  const std::int32_t threshold = page->threshold.Get();
  if (live >= threshold || threshold == bucket::kCurrent) return;
  const std::size_t size_class = ClassOf(page->BlockSize());
  std::int32_t next = bucket::kRoomy;
  if (threshold == bucket::kRoomy) {
    roomy_[size_class].Remove(page);
  } else if (HasRoom(*page, threshold)) {
    tight_[size_class].Remove(page);
    --tight_count_[size_class];
  } else if (const std::int32_t tight = threshold - std::clamp((threshold - 1) / 4, 1, tune::kMostTightFrees);
             live >= tight) {
    next = tight;
  }
  if (live == 0) {
    ReleaseBucket(page);
    return;
  }
  (next != bucket::kRoomy ? tight_ : roomy_)[size_class].PushBack(page);
  tight_count_[size_class] += next != bucket::kRoomy ? 1 : 0;
  SetThreshold(page, next, shared);
}

void BucketCore::Relist(Page* page) noexcept { Relist(page, bucket::Live(*page), IsShared()); }

Page* BucketCore::PopTight(std::size_t size_class) noexcept {
  Page* page = tight_[size_class].PopFront();
  tight_count_[size_class] -= page != nullptr ? 1 : 0;
  return page;
}

void* BucketCore::AllocHeld(std::size_t size, std::size_t align) noexcept {
  STRATA_DETAIL_ASSERT(HoldsLists());
  if (const std::size_t request = BucketRequest(size, align); request <= largest_bucket_) {
    const std::size_t size_class = ClassOf(request);
    Deactivate(size_class);
    Page* page = roomy_[size_class].PopFront();
    if (page == nullptr && tight_count_[size_class] >= tune::kManyTight) page = PopTight(size_class);
    return page != nullptr ? Activate(page, size_class) : nullptr;
  }
  Block* block = nullptr;
  while ((block = variable_.Blocks().Alloc(size, align)) == nullptr && FlushRecent()) {
  }
  return block;
}

void BucketCore::Coalesce(Block* block) noexcept {
  STRATA_DETAIL_ASSERT(HoldsLists());
  variable_.Free(block);
}

void BucketCore::CoalesceRemotely(Block* block) noexcept {
  STRATA_DETAIL_ASSERT(HoldsLists());
  if (Block* hole = variable_.Free(block); hole != nullptr && hole->Size() > 256 * kKiB)
    variable_.ReleasePagesOf(hole);
}

bool BucketCore::FlushRecent() noexcept {
  return recent_.Flush([this](Block* block) { Coalesce(block); });
}

Result<void> BucketCore::AllocFresh(std::size_t size, std::size_t align) noexcept {
  STRATA_DETAIL_ASSERT(HoldsLists());
  const std::size_t request = BucketRequest(size, align);
  if (request > largest_bucket_) {
    const Result<Block> block = variable_.AllocFresh(size, align);
    return {block ? block.value : variable_.Blocks().AllocThoroughly(size, align), block.refusal};
  }
  const std::size_t size_class = ClassOf(request);
  auto [page, refusal] = TakeBucket();
  if (page != nullptr) {
    StartBucket(page, SizeOfClass(size_class));
  } else {
    page = PopTight(size_class);
  }
  return {page != nullptr ? Activate(page, size_class) : variable_.Blocks().AllocThoroughly(size, align),
          refusal};
}

void* BucketCore::AllocFrom(BucketCore& other, std::size_t size, std::size_t align) noexcept {
  const std::size_t request = BucketRequest(size, align);
  if (request > largest_bucket_) return other.variable_.Blocks().Alloc(size, align);
  Page* page = other.roomy_[ClassOf(request)].PopFront();
  if (page == nullptr) page = other.PopTight(ClassOf(request));
  if (page == nullptr) return nullptr;
  ++buckets_;
  page->cache.Set(cache_);
  return Activate(page, ClassOf(request));
}

bool BucketCore::Free(Page* page, void* p) noexcept {
  if (SizeOf(page, p) != 0 && link::LooksFree(p)) [[unlikely]] {
    if (IsFreed(page, p)) return false;
    link::Spoil(p);
  }
  if (page->kind.Get() == PageKind::kBucket) return FreeInBucket(page, p);
  Block* block = variable_.LiveBlock(p);
  return block != nullptr && FreeVariable(block, [this](Block* displaced) { Coalesce(displaced); });
}

bool BucketCore::FreeInBucket(Page* page, void* p) noexcept {
  const std::int32_t live = bucket::Live(*page);
  if (live <= 0 || !bucket::LooksLive(*page, p, width_)) return false;
  bucket::PushAnyway(page, p, page->used.load(std::memory_order_relaxed));
  const bool shared = IsShared();
  Relist(page, shared ? bucket::Live(*page) : live - 1, shared);
  return true;
}

void BucketCore::FreeRemotely(Page* page, void* p) noexcept {
  bucket::PushRemoteAnyway(page, p);
  Relist(page);
}

std::size_t BucketCore::SizeOf(const Page* page, const void* p) const noexcept {
  if (page->kind.Get() == PageKind::kBucket)
    return bucket::StartsBlock(*page, p, width_) ? page->BlockSize() : 0;
  const Block* block = variable_.LiveBlock(p);
  return block != nullptr ? block->Usable() : 0;
}

bool BucketCore::Resize(void* p, std::size_t size) noexcept {
  return variable_.Blocks().Resize(Block::At(Address(p)), size);
}

void BucketCore::Trim() noexcept {
  for (std::size_t size_class = 0; size_class != kSizeClasses; ++size_class) {
    Deactivate(size_class);
    if (!IsShared()) continue;
    // Frees that raced may have emptied a page unnoticed.
    for (const List<Page>* list : {&tight_[size_class], &roomy_[size_class]}) {
      for (Page* page = list->Front(); page != nullptr;) Relist(std::exchange(page, page->links.next));
    }
  }
  FlushRecent();
  variable_.Trim();
}

bool BucketCore::TrimSome(Allowance& allowance) noexcept {
  for (std::size_t size_class = 0; size_class != kSizeClasses; ++size_class) {
    if (Current(SizeOfClass(size_class)) == &g_no_bucket) continue;
    if (!allowance) return false;
    allowance.Spend(1);
    Deactivate(size_class);
  }
  if (!allowance) return false;
  recent_.Flush([&](Block* block) {
    allowance.Spend(1);
    Coalesce(block);
  });
  return variable_.TrimSome(allowance);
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
    usage.bytes += live * table_[i].BlockSize();
    usage.blocks = Excess(usage.blocks, 1) + live;
  }
  return usage;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
