#include "page_return.hpp"

#include "../platform/os.hpp"
#include "address_space.hpp"
#include "clock.hpp"
#include "page_lock.hpp"
#include "page_store.hpp"
#include "prefault.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

struct Discard {
  Region* region = nullptr;
  std::size_t from = 0;
  std::size_t to = 0;
  bool was_huge = false;
  bool done = false;
};

constexpr std::size_t kBatch = tune::kAllowance / tune::kCostOfSystemCall;

// Under `g_system_lock`; the count is also read without it.
constinit Discard g_batch[kBatch];
constinit Relaxed<std::size_t> g_batched;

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
  // The kernel would fill the gap to make a huge page again, in time or at the next write.
  const bool was_huge = std::exchange(group.size, Group::Size::kSmall) != Group::Size::kSmall;
  const std::size_t base = region.FirstPageOf(group);
  store::Withdraw(region, base + from, base + to);
  g_batch[g_batched.Get()] = {&region, base + from, base + to, was_huge};
  g_batched.Add(1);
  allowance.Spend((was_huge ? 2 : 1) * tune::kCostOfSystemCall + to - from);
}

void RunBatch() noexcept {
  for (Discard& each : std::span(g_batch, g_batched.Get())) {
    if (each.was_huge)
      os::AdviseHugePages(each.region->AddressOf(AlignDown(each.from, kGroupPages)), kGroupBytes, false);
    STRATA_DETAIL_ASSERT(MayCallSystem());
    each.done =
        platform::Discard(Pointer(each.region->AddressOf(each.from)), (each.to - each.from) << kPageShift);
  }
}

// For the holder of both locks.
void RunAndFinishBatch() noexcept {
  if (g_batched.Get() == 0) return;
  {
    const PagesUnlocked unlocked;
    RunBatch();
  }
  FinishDiscards();
}

bool BatchHasRoom(const Allowance& allowance) noexcept { return allowance && g_batched.Get() != kBatch; }

void AddCold(Allowance& allowance) noexcept {
  while (BatchHasRoom(allowance) && backing::HasColdPages()) {
    CountStep();
    Group& group = *backing::Oldest();
    Region& region = *Regions()[group.region].load();
    if (const Range range = NextRange(region, group.aged - group.refused, 0); !range.Empty()) {
      AddToBatch(region, group, range, allowance);
      clock::NoteColdPagesReturned();
      backing::LowerCeiling(PagesFor(tune::kCeilingLag));
    } else {
      backing::RequeueOldest();
      allowance.Spend(1);
    }
  }
}

// The highest pages, since runs are used from their low end and the top last. It takes them off `most`.
void AddSurplusOf(Region& region, std::size_t& most, Allowance& allowance) noexcept {
  while (BatchHasRoom(allowance) && (most = Min(most, backing::Surplus())) != 0) {
    CountStep();
    const std::size_t index = region.with_idle.FindLast(region.table_size / kGroupPages - 1);
    if (index == Bitmap::kNone) return;
    Group& group = region.groups[index];
    // The part of a huge page that has never been used is about to be.
    const PageSet pages =
        (group.size == Group::Size::kHuge ? group.idle & group.dirty : group.idle) - group.refused;
    Range last;
    for (Range next; !(next = NextRange(region, pages, last.to)).Empty();) last = next;
    if (last.Empty()) {
      region.with_idle.Clear(index);
      allowance.Spend(1);
      continue;
    }
    last.from = Max(last.from, AlignDown(Excess(last.to, most), region.granule));
    most = Excess(most, last.to - last.from);
    backing::NoteShed(group, last.to - last.from);
    AddToBatch(region, group, last, allowance);
  }
}

// Returns what is left of `most`.
std::size_t AddSurplus(std::size_t most, Allowance& allowance) noexcept {
  for (std::size_t number = Regions().size(); number-- != 0;) {
    if (Region* region = Regions()[number].load()) AddSurplusOf(*region, most, allowance);
  }
  if (most == 0 || !BatchHasRoom(allowance)) return most;
  backing::ForgetSurplus();
  return 0;
}

// The caller holds the system lock, so the region stays.
void ReturnAllOf(Region& region) noexcept {
  const std::size_t groups = AlignUp(region.usable.load(), kGroupPages) / kGroupPages;
  for (std::size_t index = 0, start = 0; index != groups;) {
    for (Allowance allowance(8 * tune::kAllowance); BatchHasRoom(allowance) && index != groups;
         allowance.Spend(1)) {
      Group& group = region.groups[index];
      const Range range = NextRange(region, group.idle, start);
      start = range.to;
      range.Empty() ? static_cast<void>(++index) : AddToBatch(region, group, range, allowance);
    }
    RunAndFinishBatch();
    YieldPageLock();
  }
}

}  // namespace

void FinishDiscards() noexcept {
  STRATA_DETAIL_ASSERT(g_system_lock.IsHeld() && HoldsPageLock());
  for (const Discard& each : std::span(g_batch, g_batched.Get())) {
    store::Give(each.region->table + each.from, each.to - each.from,
                each.done ? PageState::kUnbacked : PageState::kRefused);
  }
  g_batched.Set(0);
}

bool HasPagesToReturn() noexcept {
  return backing::Surplus() != 0 || backing::HasColdPages() || g_batched.Get() != 0 || PrefaultHasExpired();
}

void ReturnSomeIdlePages(Allowance& allowance) noexcept {
  if (!HasPagesToReturn()) return;
  const TryHold system(g_system_lock);
  if (!system) return;
  if (const TryPageLock lock; lock) {
    FinishDiscards();
    if (PrefaultHasExpired()) store::ReleasePrefaulted(allowance);
    AddCold(allowance);
    if (backing::Surplus() != 0) AddSurplus(SIZE_MAX, allowance);
  } else {
    return;
  }
  if (g_batched.Get() == 0) return;
  RunBatch();
  if (const TryPageLock lock; lock) FinishDiscards();
}

void ReturnSurplus(std::size_t pages) noexcept {
  while (pages != 0 && backing::Surplus() != 0) {
    if (pages >= kGroupPages) {
      g_system_lock.Lock();
    } else if (!g_system_lock.TryLock()) {
      return;
    }
    {
      const PageLock lock;
      FinishDiscards();
      Allowance allowance(8 * tune::kAllowance);
      pages = AddSurplus(pages, allowance);
      RunAndFinishBatch();
    }
    g_system_lock.Unlock();
  }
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
  Allowance all = Allowance::Unlimited();
  store::ReleasePrefaulted(all);
  FinishDiscards();
  store::ReleaseAddressSpace();
  ReturnAllIdlePagesLocked();
  backing::LowerCeiling(0);
  huge::NoteRelease(SIZE_MAX);
  clock::Forget();
}

std::size_t IdleBytes() noexcept {
  const PageLock lock;
  return backing::IdlePages() << kPageShift;
}

void SetHugePages(HugePages policy) noexcept {
  const PageLock lock;
  huge::SetPolicy(policy);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
