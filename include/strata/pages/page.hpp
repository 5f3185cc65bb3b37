// The descriptor of a page, and the map from an address to it.
#pragma once

#include "strata/base/folded.hpp"
#include "strata/base/list.hpp"
#include "strata/base/overlay.hpp"
#include "strata/threads/mutex.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

class AllocatorBase;
struct ThreadCache;

inline constexpr unsigned kPageShift = 14;
inline constexpr std::size_t kPageSize = std::size_t{1} << kPageShift;

[[nodiscard]] constexpr std::size_t PagesFor(std::size_t bytes) noexcept {
  return (bytes + (kPageSize - 1)) >> kPageShift;
}

[[nodiscard]] constexpr std::size_t PageBytes(std::size_t pages) noexcept { return pages << kPageShift; }

/// Pages are handed out in runs. The kinds from `kBucket` on belong to an allocator.
enum class PageKind : std::uint8_t {
  kNone,         ///< Unused, or inside a run that marks only its ends.
  kFree,         ///< The first or last page of a free run.
  kBookkeeping,  ///< The library's own.
  kEnded,        ///< Debug variant: of an ended lifetime, and held back from reuse.
  kGuarded,      ///< One block with a guard. Every `head` leads to its record, which starts with its owner.
  kBucket,       ///< Equal small blocks.
  kChunk,        ///< Whatever its engine lays out. Every page of the run is marked.
  kHuge,         ///< One block. Only the first page is marked, so that its size costs nothing.
};

/// All zero is a valid descriptor, of an unused page. Whoever holds a live block may read `kind`, `owner`,
/// `cache` and `grains` of its page: they change only while it has none, `cache` aside.
struct alignas(64) Page {
  Page() noexcept = default;
  constexpr explicit Page(std::uintptr_t its_head) noexcept : head(its_head) {}

  // These belong to the run's engine, and `bucket.hpp` explains the last three. The page source zeroes them
  // when the run changes hands.
  std::uintptr_t head = 0;       ///< Of a bucket's free blocks; in a chunk, a position.
  Published<ThreadCache> cache;  ///< In a `Heap`, the thread cache that owns it.
  std::atomic<std::int16_t> used{0};
  Relaxed<std::int16_t> threshold;
  std::atomic<std::int32_t> remote{0};
  Links<Page> links;  ///< In a free run, the page source's.

  // These belong to the page source, under its lock.
  Relaxed<AllocatorBase*> owner;
  Relaxed<std::uint32_t> next_run;  ///< Ids, in the account's list. 0 in the inner pages of a chunk.
  std::uint32_t previous_run = 0;
  std::uint32_t pages = 0;  ///< The run's length, or in an inner page, the distance to its first.
  Relaxed<PageKind> kind;

  // A bucket's. In an ended or guarded run, `carved` is its `Protection`.
  Relaxed<std::uint8_t> grains;   ///< The size of its blocks over 16.
  Relaxed<std::uint16_t> carved;  ///< How many blocks have been made, times `bucket::ResidueOf`.

  [[nodiscard]] bool IsInner() const noexcept { return next_run.Get() == 0; }
  [[nodiscard]] Page* Run() noexcept { return IsInner() ? this - pages : this; }
  [[nodiscard]] std::size_t Bytes() const noexcept { return std::size_t{pages} << kPageShift; }
  [[nodiscard]] std::size_t BlockSize() const noexcept { return std::size_t{grains.Get()} * 16; }

  void ForgetBucket() noexcept {
    used.store(0, std::memory_order_relaxed);
    threshold.Set(0);
    remote.store(0, std::memory_order_relaxed);
    grains.Set(0);
  }
};
static_assert(sizeof(Page) == 64);

/// The first region of address space, where nearly every program's pages all lie. `size` is stored last,
/// with release, and covers only descriptors that can be read.
struct PageMap {
  std::atomic<std::size_t> size{0};
  Relaxed<std::uintptr_t> base;
  Relaxed<Page*> table;
};
extern STRATA_DETAIL_DATA PageMap g_page_map;

/// Sets `page` if `p` lies in the first region. Safe on any address.
[[nodiscard]] STRATA_DETAIL_INLINE bool FindNearPage(const void* p, Page*& page) noexcept {
  const std::size_t size = g_page_map.size.load(std::memory_order_acquire);
  const std::uintptr_t offset = folded::Subtract(Address(p), g_page_map.base);
  if (offset >= size) [[unlikely]] {
    return false;
  }
  page = static_cast<Page*>(NotNull(folded::Element(g_page_map.table, offset >> kPageShift)));
  return true;
}

[[nodiscard]] Page* FindFarPage(const void* p) noexcept;
[[nodiscard]] std::uintptr_t FarMemoryOf(const Page* page) noexcept;

/// The descriptor of the page at `p`, or null outside Strata's address space. Safe on any address.
[[nodiscard]] STRATA_DETAIL_INLINE Page* FindPage(const void* p) noexcept {
  Page* page = nullptr;
  return FindNearPage(p, page) ? page : FindFarPage(p);
}

/// The address of the page that a descriptor describes.
[[nodiscard]] inline std::uintptr_t MemoryOf(const Page* page) noexcept {
  const std::size_t pages = g_page_map.size.load(std::memory_order_acquire) >> kPageShift;
  const std::size_t index = (Address(page) - Address(g_page_map.table.Get())) / sizeof(Page);
  return index < pages ? g_page_map.base.Get() + (index << kPageShift) : FarMemoryOf(page);
}

/// The allocator whose pages hold `p`, or null. Safe on any address; takes a lock only where `p` is in
/// Strata's address space but in no marked page.
[[nodiscard]] AllocatorBase* OwnerOf(const void* p) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
