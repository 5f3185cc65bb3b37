// Writing a run into its descriptors and into its account's list. All under the page lock.
#pragma once

#include "region.hpp"
#include "strata/pages/account.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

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
    run[i].next_run.Set(0);
  }
}

inline void Blank(Page* first, std::size_t pages) noexcept {
  for (Page* page = first; page != first + pages; ++page) {
    page->kind.Set(PageKind::kNone);
    page->owner.Set(nullptr);
    page->cache.Set(nullptr);
  }
}

/// Makes `pages` a run of `account`, at the back of its circular list.
inline void OpenRun(Account& account, Page* run, std::size_t pages, PageKind kind,
                    ThreadCache* cache) noexcept {
  STRATA_DETAIL_ASSERT(HoldsLock(LockRank::kPages));
  Region& region = RegionOf(run);
  run->head = 0;
  run->links = {};
  run->cache.Set(cache);
  run->owner.Set(account.owner);
  run->kind.Set(kind);
  run->pages = static_cast<std::uint32_t>(pages);
  MarkInner(run, 1);
  if (kind == PageKind::kHuge) region.huge.Set(region.IndexOf(run));

  const std::uint32_t id = IdOf(region, run);
  if (account.runs == 0) {
    account.runs = run->previous_run = id;
    run->next_run.Set(id);
    return;
  }
  Page* front = PageWithId(account.runs);
  run->next_run.Set(account.runs);
  run->previous_run = front->previous_run;
  PageWithId(front->previous_run)->next_run.Set(id);
  front->previous_run = id;
}

/// The place of a walk over an account's runs, which stays right while the page lock is let go.
struct RunCursor {
  std::uint32_t next = 0;  ///< 0 at the end.
  Links<RunCursor> links{};
};
extern List<RunCursor> g_run_cursors;

[[nodiscard]] inline std::uint32_t RunAfter(const Account& account, const Page& run) noexcept {
  return run.next_run.Get() != account.runs ? run.next_run.Get() : 0;
}

/// Takes runs out of their account's list. From `first` to `last` they follow each other both there and in
/// memory.
inline void UnlinkRuns(Account& account, const Region& region, const Page* first, const Page* last) noexcept {
  const std::uint32_t id = IdOf(region, first);
  const std::uint32_t next = last->next_run.Get();
  for (RunCursor* cursor = g_run_cursors.Front(); cursor != nullptr; cursor = cursor->links.next) {
    if (cursor->next >= id && cursor->next <= IdOf(region, last)) cursor->next = RunAfter(account, *last);
  }
  PageWithId(first->previous_run)->next_run.Set(next);
  PageWithId(next)->previous_run = first->previous_run;
  if (account.runs == id) account.runs = next != id ? next : 0;
}

/// Blanks a run's descriptors, but for what `UnlinkRuns` reads.
inline void BlankRun([[maybe_unused]] const Account& account, Region& region, Page* run) noexcept {
  STRATA_DETAIL_ASSERT(HoldsLock(LockRank::kPages) && run->kind.Get() > PageKind::kFree && !run->IsInner() &&
                       run->owner.Get() == account.owner);
  if (run->kind.Get() == PageKind::kHuge) region.huge.Clear(region.IndexOf(run));
  run->ForgetBucket();
  Blank(run, MarkedPages(run));
}

/// Undoes `OpenRun`.
inline void CloseRun(Account& account, Page* run) noexcept {
  Region& region = RegionOf(run);
  BlankRun(account, region, run);
  UnlinkRuns(account, region, run, run);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
