#include "backing.hpp"

#include "clock.hpp"
#include "huge_groups.hpp"
#include "page_lock.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::backing {
namespace {

constinit List<Group> g_waiting_groups;
constinit Relaxed<bool> g_any_queued;
constinit Relaxed<clock::Time> g_oldest_since;

// All in pages.
constinit std::size_t g_idle = 0;
constinit std::size_t g_taken = 0;
constinit std::size_t g_ceiling = 0;
constinit Relaxed<std::size_t> g_surplus;

void PublishOldest() noexcept {
  g_any_queued.Set(Oldest() != nullptr);
  if (Oldest() != nullptr) g_oldest_since.Set(Oldest()->since);
}

void Enqueue(Group& group, clock::Time since) noexcept {
  group.queued = true;
  group.since = since;
  g_waiting_groups.PushBack(&group);
  PublishOldest();
}

void Dequeue(Group& group) noexcept {
  group.queued = false;
  g_waiting_groups.Remove(&group);
  PublishOldest();
}

void AddIdle(Region& region, Group& group, PageSet pages, std::size_t count) noexcept {
  region.with_idle.Set(static_cast<std::size_t>(&group - region.groups));
  group.idle = group.idle | pages;
  g_idle += count;
  if (!group.queued) Enqueue(group, clock::Advance());
  if (!clock::HasPassed(group.since, tune::kSameWait)) group.aged = group.aged | pages;
}

// Returns how many of the pages were idle.
std::size_t MarkTaken(const Region& region, Group& group, PageSet pages, std::size_t count) noexcept {
  const std::size_t idle = count - (pages - group.idle).Count();
  group.idle = group.idle - pages;
  group.aged = group.aged - pages;
  group.refused = group.refused - pages;
  group.region = static_cast<std::uint8_t>(region.number);
  group.taken = static_cast<std::uint8_t>(group.taken + count);
  g_idle -= idle;
  g_taken += count;
  g_surplus.Set(Excess(Surplus(), idle));
  return idle;
}

// An OS page that is larger than Strata's is backed as a whole. So its first use makes the rest of it idle.
void BackOsPageOf(Region& region, std::size_t page) noexcept {
  Group& group = region.groups[page / kGroupPages];
  const std::size_t first = AlignDown(page % kGroupPages, region.granule);
  if (!IsBacked(region, page, page + 1))
    AddIdle(region, group, PageSet::Range(first, first + region.granule), region.granule);
}

void MeasureSurplus() noexcept {
  const std::size_t slack = Max(g_ceiling / tune::kCeilingPerSlack, PagesFor(tune::kLeastSlack));
  g_surplus.Set(Excess(g_taken + g_idle, g_ceiling + slack));
}

// How many of a group's fresh pages had gone back as surplus only a moment ago.
std::size_t TakeShed(Group& group, std::size_t fresh) noexcept {
  if (clock::HasPassed(group.shed_at, tune::kColdAfter)) group.shed = 0;
  const std::size_t again = Min(fresh, group.shed);
  group.shed = static_cast<std::uint8_t>(group.shed - again);
  return again;
}

}  // namespace

std::size_t Take(Region& region, std::size_t from, std::size_t to) noexcept {
  STRATA_DETAIL_ASSERT(HoldsPageLock());
  if (region.groups == nullptr) return 0;
  std::size_t fresh = 0;
  ForEachGroup(region, from, to, [&](const Group& group, PageSet pages, std::size_t /*count*/) {
    fresh += (pages - group.idle).Count();
  });
  if (fresh != 0 && region.granule != 1) {
    for (const std::size_t edge : {from, to - 1}) BackOsPageOf(region, edge);
  }
  ForEachGroup(region, from, to, [&](Group& group, PageSet pages, std::size_t count) {
    const std::size_t idle = MarkTaken(region, group, pages, count);
    if (group.shed != 0) g_ceiling += TakeShed(group, count - idle);
  });
  g_ceiling = Max(g_ceiling, g_taken);
  if (fresh != 0) {
    clock::NoteFreshPagesTaken();
    MeasureSurplus();
  }
  return fresh;
}

void Withdraw(Region& region, std::size_t from, std::size_t to) noexcept {
  STRATA_DETAIL_ASSERT(HoldsPageLock());
  ForEachGroup(region, from, to, [&](Group& group, PageSet pages, std::size_t count) {
    MarkTaken(region, group, pages, count);
  });
}

void Give(Region& region, std::size_t from, std::size_t to, PageState state) noexcept {
  STRATA_DETAIL_ASSERT(HoldsPageLock());
  if (region.groups == nullptr) return;
  ForEachGroup(region, from, to, [&](Group& group, PageSet pages, std::size_t count) {
    STRATA_DETAIL_ASSERT(group.taken >= count && (pages - group.idle).Count() == count);
    group.taken = static_cast<std::uint8_t>(group.taken - count);
    if (state == PageState::kUsed) group.dirty = group.dirty | pages;
    if (state == PageState::kRefused) group.refused = group.refused | pages;
    if (state != PageState::kUnbacked) return AddIdle(region, group, pages, count);
    group.dirty = group.dirty - pages;
    if (group.IsUnbacked()) huge::Forget(group);
  });
  g_taken -= to - from;
}

void Forget(Region& region) noexcept {
  ForEachGroup(region, 0, region.usable.load(), [](Group& group, PageSet /*pages*/, std::size_t /*count*/) {
    if (group.queued) Dequeue(group);
    huge::Forget(group);
    g_idle -= group.idle.Count();
    group = {};
  });
}

void MarkDirty(Region& region, std::size_t from, std::size_t to, bool dirty) noexcept {
  if (region.groups == nullptr) return;
  ForEachGroup(region, from, to, [dirty](Group& group, PageSet pages, std::size_t /*count*/) {
    group.dirty = dirty ? group.dirty | pages : group.dirty - pages;
  });
}

std::size_t CountDirty(const Region& region, std::size_t from, std::size_t to) noexcept {
  std::size_t dirty = 0;
  if (region.groups == nullptr) return dirty;
  ForEachGroup(region, from, to, [&](const Group& group, PageSet pages, std::size_t /*count*/) {
    dirty += (pages & group.dirty).Count();
  });
  return dirty;
}

bool IsBacked(const Region& region, std::size_t from, std::size_t to) noexcept {
  bool backed = true;
  if (region.groups == nullptr) return backed;
  ForEachGroup(region, from, to, [&](const Group& group, PageSet pages, std::size_t /*count*/) {
    backed = backed && (pages - group.idle).Empty();
  });
  return backed;
}

std::size_t IdlePages() noexcept { return g_idle; }

Group* Oldest() noexcept { return g_waiting_groups.Front(); }

void RequeueOldest() noexcept {
  Group& group = *Oldest();
  Dequeue(group);
  if (group.refused.Empty() || ++group.waits == tune::kWaitsAfterRefusal) {
    group.refused = {};
    group.waits = 0;
  }
  group.aged = group.idle;
  if (!group.idle.Empty()) Enqueue(group, clock::Now());
}

bool HasColdPages() noexcept {
  return g_any_queued.Get() && clock::HasPassed(g_oldest_since.Get(), tune::kColdAfter);
}

std::size_t Surplus() noexcept { return g_surplus.Get(); }

void NoteShed(Group& group, std::size_t pages) noexcept {
  group.shed = static_cast<std::uint8_t>(Min(TakeShed(group, kGroupPages) + pages, kGroupPages));
  group.shed_at = clock::Now();
}

std::size_t Ceiling() noexcept { return g_ceiling; }

void RestoreCeiling(std::size_t pages) noexcept {
  g_ceiling = Max(Min(g_ceiling, pages), g_taken);
  MeasureSurplus();
}

void ForgetSurplus() noexcept { g_surplus.Set(0); }

void LowerCeiling(std::size_t lag) noexcept { g_ceiling = Min(g_ceiling, g_taken + g_idle + lag); }

}  // namespace STRATA_DETAIL_NAMESPACE::detail::backing
