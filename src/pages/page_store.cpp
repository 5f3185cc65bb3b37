#include "page_store.hpp"

#include "../platform/os.hpp"
#include "page_lock.hpp"
#include "page_return.hpp"
#include "run_pool.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::store {
namespace {

constinit RunPool g_free{nullptr};

// Takes free pages out of their run, or from beyond the top.
void Cut(Region& region, Page* run, std::size_t from, std::size_t to) noexcept {
  if (run != nullptr) {
    g_free.Cut(run, from - region.IndexOf(run), to - from);
    return;
  }
  STRATA_DETAIL_ASSERT(from >= region.top && to <= region.usable.load());
  const std::size_t top = std::exchange(region.top, to);
  if (from != top) g_free.Add(region.table + top, from - top);
}

Taken Defer(const Request& request) noexcept { return {.refusal = {Refusal::kUnprepared, request.pages}}; }

// `run` is null beyond the top. The pages are this thread's before the OS hears of them.
Taken Claim(Region& region, Page* run, std::size_t from, const Request& request) noexcept {
  const std::size_t to = from + request.pages;
  if (DiscardDecommits() && !request.may_call && !backing::IsBacked(region, from, to)) return Defer(request);
  Cut(region, run, from, to);
  const backing::Needs needs =
      backing::Take(region, from, to, request.may_call ? request.advice : backing::Advice::kNone);
  const bool commits = DiscardDecommits() && needs.fresh != 0;
  if (!commits && needs.end_group == 0) return {region.table + from, needs.fresh};

  bool advised = true;
  bool committed = true;
  bool discarded = false;
  {
    const PagesUnlocked unlocked;
    STRATA_DETAIL_ASSERT(MayCallSystem());
    if (needs.end_group != 0) {
      advised = os::AdviseHugePages(region.AddressOf(needs.first_group * kGroupPages),
                                    (needs.end_group - needs.first_group) * kGroupBytes, needs.huge);
    }
    if (commits) committed = platform::Commit(Pointer(region.AddressOf(from)), request.pages << kPageShift);
    // Some of them may have been idle, and none counts as that any more.
    if (!committed)
      discarded = platform::Discard(Pointer(region.AddressOf(from)), request.pages << kPageShift);
  }
  if (!advised) backing::NoteHugePagesRefused();
  if (committed) return {region.table + from, needs.fresh};
  Give(region.table + from, request.pages, PageState::kUnbacked);
  if (!discarded) backing::MarkDirty(region, from, to);
  return {};
}

Taken ClaimIn(Page* run, const Request& request) noexcept {
  Region& region = RegionOf(run);
  return Claim(region, run, region.IndexOf(run) + PagesToAlign(run, request.align), request);
}

std::size_t AlignedTop(const Region& region, std::size_t align) noexcept {
  return region.top + (((0 - region.AddressOf(region.top)) & (align - 1)) >> kPageShift);
}

// `committed` asks for room that needs no growth.
Region* RegionWithRoom(const Request& request, bool committed) noexcept {
  for (const auto& entry : Regions()) {
    Region* region = entry.load(std::memory_order_relaxed);
    if (region == nullptr) continue;
    if (AlignedTop(*region, request.align) + request.pages <=
        (committed ? region->usable.load() : region->capacity))
      return region;
  }
  return nullptr;
}

// Address space or the commit charge may be what is short: on 32-bit, or under a limit.
bool RemoveEmptyRegions() noexcept {
  bool removed = false;
  for (const auto& entry : Regions()) {
    Region* region = entry.load();
    if (region == nullptr || region->number == 0 || region->top != 0 || region->growers != 0) continue;
    backing::Forget(*region);
    RemoveRegion(*region);
    removed = true;
  }
  return removed;
}

// The memory of `STRATA_STATIC_MEMORY`, or of a machine without virtual memory, becomes the one region.
void UseFixedMemory() noexcept {
  if (!Regions().empty() || UsesBlock()) return;
  std::span<std::byte> block = os::LinkedMemory();
  if (block.data() == nullptr) {
    const PagesUnlocked unlocked;
    block = platform::Describe().fixed_memory;
  }
  if (block.data() != nullptr) static_cast<void>(UseBlock(block, true));
}

// In a linear memory the top may have to jump over what malloc has taken meanwhile. Those pages are never
// free.
bool Grow(Region& region, std::size_t pages) noexcept {
  if constexpr (os::kLinearMemory) {
    const std::size_t end = region.usable.load();
    const std::size_t first = region.Extend(pages);
    if (first == Bitmap::kNone || first == end) return first == end;
    if (const std::size_t top = std::exchange(region.top, first); top != end)
      g_free.Add(region.table + top, end - top);
    return true;
  } else {
    return region.Grow(pages);
  }
}

// From a free run that is quick to find, else from the top of a region. Sets `no_room` if there is neither.
Taken TakeQuickly(const Request& request, bool& no_room) noexcept {
  for (;;) {
    if (Page* run = g_free.Find(request.pages, request.align)) return ClaimIn(run, request);
    UseFixedMemory();
    Region* region = RegionWithRoom(request, false);
    no_room = region == nullptr;
    if (no_room) return {};
    const std::size_t from = AlignedTop(*region, request.align);
    if (from + request.pages <= region->usable.load()) return Claim(*region, nullptr, from, request);
    if (!request.may_call) return Defer(request);
    if (!Grow(*region, from + request.pages)) return {};
  }
}

Taken TakeThoroughly(const Request& request) noexcept {
  if (Region* region = RegionWithRoom(request, true))
    return Claim(*region, nullptr, AlignedTop(*region, request.align), request);
  Page* run = request.thorough ? g_free.FindThoroughly(request.pages, request.align) : nullptr;
  return run != nullptr ? ClaimIn(run, request) : Taken{};
}

// Adds a region if none has room.
Taken TakeAnywhere(const Request& request) noexcept {
  bool no_room = false;
  Taken taken = TakeQuickly(request, no_room);
  if (no_room && AddRegion(PagesWithSlack(request.pages, request.align)) != nullptr)
    taken = TakeQuickly(request, no_room);
  return taken.first != nullptr ? taken : TakeThoroughly(request);
}

// With the system lock, no pages are out being discarded, and no other thread is adding a region.
Taken TakeAtLast(const Request& request) noexcept {
  {
    const PagesUnlocked unlocked;
    g_system_lock.Lock();
  }
  FinishDiscards();
  Taken taken = TakeAnywhere(request);
  if (taken.first == nullptr) {
    // Where idle pages count against the system's limit, they make way.
    const bool returns = DiscardDecommits() && request.thorough && backing::IdlePages() != 0;
    if (returns) ReturnAllIdlePagesLocked();
    if (RemoveEmptyRegions() || returns) taken = TakeAnywhere(request);
  }
  g_system_lock.Unlock();
  return taken;
}

}  // namespace

Taken Take(const Request& request) noexcept {
  STRATA_DETAIL_ASSERT(HoldsPageLock() && request.pages != 0);
  bool no_room = false;
  if (const Taken taken = TakeQuickly(request, no_room); taken.first != nullptr) return taken;
  if (UsesBlock()) return TakeThoroughly(request);
  return request.may_call ? TakeAtLast(request) : Defer(request);
}

Taken TakeAt(Region& region, Page* first, const Request& request) noexcept {
  const std::size_t from = region.IndexOf(first);
  const std::size_t to = from + request.pages;
  if (from == region.top && to <= region.capacity && to > region.usable.load()) {
    if (!request.may_call) return Defer(request);
    if (!Grow(region, to)) return {};
  }
  if (from == region.top) return to <= region.usable.load() ? Claim(region, nullptr, from, request) : Taken{};
  if (!g_free.Tags(first) || first->pages < request.pages) return {};
  // `PreparePages` might commit other pages than these, so the request is refused and not deferred.
  if (DiscardDecommits() && !request.may_call && !backing::IsBacked(region, from, to)) return {};
  return Claim(region, first, from, request);
}

Page* TakeForBookkeeping(std::size_t pages) noexcept {
  const Request request{.pages = pages};
  UseFixedMemory();
  if (UsesBlock() && !Regions().empty()) {
    Region& region = *Regions()[0].load();
    if (region.capacity - region.top >= pages)
      return Claim(region, nullptr, region.capacity - pages, request).first;
    constexpr int kHighestRuns = 16;
    std::size_t start = region.capacity;
    for (int tries = 0; tries != kHighestRuns && start != 0; ++tries) {
      start = region.free.FindLast(start - 1);
      if (start == Bitmap::kNone) break;
      if (Page* run = region.table + start; run->pages >= pages)
        return Claim(region, run, start + run->pages - pages, request).first;
    }
  }
  return Take(request).first;
}

bool HasFreeRun(std::size_t pages) noexcept { return g_free.Find(pages) != nullptr; }

void Give(Page* first, std::size_t pages, PageState state) noexcept {
  Region& region = RegionOf(first);
  backing::Give(region, region.IndexOf(first), region.IndexOf(first) + pages, state);
  Page* run = g_free.Add(first, pages);
  if (region.IndexOf(run) + run->pages == region.top)
    region.top = region.IndexOf(g_free.Cut(run, 0, run->pages));
}

// The page below the top is never free, so free pages that adjoin lie in one run or all beyond the top.
void Withdraw(Region& region, std::size_t from, std::size_t to) noexcept {
  Cut(region, from < region.top ? region.table + region.free.FindLast(from) : nullptr, from, to);
  backing::Withdraw(region, from, to);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::store
