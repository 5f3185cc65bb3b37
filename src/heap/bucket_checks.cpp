// Walking a core's lists: to validate them, and to tell whether a block is in one.
#include "bucket_pages.hpp"
#include "strata/heap/bucket_core.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

// False at a broken link. Other threads may be adding to a remote list, but what one reading of its head
// leads to stays as it is.
bool BucketCore::VisitList(const Page& page, std::uintptr_t head,
                           FunctionRef<void(std::uintptr_t)> visit) const noexcept {
  for (std::size_t left = width_ / 16; !bucket::IsEnd(head); --left) {
    const std::uint64_t next = link::Read(Pointer(head));
    if (left == 0 || !bucket::StartsBlock(page, Pointer(head), width_) ||
        !link::IsSound(Pointer(head), next, width_))
      return Unsound("a list of free blocks is broken", head);
    visit(std::exchange(head, static_cast<std::uintptr_t>(next)));
  }
  return true;
}

bool BucketCore::IsFreed(const Page* page, const void* p) const noexcept {
  if (page->kind.Get() != PageKind::kBucket) {
    const Block* block = variable_.LiveBlock(p);
    return block != nullptr ? recent_.Holds(block, block->Size()) : variable_.IsFreed(p);
  }
  bool listed = false;
  for (const std::uintptr_t head :
       {page->head, bucket::HeadOf(page->remote.load(std::memory_order_acquire), Address(p))})
    static_cast<void>(
        VisitList(*page, head, [&](std::uintptr_t block) { listed = listed || block == Address(p); }));
  return listed;
}

bool BucketCore::BucketIsSound(const Page& page) const noexcept {
  const std::size_t size = page.BlockSize();
  const std::uintptr_t memory = BucketMemory(&page);
  if (size == 0 || size > largest_bucket_ || SizeOfClass(ClassOf(size)) != size ||
      bucket::CarvedBytes(page) > bucket_bytes_)
    return Unsound("a bucket's descriptor is wrong", memory);
  const std::int32_t word = page.remote.load(std::memory_order_acquire);
  std::int32_t own = 0;
  std::int32_t remote = 0;
  if (!VisitList(page, page.head, [&own](std::uintptr_t /*block*/) { ++own; }) ||
      !VisitList(page, bucket::HeadOf(word, memory), [&remote](std::uintptr_t /*block*/) { ++remote; })) {
    return false;
  }
  const std::int32_t used = page.used.load(std::memory_order_relaxed);
  const bool adds_up = own + used == static_cast<std::int32_t>(bucket::CarvedBytes(page) / size) &&
                       remote <= used && remote == bucket::FloorOf(word) - page.threshold.Get() &&
                       (Current(size) == &page) == (page.threshold.Get() == bucket::kCurrent);
  return adds_up || Unsound("a bucket's blocks do not add up", memory);
}

bool BucketCore::Validate() noexcept {
  bool sound = true;
  std::size_t listed = 0;
  const auto check = [&](Page& page) {
    if (page.kind.Get() != PageKind::kBucket || (table_ == nullptr && page.cache.Get() != cache_)) return;
    sound = sound && BucketIsSound(page);
    const std::int32_t threshold = page.threshold.Get();
    listed += threshold != bucket::kCurrent && HasRoom(page, threshold) ? 1U : 0U;
  };
  for (std::size_t i = 0; i != table_size_; ++i) check(table_[i]);
  VisitRuns(owner_.account, check);
  for (std::size_t size_class = 0; size_class != kSizeClasses; ++size_class) {
    for (const bool tight : {false, true}) {
      for (const Page* page = (tight ? tight_ : roomy_)[size_class].Front(); sound && page != nullptr;
           page = page->links.next) {
        sound = listed-- != 0 && (page->threshold.Get() > bucket::kRoomy) == tight &&
                page->BlockSize() == SizeOfClass(size_class);
      }
    }
  }
  return sound && listed == 0 && recent_.Validate() && variable_.Validate();
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
