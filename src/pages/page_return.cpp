#include "pages/page_return.hpp"

#include "pages/clock.hpp"
#include "pages/os.hpp"
#include "pages/page_lock.hpp"
#include "pages/page_store.hpp"

STRATA_DETAIL_BEGIN
namespace detail {
namespace {

struct Discard {
  Region* region = nullptr;
  std::size_t from = 0;
  std::size_t to = 0;
  bool splits_huge_page = false;
  bool done = false;
};

constexpr std::size_t kBatch = Allowance::kOneCall / Allowance::kSystemCall;
constexpr unsigned kMostRefusals = 8;

// Under `g_system_lock`; the atomics are also read without it.
constinit Discard g_batch[kBatch];
constinit Relaxed<std::size_t> g_batched;
// An OS that refuses, as under mlockall, is asked again after twice as long each time.
constinit Relaxed<unsigned> g_refusals;
constinit Relaxed<clock::Time> g_refused_at;

// Adds the first whole OS pages of `pages`, from `start` on and at most about `most`, to the batch. Returns
// where they end, or 0 if there are none.
std::size_t AddToBatch(Region& region, Group& group, PageSet pages, std::size_t start, std::size_t most,
                       Allowance& allowance) noexcept {
  std::size_t from = 0;
  std::size_t to = start;
  do {
    from = pages.NextIn(to);
    if (from == kGroupPages) return 0;
    to = pages.NextOut(from);
    from = AlignUp(from, region.granule);
  } while (from >= AlignDown(to, region.granule));
  to = Min(AlignDown(to, region.granule), from + AlignUp(Min(most, kGroupPages), region.granule));

  // While the rest of the group is in use, the kernel would in time fill the gap to make a huge page again.
  const bool splits = group.huge && to - from != kGroupPages;
  if (splits) group.huge = false;
  const std::size_t base = static_cast<std::size_t>(&group - region.groups) * kGroupPages;
  store::Withdraw(region, base + from, base + to);
  g_batch[g_batched.Get()] = {&region, base + from, base + to, splits};
  g_batched.Add(1);
  allowance.Spend((splits ? 2 : 1) * Allowance::kSystemCall + to - from);
  return to;
}

void RunBatch() noexcept {
  bool any = false;
  for (Discard& each : std::span(g_batch, g_batched.Get())) {
    if (each.splits_huge_page)
      os::AdviseHugePages(each.region->AddressOf(AlignDown(each.from, kGroupPages)), kGroupBytes, false);
    each.done = os::Discard(each.region->AddressOf(each.from), (each.to - each.from) << kPageShift);
    any = any || each.done;
  }
  g_refusals.Set(any ? 0 : g_refusals.Get() + (g_refusals.Get() != kMostRefusals ? 1 : 0));
  g_refused_at.Set(clock::Now());
}

void FillBatch(Idle which, Allowance& allowance) noexcept {
  while (allowance && g_batched.Get() != kBatch) {
    CountStep();
    Group* group = backing::Oldest();
    const bool cold = which == Idle::kSurplusAndCold && backing::HasColdPages();
    if (group == nullptr) backing::ReduceSurplus(SIZE_MAX);
    if (!cold && backing::Surplus() == 0) return;
    Region& region = *Regions()[group->region].load();
    if (AddToBatch(region, *group, cold ? group->aged : group->idle, 0, cold ? SIZE_MAX : backing::Surplus(),
                   allowance) != 0) {
      if (cold) clock::NoteColdPagesReturned();
      continue;
    }
    // What is left shares its OS pages with pages in use.
    if (!cold) backing::ReduceSurplus(group->idle.Count());
    backing::RequeueOldest();
    allowance.Spend(1);
  }
}

// The caller holds the system lock, so the region stays.
void ReturnAllOf(Region& region) noexcept {
  const std::size_t groups = region.usable.load() / kGroupPages;
  {
    const PagesUnlocked unlocked;
    os::AdviseHugePages(region.AddressOf(0), groups * kGroupBytes, false);
  }
  for (std::size_t index = 0, start = 0; index != groups;) {
    for (Allowance allowance(8 * Allowance::kOneCall);
         allowance && index != groups && g_batched.Get() != kBatch;) {
      Group& group = region.groups[index];
      group.huge = false;
      start = AddToBatch(region, group, group.idle, start, SIZE_MAX, allowance);
      if (start == 0) ++index;
      allowance.Spend(1);
    }
    if (g_batched.Get() != 0) {
      const PagesUnlocked unlocked;
      RunBatch();
    }
    FinishDiscards();
    YieldPageLock();
  }
}

}  // namespace

void FinishDiscards() noexcept {
  STRATA_DETAIL_ASSERT(g_system_lock.IsHeld() && HoldsPageLock());
  for (const Discard& each : std::span(g_batch, g_batched.Get())) {
    store::Give(each.region->table + each.from, each.to - each.from,
                each.done ? PageState::kUnbacked : PageState::kUntouched);
  }
  g_batched.Set(0);
}

void ReturnSomeIdlePages(Idle which, Allowance& allowance) noexcept {
  const unsigned refusals = g_refusals.Get();
  const bool due = (backing::Surplus() != 0 || (which == Idle::kSurplusAndCold && backing::HasColdPages())) &&
                   (refusals == 0 || clock::HasPassed(g_refused_at.Get(), clock::kPatience << refusals));
  if (!due && g_batched.Get() == 0) return;
  const TryHold system(g_system_lock);
  if (!system) return;
  if (const TryPageLock lock; lock) {
    FinishDiscards();
    if (due) FillBatch(which, allowance);
  } else {
    return;
  }
  if (g_batched.Get() == 0) return;
  RunBatch();
  if (const TryPageLock lock; lock) FinishDiscards();
}

void ReturnAllIdlePagesLocked() noexcept {
  FinishDiscards();
  for (const auto& entry : Regions()) {
    if (Region* region = entry.load(); region != nullptr && region->groups != nullptr) ReturnAllOf(*region);
  }
}

void ReturnAllIdlePages() noexcept {
  const Hold system(g_system_lock);
  const PageLock lock;
  ReturnAllIdlePagesLocked();
  backing::EndGrowth();
  clock::Forget();
}

std::size_t IdleBytes() noexcept {
  const PageLock lock;
  return backing::IdlePages() << kPageShift;
}

void SetHugePages(HugePages policy) noexcept {
  const PageLock lock;
  backing::SetHugePages(policy);
}

}  // namespace detail
STRATA_DETAIL_END
