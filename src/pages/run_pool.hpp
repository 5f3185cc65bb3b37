// Free runs of pages, coalesced and binned by length.
#pragma once

#include "strata/base/bins.hpp"
#include "strata/pages/page.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// How many pages to skip from `page` to reach an address that is a multiple of `align`.
[[nodiscard]] inline std::size_t PagesToAlign(const Page* page, std::size_t align) noexcept {
  return align <= kPageSize ? 0 : ((0 - MemoryOf(page)) & (align - 1)) >> kPageShift;
}

/// The length of a run that is sure to hold `pages` at that alignment.
[[nodiscard]] constexpr std::size_t PagesWithSlack(std::size_t pages, std::size_t align) noexcept {
  return pages + Excess(align >> kPageShift, 1);
}

/// A free run is tagged in its first and last descriptor, never in its memory, which may not be committed.
/// Its operations are O(1), under the page lock.
class RunPool : Immovable {
 public:
  /// Adds pages whose descriptors are blank, and returns the free run that they have become part of.
  Page* Add(Page* first, std::size_t pages) noexcept;
  /// A run that holds `pages` at that alignment, or null. It may miss one that is only just long enough.
  [[nodiscard]] Page* Find(std::size_t pages, std::size_t align = kPageSize) const noexcept;
  /// As `Find`, but it misses none. O(runs), so it is for a request that would otherwise fail.
  [[nodiscard]] Page* FindThoroughly(std::size_t pages, std::size_t align) const noexcept;
  /// Takes `pages` out of `run`, starting `skip` pages in, and leaves their descriptors blank.
  Page* Cut(Page* run, std::size_t skip, std::size_t pages) noexcept;

  /// Whether `page` is the first or last of one of this pool's runs.
  [[nodiscard]] bool Tags(const Page* page) const noexcept {
    return page->kind.Get() == PageKind::kFree && page->owner.Get() == Mark();
  }
  [[nodiscard]] std::size_t Pages() const noexcept { return pages_; }

 private:
  using RunBins = Bins<3, 25>;

  /// Stands in the place of a free run's owner, and tells this pool's runs from those of others.
  [[nodiscard]] AllocatorBase* Mark() const noexcept { return Pointer<AllocatorBase>(Address(this)); }
  void Insert(Page* run, std::size_t pages) noexcept;
  void Remove(Page* run) noexcept;

  std::size_t pages_ = 0;
  RunBins occupied_;
  List<Page> runs_[RunBins::kCount];
};

/// The store's ordinary free runs, which `Region::free` also lists by address.
extern RunPool g_free_runs;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
