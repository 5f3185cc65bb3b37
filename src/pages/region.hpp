// Regions: stretches of address space, each with a flat table of page descriptors.
// Where the OS allows, a region reserves nothing: it starts far from other mappings, and grows in place.
// Lookups are lock-free. Everything else runs under the page lock, which it lets go of for system calls.
#pragma once

#include <span>

#include "bitmap.hpp"
#include "group.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// It lives in front of its own table. Once published, the two are never unmapped, since a lookup may be
/// reading them; they serve a later region instead. So a lookup reads `usable` first, and then `base`.
struct Region {
  [[nodiscard]] std::size_t IndexOf(const Page* page) const noexcept {
    return static_cast<std::size_t>(page - table);
  }
  [[nodiscard]] std::uintptr_t AddressOf(std::size_t index) const noexcept {
    return base.Get() + (index << kPageShift);
  }

  [[nodiscard]] std::size_t FirstPageOf(const Group& group) const noexcept {
    return static_cast<std::size_t>(&group - groups) * kGroupPages;
  }
  [[nodiscard]] bool GrowsInPlace() const noexcept { return pages_end != 0; }

  /// Makes the first `pages` pages and their descriptors usable. False if the OS refuses. If another mapping
  /// is in the way, `capacity` falls.
  [[nodiscard]] bool Grow(std::size_t pages) noexcept;
  /// In a linear memory, in place of `Grow`: adds the pages that are missing, or more. Returns the first of
  /// them, or `Bitmap::kNone`. Any pages between the old end and that one are malloc's.
  [[nodiscard]] std::size_t Extend(std::size_t pages) noexcept;

  Relaxed<std::uintptr_t> base;
  Page* table = nullptr;
  std::size_t table_size = 0;
  Region* next_unused = nullptr;
  std::size_t capacity = 0;            ///< In pages, as are the next three.
  std::atomic<std::size_t> usable{0};  ///< Stored with release, after the descriptors can be read.
  std::size_t top = 0;                 ///< From here on, no page is part of a run.
  std::size_t granule = 1;             ///< Pages in an OS page.
  Group* groups = nullptr;             ///< Null in the caller's block and in a linear memory.
  Bitmap with_idle;                    ///< The groups that may have idle pages.
  Bitmap free;                         ///< The first pages of the store's free runs.
  Bitmap huge;                         ///< The first pages of huge blocks.
  std::uint32_t number = 0;
  unsigned growers = 0;            ///< Threads that are in `Grow`'s system calls.
  std::uintptr_t reservation = 0;  ///< 0 if it has none.
  // If it grows in place, how far its table and its pages are mapped.
  std::uintptr_t table_end = 0;
  std::uintptr_t pages_end = 0;
};

/// Some entries may be null.
[[nodiscard]] std::span<const std::atomic<Region*>> Regions() noexcept;

/// Adds a region that has room for `pages`. Null if the OS refuses, or the library lives in
/// the caller's block. This and `RemoveRegion` also need `g_system_lock`.
[[nodiscard]] Region* AddRegion(std::size_t pages) noexcept;

/// Releases a reserved region that has no runs. Never the first.
void RemoveRegion(Region& region) noexcept;
/// In the child of a `fork`, where the other threads are gone.
void ForgetGrowers() noexcept;

/// Makes `block` the one and only region. False if there is a region already, other than this block.
[[nodiscard]] bool UseBlock(std::span<std::byte> block, bool is_zero) noexcept;
[[nodiscard]] bool UsesBlock() noexcept;
/// See `platform::Machine`. False until a region has been reserved.
[[nodiscard]] bool DiscardDecommits() noexcept;

/// Commits the OS pages that the range touches. Without the page lock.
[[nodiscard]] bool CommitCovering(std::uintptr_t begin, std::uintptr_t end) noexcept;

extern std::atomic<Region*> g_regions[];

[[nodiscard]] Region& FarRegionOf(const Page* page) noexcept;

[[nodiscard]] inline Region& RegionOf(const Page* page) noexcept {
  Region& first = *g_regions[0].load(std::memory_order_acquire);
  return Address(page) - Address(first.table) < first.table_size * sizeof(Page) ? first : FarRegionOf(page);
}

/// A page's id is 32 bits, which keeps descriptors to a cache line. It is never 0.
inline constexpr unsigned kPageIndexBits = 24;

[[nodiscard]] inline std::uint32_t IdOf(const Region& region, const Page* page) noexcept {
  return ((region.number + 1) << kPageIndexBits) | static_cast<std::uint32_t>(region.IndexOf(page));
}

[[nodiscard]] inline Page* PageWithId(std::uint32_t id) noexcept {
  const Region& region = *g_regions[(id >> kPageIndexBits) - 1].load(std::memory_order_relaxed);
  return region.table + (id & ((1U << kPageIndexBits) - 1));
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
