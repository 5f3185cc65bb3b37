#include "address_space.hpp"

#include "../platform/os.hpp"
#include "../platform/sanitizers.hpp"
#include "page_lock.hpp"
#include "page_store.hpp"
#include "run_pool.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::store {
namespace {

// Whole groups of regions that grow in place. To `backing` they are free and unbacked.
constinit RunPool g_unmapped;

// The whole groups among free pages.
bool UnmapWithin(Region& region, std::size_t from, std::size_t to) noexcept {
  from = AlignUp(from, kGroupPages);
  to = AlignDown(to, kGroupPages);
  // A thread that is late to map these addresses must find them taken.
  if (from >= to || region.growers != 0) return false;
  Withdraw(region, from, to);
  bool unmapped = false;
  {
    const PagesUnlocked unlocked;
    OpenMemory(region.AddressOf(from), PageBytes(to - from));
    unmapped = os::Unmap(region.AddressOf(from), PageBytes(to - from));
  }
  if (unmapped) {
    backing::Give(region, from, to, PageState::kUnbacked);
    g_unmapped.Add(region.table + from, to - from);
  } else {
    Give(region.table + from, to - from, PageState::kUntouched);
  }
  return unmapped;
}

bool UnmapFreeGroups(Region& region) noexcept {
  std::size_t start = region.top;
  bool any = UnmapWithin(region, start, region.usable.load());
  for (std::size_t runs = 1; start != 0 && (start = region.free.FindLast(start - 1)) != Bitmap::kNone;
       ++runs) {
    any = UnmapWithin(region, start, start + region.table[start].pages) || any;
    if (runs % tune::kRunsPerHold == 0) YieldPageLock();
  }
  return any;
}

}  // namespace

bool ReleaseAddressSpace() noexcept {
  bool any = false;
  for (const auto& entry : Regions()) {
    Region* region = entry.load();
    if (region != nullptr && region->GrowsInPlace()) {
      any = UnmapFreeGroups(*region) || any;
    } else if (region != nullptr && region->number != 0 && region->top == 0 && region->growers == 0) {
      backing::Forget(*region);
      RemoveRegion(*region);
      any = true;
    }
  }
  return any;
}

Page* FindUnmapped(std::size_t pages, Region* growing) noexcept {
  if (g_unmapped.Pages() == 0) return nullptr;
  if (Page* run = g_unmapped.Find(pages)) return run;
  Page* top = growing != nullptr && growing->top != 0 ? growing->table + growing->top : nullptr;
  return top != nullptr && g_unmapped.Tags(top - 1) ? top - top[-1].pages : nullptr;
}

bool MapAgain(Page* run, std::size_t pages) noexcept {
  Region& region = RegionOf(run);
  pages = Min(AlignUp(pages, kGroupPages), run->pages);
  g_unmapped.Cut(run, 0, pages);
  os::MapResult mapping{};
  {
    const PagesUnlocked unlocked;
    mapping = os::MapAt(MemoryOf(run), PageBytes(pages));
  }
  if (mapping == os::MapResult::kDone) AddFree(region, run, pages);
  if (mapping == os::MapResult::kNoMemory) g_unmapped.Add(run, pages);
  return mapping != os::MapResult::kNoMemory;
}

void MapAgainAt(Region& region, Page* first, std::size_t pages) noexcept {
  if (region.IndexOf(first) == region.top) return;
  const std::size_t free = g_free_runs.Tags(first) ? first->pages : 0;
  if (free < pages && g_unmapped.Tags(first + free)) MapAgain(first + free, pages - free);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::store
