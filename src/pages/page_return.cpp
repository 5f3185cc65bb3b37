#include "page_return.hpp"

#include "../platform/os.hpp"
#include "clock.hpp"
#include "page_lock.hpp"
#include "page_store.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

struct Discard {
  Region* region = nullptr;
  std::size_t from = 0;
  std::size_t to = 0;
  bool splits_huge_page = false;
  bool done = false;
};

constexpr std::size_t kBatch = tune::kAllowance / tune::kCostOfSystemCall;

// Under `g_system_lock`; the atomics are also read without it.
constinit Discard g_batch[kBatch];
constinit Relaxed<std::size_t> g_batched;
// An OS that refuses, as under mlockall, is asked again after twice as long each time.
constinit Relaxed<unsigned> g_refusals;
constinit Relaxed<clock::Time> g_refused_at;

struct Range {
  [[nodiscard]] bool Empty() const noexcept { return from >= to; }
  std::size_t from = 0;
  std::size_t to = 0;
};

// The first whole OS pages of `pages`, from `start` on.
Range NextRange(const Region& region, PageSet pages, std::size_t start) noexcept {
  while ((start = pages.NextIn(start)) != kGroupPages) {
    const std::size_t end = pages.NextOut(start);
    if (const Range range{AlignUp(start, region.granule), AlignDown(end, region.granule)}; !range.Empty())
      return range;
    start = end;
  }
  return {};
}

void AddToBatch(Region& region, Group& group, Range range, Allowance& allowance) noexcept {
  const auto [from, to] = range;
  // While the rest of the group is in use, the kernel would in time fill the gap to make a huge page again.
  const bool splits = group.huge && to - from != kGroupPages;
  if (splits) group.huge = false;
  const std::size_t base = static_cast<std::size_t>(&group - region.groups) * kGroupPages;
  store::Withdraw(region, base + from, base + to);
  g_batch[g_batched.Get()] = {&region, base + from, base + to, splits};
  g_batched.Add(1);
  allowance.Spend((splits ? 2 : 1) * tune::kCostOfSystemCall + to - from);
}

void RunBatch() noexcept {
  bool any = false;
  for (Discard& each : std::span(g_batch, g_batched.Get())) {
    if (each.splits_huge_page)
      os::AdviseHugePages(each.region->AddressOf(AlignDown(each.from, kGroupPages)), kGroupBytes, false);
    STRATA_DETAIL_ASSERT(MayCallSystem());
    each.done =
        platform::Discard(Pointer(each.region->AddressOf(each.from)), (each.to - each.from) << kPageShift);
    any = any || each.done;
  }
  g_refusals.Set(any ? 0 : g_refusals.Get() + (g_refusals.Get() != tune::kMostRefusals ? 1 : 0));
  g_refused_at.Set(clock::Now());
}

bool BatchHasRoom(const Allowance& allowance) noexcept { return allowance && g_batched.Get() != kBatch; }

void AddCold(Allowance& allowance) noexcept {
  while (BatchHasRoom(allowance) && backing::HasColdPages()) {
    CountStep();
    Group& group = *backing::Oldest();
    Region& region = *Regions()[group.region].load();
    if (const Range range = NextRange(region, group.aged, 0); !range.Empty()) {
      AddToBatch(region, group, range, allowance);
      clock::NoteColdPagesReturned();
    } else {
      backing::RequeueOldest();
      allowance.Spend(1);
    }
  }
}

// The highest pages, since runs are used from their low end and the top last. False if the region has no
// more.
bool AddSurplusOf(Region& region, Allowance& allowance) noexcept {
  while (BatchHasRoom(allowance) && backing::Surplus() != 0) {
    CountStep();
    const std::size_t index = region.with_idle.FindLast(region.capacity / kGroupPages - 1);
    if (index == Bitmap::kNone) return false;
    Group& group = region.groups[index];
    Range last;
    // The rest of the huge page at the top is about to be used.
    if (!group.huge || index != region.top / kGroupPages) {
      for (Range next; !(next = NextRange(region, group.idle, last.to)).Empty();) last = next;
    }
    if (last.Empty()) {
      region.with_idle.Clear(index);
      allowance.Spend(1);
      continue;
    }
    last.from = Max(last.from, AlignDown(Excess(last.to, backing::Surplus()), region.granule));
    AddToBatch(region, group, last, allowance);
  }
  return true;
}

void AddSurplus(Allowance& allowance) noexcept {
  for (std::size_t number = Regions().size(); number-- != 0;) {
    if (Region* region = Regions()[number].load(); region != nullptr && AddSurplusOf(*region, allowance))
      return;
  }
  backing::ReduceSurplus(SIZE_MAX);
}

// The caller holds the system lock, so the region stays.
void ReturnAllOf(Region& region) noexcept {
  const std::size_t groups = region.usable.load() / kGroupPages;
  {
    const PagesUnlocked unlocked;
    os::AdviseHugePages(region.AddressOf(0), groups * kGroupBytes, false);
  }
  for (std::size_t index = 0, start = 0; index != groups;) {
    for (Allowance allowance(8 * tune::kAllowance); BatchHasRoom(allowance) && index != groups;
         allowance.Spend(1)) {
      Group& group = region.groups[index];
      group.huge = false;
      const Range range = NextRange(region, group.idle, start);
      start = range.to;
      range.Empty() ? static_cast<void>(++index) : AddToBatch(region, group, range, allowance);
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
                   (refusals == 0 || clock::HasPassed(g_refused_at.Get(), tune::kColdAfter << refusals));
  if (!due && g_batched.Get() == 0) return;
  const TryHold system(g_system_lock);
  if (!system) return;
  if (const TryPageLock lock; lock) {
    FinishDiscards();
    if (due && which == Idle::kSurplusAndCold) AddCold(allowance);
    if (due) AddSurplus(allowance);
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

}  // namespace STRATA_DETAIL_NAMESPACE::detail
