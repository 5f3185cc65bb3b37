// Growing a huge block by moving its pages instead of its bytes.

#include "../platform/os.hpp"
#include "../platform/sanitizers.hpp"
#include "accounts.hpp"
#include "page_lock.hpp"
#include "page_source.hpp"
#include "runs.hpp"
#include "sparse.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// Moves whole groups of the target, so that the kernel's mappings split only at their edges and stay few.
// Returns how many pages from the start have lost their memory for sure.
std::size_t MoveContents(std::uintptr_t from, std::uintptr_t to, std::size_t pages, bool remap) noexcept {
  const std::size_t whole = remap ? PageBytes(AlignDown(pages, kGroupPages)) : 0;
  std::size_t unbacked = whole;
  if (whole != 0 && !os::Move(from, to, whole)) {
    for (std::size_t at = 0; at != whole; at += kGroupBytes) {
      if (os::CanMove() && os::Move(from + at, to + at, kGroupBytes)) continue;
      CopySparsely(to + at, from + at, kGroupBytes);
      unbacked = Min(unbacked, at);
    }
  }
  CopySparsely(to + whole, from + whole, PageBytes(pages) - whole);
  return unbacked >> kPageShift;
}

// What was unwritten in a huge page stays resident wherever it moves.
void CarryDoubts(const Page* run, const Page* target) noexcept {
  const std::size_t from = RegionOf(run).IndexOf(run);
  const std::size_t to = RegionOf(target).IndexOf(target);
  for (std::size_t at = 0; at + kGroupPages <= run->pages; at += kGroupPages) {
    if (huge::HasUnwritten(RegionOf(run), from + at, from + at + kGroupPages))
      huge::Doubt(RegionOf(target), to + at, to + at + kGroupPages);
  }
}

// Only whole groups count as unbacked: the kernel may fill a part of one to make a huge page.
void GiveMovedFrom(Page* first, std::size_t pages, std::size_t unbacked) noexcept {
  const std::size_t index = RegionOf(first).IndexOf(first);
  const std::size_t from = Min(AlignUp(index, kGroupPages) - index, unbacked);
  const std::size_t to = from + AlignDown(unbacked - from, kGroupPages);
  if (from != 0) store::Give(first, from);
  if (to != from) store::Give(first + from, to - from, PageState::kUnbacked);
  if (pages != to) store::Give(first + to, pages - to);
}

}  // namespace

Page* MoveRun(Account& account, Page* run, std::size_t pages) noexcept {
  const std::size_t old_pages = run->pages;
  if (old_pages < PagesFor(tune::kLeastMoved) || pages <= old_pages || !os::CanMove()) return nullptr;
  const PageLock lock;
  // A reserve is paid for, and its pages are the ones to use.
  if (UsesBlock() || RegionOf(run).granule != 1 || accounts::SparePages(account) >= pages) return nullptr;
  const std::size_t ceiling = backing::Ceiling();
  const store::Taken target = accounts::TakeFromStore(account, pages, pages - old_pages, [pages] {
    return store::Take({.pages = pages, .align = kGroupBytes, .thorough = false, .use = huge::Use::kSmall});
  });
  if (target.first == nullptr) return nullptr;
  accounts::Assign(account, pages - old_pages);
  // Into warm pages it copies. Else a game that grows a buffer every frame would never stop faulting.
  const bool remap = target.fresh > pages / 2;
  // Moved pages bring their huge-page setting along, and leave it behind too.
  for (const Page* each : {run, target.first}) {
    Region& region = RegionOf(each);
    if (remap) huge::Forbid(region, region.IndexOf(each), region.IndexOf(each) + old_pages);
  }
  std::size_t unbacked = 0;
  {
    const PagesUnlocked unlocked;
    for (const Page* each : {run, target.first}) OpenMemory(MemoryOf(each), run->Bytes());
    unbacked = MoveContents(MemoryOf(run), MemoryOf(target.first), old_pages, remap);
    CloseMemory(MemoryOf(run), run->Bytes());
    CloseMemory(MemoryOf(target.first), PageBytes(pages));
  }

  if (remap) CarryDoubts(run, target.first);
  OpenRun(account, target.first, pages, PageKind::kHuge, nullptr);
  CloseRun(account, run);
  GiveMovedFrom(run, old_pages, unbacked);
  if (remap) backing::RestoreCeiling(ceiling);
  ThisThread()->owed.Set(Min(pages - old_pages, backing::Surplus()));
  ThisThread()->CountMisses(tune::kMissesPerHousekeeping);  // So that it pays what it owes.
  return target.first;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
