#include "backing.hpp"

#include "../platform/os.hpp"
#include "clock.hpp"
#include "page_lock.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::backing {
namespace {

constinit Group* g_oldest = nullptr;
constinit Group* g_newest = nullptr;
constinit Relaxed<bool> g_any_queued;
constinit Relaxed<clock::Time> g_oldest_since;

constinit std::size_t g_idle = 0;
constinit std::size_t g_taken = 0;
constinit std::size_t g_most_taken = 0;
constinit Relaxed<std::size_t> g_surplus;
constinit std::size_t g_after_peak = 0;

constinit HugePages g_policy = HugePages::kAuto;
constinit std::size_t g_growth = 0;
constinit clock::Time g_growth_at = 0;

void SetOldest(Group* group) noexcept {
  g_oldest = group;
  g_any_queued.Set(group != nullptr);
  if (group != nullptr) g_oldest_since.Set(group->since);
}

void Enqueue(Group& group, clock::Time since) noexcept {
  group.queued = true;
  group.since = since;
  group.next = nullptr;
  if (g_oldest != nullptr) {
    g_newest->next = &group;
  } else {
    SetOldest(&group);
  }
  g_newest = &group;
}

Group& Dequeue() noexcept {
  Group& group = *g_oldest;
  group.queued = false;
  SetOldest(group.next);
  return group;
}

void AddIdle(Region& region, Group& group, PageSet pages, std::size_t count) noexcept {
  region.with_idle.Set(static_cast<std::size_t>(&group - region.groups));
  group.idle = group.idle | pages;
  g_idle += count;
  if (!group.queued) {
    group.region = static_cast<std::uint8_t>(region.number);
    Enqueue(group, clock::Advance());
  }
  if (!clock::HasPassed(group.since, tune::kSameWait)) group.aged = group.aged | pages;
}

void RemoveIdle(Group& group, PageSet pages, std::size_t count) noexcept {
  g_idle -= count - (pages - group.idle).Count();
  group.idle = group.idle - pages;
  group.aged = group.aged - pages;
  group.taken = static_cast<std::uint8_t>(group.taken + count);
  g_taken += count;
}

bool WantsHugePages(std::size_t fresh, Advice advice) noexcept {
  const clock::Time now = clock::Advance();
  g_growth =
      Min(Excess(g_growth, (now - g_growth_at) / tune::kSlowGrowth) + fresh, 2 * PagesFor(tune::kBulkGrowth));
  g_growth_at = now - (now - g_growth_at) % tune::kSlowGrowth;
  if (g_policy == HugePages::kNever || !os::HasHugePages(kGroupBytes)) return false;
  if (advice == Advice::kSmallPages || advice == Advice::kNone) return false;
  return g_policy == HugePages::kAlways ||
         g_growth >=
             (advice == Advice::kLoading ? PagesFor(tune::kLevelGrowth) : PagesFor(tune::kBulkGrowth));
}

// An OS page, large or huge, is backed as a whole. So the first use of one makes the rest of it idle.
void PlanFreshPages(Region& region, std::size_t from, std::size_t to, Advice advice, Needs& needs) noexcept {
  clock::NoteFreshPagesTaken();
  needs.huge = WantsHugePages(needs.fresh, advice);
  for (std::size_t index = from / kGroupPages; index <= (to - 1) / kGroupPages; ++index) {
    Group& group = region.groups[index];
    if (!group.IsUnbacked()) continue;
    if (group.huge != needs.huge && advice != Advice::kNone) {
      if (needs.end_group == 0) needs.first_group = index;
      needs.end_group = index + 1;
    }
  }
  for (std::size_t index = needs.first_group; index != needs.end_group; ++index)
    region.groups[index].huge = needs.huge;

  for (const std::size_t edge : {from, to - 1}) {
    Group& group = region.groups[edge / kGroupPages];
    const std::size_t size = group.huge && group.IsUnbacked() ? kGroupPages : region.granule;
    const std::size_t first = AlignDown(edge % kGroupPages, size);
    if (size == 1 || group.idle.NextIn(edge % kGroupPages) == edge % kGroupPages) continue;
    AddIdle(region, group, PageSet::Range(first, first + size), size);
    if (size == kGroupPages) g_growth += size;
  }
}

// Fresh pages that take resident memory beyond the peak of those in use leave a surplus. That goes only for a
// new peak and for a limited number of pages after it, so a program that repeats itself soon stops paying for
// it.
void NoteFreshPages(std::size_t rise, bool with_huge_pages) noexcept {
  const std::size_t allowed =
      Max(g_most_taken / 64, PagesFor(128 * kKiB)) + (with_huge_pages ? kGroupPages : 0);
  const std::size_t excess = Excess(g_taken + g_idle, g_most_taken + allowed);
  const std::size_t extra = rise != 0 ? 0 : Min(Excess(excess, Surplus()), g_after_peak);
  g_after_peak = Min(g_after_peak + 4 * rise - extra, PagesFor(tune::kMostAfterPeak));
  g_surplus.Set(rise != 0 ? excess : Surplus() + extra);
}

}  // namespace

Needs Take(Region& region, std::size_t from, std::size_t to, Advice advice) noexcept {
  STRATA_DETAIL_ASSERT(HoldsPageLock());
  Needs needs;
  if (region.groups == nullptr) return needs;
  ForEachGroup(region, from, to, [&](const Group& group, PageSet pages, std::size_t /*count*/) {
    needs.fresh += (pages - group.idle).Count();
  });
  if (needs.fresh != 0) PlanFreshPages(region, from, to, advice, needs);
  ForEachGroup(region, from, to, RemoveIdle);
  ReduceSurplus(to - from - needs.fresh);
  const std::size_t rise = Excess(g_taken, g_most_taken);
  g_most_taken += rise;
  if (needs.fresh != 0) NoteFreshPages(rise, needs.huge);
  return needs;
}

void Give(Region& region, std::size_t from, std::size_t to, PageState state) noexcept {
  STRATA_DETAIL_ASSERT(HoldsPageLock());
  if (region.groups == nullptr) return;
  ForEachGroup(region, from, to, [&](Group& group, PageSet pages, std::size_t count) {
    STRATA_DETAIL_ASSERT(group.taken >= count && (pages - group.idle).Count() == count);
    group.taken = static_cast<std::uint8_t>(group.taken - count);
    if (state == PageState::kUsed) group.dirty = group.dirty | pages;
    if (state == PageState::kUnbacked) {
      group.dirty = group.dirty - pages;
    } else {
      AddIdle(region, group, pages, count);
    }
  });
  g_taken -= to - from;
  if (state == PageState::kUsed) g_growth = Excess(g_growth, to - from);
}

void MarkDirty(Region& region, std::size_t from, std::size_t to) noexcept {
  if (region.groups == nullptr) return;
  ForEachGroup(region, from, to,
               [](Group& group, PageSet pages, std::size_t /*count*/) { group.dirty = group.dirty | pages; });
}

bool IsBacked(const Region& region, std::size_t from, std::size_t to) noexcept {
  bool backed = true;
  if (region.groups == nullptr) return backed;
  ForEachGroup(region, from, to, [&](const Group& group, PageSet pages, std::size_t /*count*/) {
    backed = backed && (pages - group.idle).Empty();
  });
  return backed;
}

void Withdraw(Region& region, std::size_t from, std::size_t to) noexcept {
  STRATA_DETAIL_ASSERT(HoldsPageLock() && IsBacked(region, from, to));
  ForEachGroup(region, from, to, RemoveIdle);
  ReduceSurplus(to - from);
}

void Forget(Region& region) noexcept {
  Group* next = g_oldest;
  SetOldest(nullptr);
  while (Group* group = next) {
    next = group->next;
    if (group->region != region.number) Enqueue(*group, group->since);
  }
  ForEachGroup(region, 0, region.usable.load(), [](Group& group, PageSet /*pages*/, std::size_t /*count*/) {
    g_idle -= group.idle.Count();
    group = {};
  });
}

Group* Oldest() noexcept { return g_oldest; }

void RequeueOldest() noexcept {
  Group& group = Dequeue();
  group.aged = group.idle;
  if (!group.idle.Empty()) Enqueue(group, clock::Now());
}

bool HasColdPages() noexcept {
  return g_any_queued.Get() && clock::HasPassed(g_oldest_since.Get(), tune::kColdAfter);
}

std::size_t Surplus() noexcept { return g_surplus.Get(); }

void ReduceSurplus(std::size_t pages) noexcept { g_surplus.Set(Excess(g_surplus.Get(), pages)); }

std::size_t IdlePages() noexcept { return g_idle; }

void SetHugePages(HugePages policy) noexcept { g_policy = policy; }

void NoteHugePagesRefused() noexcept { g_policy = HugePages::kNever; }

void EndGrowth() noexcept { g_growth = 0; }

}  // namespace STRATA_DETAIL_NAMESPACE::detail::backing
