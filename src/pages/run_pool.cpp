#include "run_pool.hpp"

#include "region.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

void Tag(Page* page, PageKind kind, AllocatorBase* holder, std::size_t pages) noexcept {
  page->kind.Set(kind);
  page->owner.Set(holder);
  page->pages = static_cast<std::uint32_t>(pages);
}

}  // namespace

constinit RunPool g_free_runs;

void RunPool::Insert(Page* run, std::size_t pages) noexcept {
  Tag(run, PageKind::kFree, Mark(), pages);
  Tag(run + pages - 1, PageKind::kFree, Mark(), pages);
  const std::size_t bin = RunBins::Of(pages);
  runs_[bin].PushBack(run);
  occupied_.Set(bin);
  pages_ += pages;
  if (Region& region = RegionOf(run); this == &g_free_runs) region.free.Set(region.IndexOf(run));
}

void RunPool::Remove(Page* run) noexcept {
  const std::size_t pages = run->pages;
  const std::size_t bin = RunBins::Of(pages);
  runs_[bin].Remove(run);
  if (runs_[bin].Front() == nullptr) occupied_.Clear(bin);
  Tag(run, PageKind::kNone, nullptr, 0);
  Tag(run + pages - 1, PageKind::kNone, nullptr, 0);
  pages_ -= pages;
  if (Region& region = RegionOf(run); this == &g_free_runs) region.free.Clear(region.IndexOf(run));
}

Page* RunPool::Add(Page* first, std::size_t pages) noexcept {
  STRATA_DETAIL_ASSERT(HoldsLock(LockRank::kPages) && first->kind.Get() == PageKind::kNone);
  const Region& region = RegionOf(first);
  if (Page* after = first + pages; region.IndexOf(after) < region.top && Tags(after)) {
    pages += after->pages;
    Remove(after);
  }
  if (first != region.table && Tags(first - 1)) {
    pages += first[-1].pages;
    first -= first[-1].pages;
    Remove(first);
  }
  Insert(first, pages);
  return first;
}

// The newest run of a bin is the likeliest to be in the cache, and backed by memory.
Page* RunPool::Find(std::size_t pages, std::size_t align) const noexcept {
  pages = PagesWithSlack(pages, align);
  const std::size_t own = RunBins::Of(pages);
  Page* run = runs_[own].Back();
  for (int tries = 4; run != nullptr && tries != 0; --tries, run = run->links.previous) {
    if (run->pages >= pages) return run;
  }
  const std::size_t bin = occupied_.FindAbove(own);
  return bin != RunBins::kCount ? runs_[bin].Back() : nullptr;
}

Page* RunPool::FindThoroughly(std::size_t pages, std::size_t align) const noexcept {
  for (std::size_t bin = RunBins::Of(pages); bin != RunBins::kCount; bin = occupied_.FindAbove(bin)) {
    for (Page* run = runs_[bin].Front(); run != nullptr; run = run->links.next) {
      CountStep();
      if (PagesToAlign(run, align) + pages <= run->pages) return run;
    }
  }
  return nullptr;
}

Page* RunPool::Cut(Page* run, std::size_t skip, std::size_t pages) noexcept {
  STRATA_DETAIL_ASSERT(HoldsLock(LockRank::kPages) && Tags(run) && skip + pages <= run->pages);
  const std::size_t rest = run->pages - skip - pages;
  Remove(run);
  if (skip != 0) Insert(run, skip);
  if (rest != 0) Insert(run + skip + pages, rest);
  return run + skip;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
