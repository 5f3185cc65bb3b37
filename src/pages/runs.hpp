// Writing a run into its descriptors and into its account's list. All under the page source's lock.
#pragma once

#include "pages/region.hpp"
#include "strata/core/account.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

/// How many of a run's descriptors are written.
[[nodiscard]] inline std::size_t MarkedPages(const Page* run) noexcept {
  const PageKind kind = run->kind.Get();
  return kind == PageKind::kHuge || kind == PageKind::kBookkeeping ? 1 : run->pages;
}

/// Marks the pages of `run` from `from` on as belonging to it.
inline void MarkInner(Page* run, std::size_t from) noexcept {
  const PageKind kind = run->kind.Get();
  AllocatorBase* const owner = run->owner.Get();
  ThreadCache* const cache = run->cache.Get();
  for (std::size_t i = from, end = MarkedPages(run); i < end; ++i) {
    run[i].kind.Set(kind);
    run[i].owner.Set(owner);
    run[i].cache.Set(cache);
    run[i].pages = static_cast<std::uint32_t>(i);
    run[i].inner.Set(true);
  }
}

inline void Blank(Page* first, std::size_t pages) noexcept {
  for (Page* page = first; page != first + pages; ++page) {
    page->kind.Set(PageKind::kNone);
    page->owner.Set(nullptr);
    page->cache.Set(nullptr);
    page->inner.Set(false);
  }
}

/// Makes `pages` a run of `account`, at the back of its circular list.
inline void OpenRun(Account& account, Page* run, std::size_t pages, PageKind kind,
                    ThreadCache* cache) noexcept {
  STRATA_DETAIL_ASSERT(HoldsLock(LockRank::kPages));
  Region& region = RegionOf(run);
  run->free = nullptr;
  run->links = {};
  run->cache.Set(cache);
  run->owner.Set(account.owner);
  run->kind.Set(kind);
  run->pages = static_cast<std::uint32_t>(pages);
  run->inner.Set(false);
  MarkInner(run, 1);
  if (kind == PageKind::kHuge) region.huge.Set(region.IndexOf(run), region.IndexOf(run) + 1);

  const std::uint32_t id = IdOf(region, run);
  if (account.runs == 0) {
    account.runs = run->next_run = run->previous_run = id;
    return;
  }
  Page* front = PageWithId(account.runs);
  run->next_run = account.runs;
  run->previous_run = front->previous_run;
  PageWithId(front->previous_run)->next_run = id;
  front->previous_run = id;
}

/// Undoes `OpenRun`, and leaves the descriptors blank.
inline void CloseRun(Account& account, Page* run) noexcept {
  Region& region = RegionOf(run);
  const std::uint32_t id = IdOf(region, run);
  PageWithId(run->previous_run)->next_run = run->next_run;
  PageWithId(run->next_run)->previous_run = run->previous_run;
  if (account.runs == id) account.runs = run->next_run != id ? run->next_run : 0;

  if (run->kind.Get() == PageKind::kHuge) region.huge.Clear(region.IndexOf(run), region.IndexOf(run) + 1);
  run->countdown.Set(0);
  run->uncounted.Set(0);
  run->block_size.Set(0);
  Blank(run, MarkedPages(run));
}

}  // namespace detail
STRATA_DETAIL_END
