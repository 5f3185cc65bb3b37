// A bucket: a page of equal blocks, which its owner and other threads free into at the same time.
#pragma once

#include "strata/core/free_words.hpp"
#include "strata/heap/size_classes.hpp"
#include "strata/pages/page.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// Three fields of a `Page` count a bucket's blocks:
///
///   used       Blocks that are not on the owner's list, `head`. Only the owner writes it.
///   threshold  With fewer live blocks, the bucket must change lists. Written under the cache's lock.
///   remote     One word: the head of the list of other threads' frees, and the floor, which is `threshold`
///              plus the length of that list. Others change it only by compare-and-swap.
///
/// So `used - floor + threshold` blocks are live, and for the owner and for others alike, one comparison of
/// `used` with the floor says whether a free may pass without the lock. Every free is published with release
/// as its last access to the page, and `Live` reads with acquire. Outside the current bucket both counts move
/// only one way, so a stale reading is too high, and whoever reads 0 under the lock may release the page.
/// Two frees that race may both pass the threshold; the next free, or `Trim`, then notices.
namespace detail::bucket {

// The parts of the word. The floor is never negative, so adding to it leaves the rest alone.
inline constexpr std::int32_t kFloor = 0xFFFF;
inline constexpr std::int32_t kHasHead = 1 << 16;
/// A block of this bucket waits in its cache's inbox, and whoever frees that one will look at the threshold.
inline constexpr std::int32_t kPosted = 2 << 16;
inline constexpr int kHeadShift = 16;
inline constexpr std::int32_t kHeadOffset = kPageSize - 16;

[[nodiscard]] constexpr std::int16_t FloorOf(std::int32_t word) noexcept {
  return static_cast<std::int16_t>(word & kFloor);
}

static_assert(link::kWidest == kPageSize);

/// `inside` is any address in the bucket.
[[nodiscard]] inline std::uintptr_t HeadOf(std::int32_t word, std::uintptr_t inside) noexcept {
  const auto offset = static_cast<std::uintptr_t>((word >> kHeadShift) & kHeadOffset);
  return AlignDown(inside, kPageSize) + ((word & kHasHead) != 0 ? offset : link::kEnd);
}

[[nodiscard]] constexpr bool IsEnd(std::uintptr_t head) noexcept { return (head & link::kEnd) != 0; }

// One multiplication tells a block's start from any other offset. With m = 2^32 / size + 1, the offset of
// block n times m is n times a small residue, modulo 2^32, and any other offset gives at least m.
constexpr auto kMultiplierOfGrains = [] {
  std::array<std::uint32_t, kLargestBucket / 16 + 1> multipliers{};
  for (std::size_t grains = 1; grains != multipliers.size(); ++grains)
    multipliers[grains] = static_cast<std::uint32_t>((std::uint64_t{1} << 28) / grains + 1);
  return multipliers;
}();

[[nodiscard]] STRATA_DETAIL_INLINE std::uint32_t Scale(const Page& page, std::size_t offset) noexcept {
  return static_cast<std::uint32_t>(offset) * kMultiplierOfGrains[page.grains.Get()];
}
[[nodiscard]] inline std::uint32_t ResidueOf(const Page& page) noexcept {
  return Scale(page, page.BlockSize());
}
[[nodiscard]] inline std::size_t CarvedBytes(const Page& page) noexcept {
  return page.carved.Get() / ResidueOf(page) * page.BlockSize();
}

/// Whether a block that has been made starts at `p`. `width` is the size at which the bucket is aligned.
[[nodiscard]] STRATA_DETAIL_INLINE bool StartsBlock(const Page& page, const void* p,
                                                    std::size_t width = kPageSize) noexcept {
  return Scale(page, Address(p) & (width - 1)) < page.carved.Get();
}
/// Whether `p` may be freed without a closer look.
[[nodiscard]] STRATA_DETAIL_INLINE bool LooksLive(const Page& page, const void* p,
                                                  std::size_t width = kPageSize) noexcept {
  return StartsBlock(page, p, width) && !link::LooksFree(p);
}

/// Any thread. Exact while no other is at work.
[[nodiscard]] inline std::int32_t Live(const Page& page) noexcept {
  const std::int32_t floor = FloorOf(page.remote.load(std::memory_order_acquire));
  return page.used.load(std::memory_order_acquire) - floor + page.threshold.Get();
}

STRATA_DETAIL_INLINE void AddUsed(Page* page, std::int32_t blocks) noexcept {
  page->used.store(static_cast<std::int16_t>(page->used.load(std::memory_order_relaxed) + blocks),
                   std::memory_order_relaxed);
}

/// The owner, on a current bucket. Null if its own list is empty or broken.
[[nodiscard]] STRATA_DETAIL_INLINE void* Pop(Page* page, std::size_t width = kPageSize) noexcept {
  if (IsEnd(page->head)) [[unlikely]] {
    return nullptr;
  }
  void* block = Pointer(page->head);
  const std::uint64_t step = link::ReadStep(block);
  if (!link::IsSoundStep(step, width)) [[unlikely]] {
    return nullptr;
  }
  page->head = Address(block) ^ static_cast<std::uintptr_t>(step);
  if constexpr (kDebug) Prefetch(page->head);  // It has lain in the quarantine, and so in no cache.
  link::Spoil(block);
  folded::Increment(page->used);
  return NotNull(block);
}

/// The owner, which has read `used`.
STRATA_DETAIL_INLINE void PushAnyway(Page* page, void* p, std::int16_t used) noexcept {
  link::Write(p, page->head);
  page->head = Address(p);
  page->used.store(--used, std::memory_order_release);
}

/// The owner. Frees a block unless it looks wrong, or its page is no bucket or has to change lists.
[[nodiscard]] STRATA_DETAIL_INLINE bool Push(Page* page, void* p, std::size_t width = kPageSize) noexcept {
  const std::int16_t used = page->used.load(std::memory_order_relaxed);
  // The tests of `LooksLive` are spelt out, since g++ puts a jump on the usual way if they are joined.
  if (!folded::ExceedsLowHalf(used, page->remote)) [[unlikely]] {
    return false;
  }
  if (!StartsBlock(*page, p, width)) [[unlikely]] {
    return false;
  }
  if (link::LooksFree(p)) [[unlikely]] {
    return false;
  }
  PushAnyway(page, p, used);
  return true;
}

/// Blocks of one bucket that are linked from `first` to `last`.
struct Chain {
  void* first;
  void* last;
  std::int32_t blocks;
};

/// Puts `chain` at the head of the remote list if the word is still `word`. The list is only ever taken
/// whole, so a head that has come back is still the right successor.
[[nodiscard]] STRATA_DETAIL_INLINE bool TryLink(Page* page, Chain chain, std::int32_t& word,
                                                std::int32_t keep) noexcept {
  link::Write(chain.last, HeadOf(word, Address(chain.last)));
  const std::int32_t head = static_cast<std::int32_t>(Address(chain.first) % kPageSize) & kHeadOffset;
  const std::int32_t linked = ((word & (kFloor | keep)) + chain.blocks) | head << kHeadShift | kHasHead;
  return page->remote.compare_exchange_weak(word, linked, std::memory_order_acq_rel,
                                            std::memory_order_acquire);
}

/// Any thread, on a bucket of a shared cache. It pushes even past the threshold, so the caller must hold one
/// more block of the bucket, and free that next.
inline void PushChain(Page* page, Chain chain) noexcept {
  for (std::int32_t word = page->remote.load(std::memory_order_relaxed);
       !TryLink(page, chain, word, kPosted);) {
  }
}

/// Any thread, on a bucket of a shared cache. Frees a block unless the bucket has to change lists.
[[nodiscard]] STRATA_DETAIL_INLINE bool PushRemote(Page* page, void* p) noexcept {
  std::int32_t word = page->remote.load(std::memory_order_acquire);
  do {
    if (page->used.load(std::memory_order_relaxed) <= FloorOf(word) && (word & kPosted) == 0) return false;
  } while (!TryLink(page, {p, p, 1}, word, kPosted));
  return true;
}

/// Frees `p` when the cache's lock cannot be had. False if the caller must post `p` to the inbox. One posted
/// block is enough to have the bucket relisted, so later frees see `kPosted` and are pushed.
[[nodiscard]] inline bool PushOrFlag(Page* page, void* p) noexcept {
  while (!PushRemote(page, p)) {
    if ((page->remote.fetch_or(kPosted, std::memory_order_acq_rel) & kPosted) == 0) return false;
  }
  return true;
}

/// Under the cache's lock. It pushes even past the threshold, so the caller must relist the bucket next. That
/// also covers the frees that skipped the threshold because the bucket had `kPosted`.
inline void PushRemoteAnyway(Page* page, void* p) noexcept {
  for (std::int32_t word = page->remote.load(std::memory_order_relaxed);
       !TryLink(page, {p, p, 1}, word, 0);) {
  }
}

/// Under the cache's lock. It changes the word, so a sender that judged by the old threshold tries again.
inline void SetThreshold(Page* page, std::int32_t threshold, bool shared) noexcept {
  const std::int32_t change = threshold - page->threshold.Get();
  page->threshold.Set(static_cast<std::int16_t>(threshold));
  if (shared) {
    page->remote.fetch_add(change, std::memory_order_acq_rel);
  } else {
    page->remote.store(page->remote.load(std::memory_order_relaxed) + change, std::memory_order_relaxed);
  }
}

/// The threshold of a bucket that its size class allocates from. It never gets there.
inline constexpr std::int32_t kCurrent = 0;
/// The threshold of a bucket that stays in its list until it is empty.
inline constexpr std::int32_t kRoomy = 1;

/// The owner, on a current bucket whose own list is empty: makes the remote list its own, in O(1).
[[nodiscard]] inline bool TakeRemote(Page* page) noexcept {
  if ((page->remote.load(std::memory_order_relaxed) & kHasHead) == 0) return false;
  const std::int32_t word = page->remote.exchange(kCurrent, std::memory_order_acq_rel);
  page->head = HeadOf(word, MemoryOf(page));
  AddUsed(page, kCurrent - FloorOf(word));
  return true;
}

}  // namespace detail::bucket
}  // namespace STRATA_DETAIL_NAMESPACE
