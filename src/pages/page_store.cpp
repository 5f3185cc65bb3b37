#include "page_store.hpp"

#include "../platform/os.hpp"
#include "address_space.hpp"
#include "page_lock.hpp"
#include "page_return.hpp"
#include "prefault.hpp"
#include "run_pool.hpp"
#include "strata/threads/thread_state.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::store {
namespace {

// Takes free pages out of their run, or from beyond the top.
void Cut(Region& region, Page* run, std::size_t from, std::size_t to) noexcept {
  if (run != nullptr) {
    g_free_runs.Cut(run, from - region.IndexOf(run), to - from);
    return;
  }
  STRATA_DETAIL_ASSERT(from >= region.top && to <= region.usable.load());
  const std::size_t top = std::exchange(region.top, to);
  if (from != top) g_free_runs.Add(region.table + top, from - top);
}

Taken Defer(const Request& request) noexcept { return {.refusal = {Refusal::kUnprepared, request.pages}}; }

// An OS page that several of Strata's share counts as backed from the moment that one thread sets out to
// commit it.
bool NeedsCommit(const Region& region, std::size_t from, std::size_t to) noexcept {
  return DiscardDecommits() && (region.granule != 1 || !backing::IsBacked(region, from, to));
}

// False, with the pages back in the store, if the OS refuses.
bool CommitTaken(Region& region, std::size_t from, std::size_t to) noexcept {
  bool discarded = false;
  {
    const PagesUnlocked unlocked;

    if (CommitCovering(region.AddressOf(from), region.AddressOf(to))) return true;
    // Some of them may have been idle, and none counts as that any more.
    discarded =
        region.granule == 1 && platform::Discard(Pointer(region.AddressOf(from)), PageBytes(to - from));
  }
  Give(region.table + from, to - from, region.granule == 1 ? PageState::kUnbacked : PageState::kUntouched);
  if (!discarded) backing::MarkDirty(region, from, to);
  return false;
}

// Has the OS zero the whole OS pages among taken ones, if many have been used. They may need a commit then.
bool DiscardToZero(Region& region, std::size_t from, std::size_t to) noexcept {
  if (backing::CountDirty(region, from, to) < PagesFor(tune::kLeastDiscardedToZero)) return false;
  huge::Forbid(region, from, to);
  from = AlignUp(from, region.granule);
  to = AlignDown(to, region.granule);
  bool discarded = false;
  {
    const PagesUnlocked unlocked;
    discarded = platform::Discard(Pointer(region.AddressOf(from)), PageBytes(to - from));
  }
  if (discarded) backing::MarkDirty(region, from, to, false);
  return true;
}

// `run` is null beyond the top. The pages are this thread's before the OS hears of them.
Taken Claim(Region& region, Page* run, std::size_t from, const Request& request) noexcept {
  const std::size_t to = from + request.pages;
  const bool commits = NeedsCommit(region, from, to);
  const bool inherits_fault = huge::WouldInheritFault(region, from, to, request.use);
  if ((commits || inherits_fault) && !request.may_call) return Defer(request);
  const std::size_t limit = run != nullptr ? region.IndexOf(run) + run->pages : region.usable.load();
  const huge::Groups candidates =
      request.may_call ? huge::Candidates(region, from, to, limit, request.use) : huge::Groups{};
  const std::size_t end = Max(to, candidates.end * kGroupPages);
  Cut(region, run, from, end);
  const std::size_t fresh = backing::Take(region, from, to);
  if (fresh != 0) ThisThread()->owed.Add(Min(fresh, backing::Surplus()));

  if (end != to) backing::Withdraw(region, to, end);
  if (inherits_fault) huge::Forbid(region, from, to);
  std::size_t growth = fresh;
  if (!candidates.Empty()) {
    huge::Grant(region, candidates, to, request.use);
    const bool backed = region.groups[candidates.end - 1].size != Group::Size::kSmall;
    if (end != to) Give(region.table + to, end - to, backed ? PageState::kUntouched : PageState::kUnbacked);
    if (backed) growth += end - to;
  }
  if (growth != 0) huge::NoteGrowth(growth, region.AddressOf(to));

  const bool discarded = request.zeroed && request.may_call && DiscardToZero(region, from, to);
  if ((commits || (discarded && DiscardDecommits())) && !CommitTaken(region, from, to)) return {};
  return {region.table + from, fresh};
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
      g_free_runs.Add(region.table + top, end - top);
    return true;
  } else {
    return region.Grow(huge::IsAlways() ? Min(AlignUp(pages, kGroupPages), region.capacity) : pages);
  }
}

// From prefaulted pages, a free run that is quick to find, or the top of a region. Sets `no_room` if no
// region has any.
Taken TakeQuickly(const Request& request, bool& no_room) noexcept {
  for (bool may_map = request.may_call;;) {
    if (request.use != huge::Use::kPrefault && g_prefaulted.Pages() != 0) {
      if (Page* run = g_prefaulted.Find(request.pages, request.align))
        return {g_prefaulted.Cut(run, PagesToAlign(run, request.align), request.pages)};
    }
    if (Page* run = g_free_runs.Find(request.pages, request.align)) return ClaimIn(run, request);
    UseFixedMemory();
    Region* region = RegionWithRoom(request, false);
    const std::size_t from = region != nullptr ? AlignedTop(*region, request.align) : 0;
    if (region != nullptr && from + request.pages <= region->usable.load())
      return Claim(*region, nullptr, from, request);
    if (Page* run = may_map ? FindUnmapped(PagesWithSlack(request.pages, request.align), region) : nullptr) {
      may_map = MapAgain(run, PagesWithSlack(request.pages, request.align));
      continue;
    }
    no_room = region == nullptr;
    if (no_room) return {};
    if (!request.may_call) return Defer(request);
    // A region that has met another mapping is now smaller, and a later one may serve.
    if (!Grow(*region, from + request.pages) && from + request.pages <= region->capacity) return {};
  }
}

Taken TakeThoroughly(const Request& request) noexcept {
  if (Region* region = RegionWithRoom(request, true))
    return Claim(*region, nullptr, AlignedTop(*region, request.align), request);
  Page* run = request.thorough ? g_free_runs.FindThoroughly(request.pages, request.align) : nullptr;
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
    // Address space or the commit charge may be what is short, so free pages make way.
    Allowance all = Allowance::Unlimited();
    const bool released = request.thorough && ReleasePrefaulted(all);
    const bool returns = DiscardDecommits() && request.thorough && backing::IdlePages() != 0;
    if (returns) ReturnAllIdlePagesLocked();
    if ((request.thorough && ReleaseAddressSpace()) || released || returns) taken = TakeAnywhere(request);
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
  if (from != region.top && g_prefaulted.Tags(first))
    return first->pages >= request.pages ? Taken{g_prefaulted.Cut(first, 0, request.pages)} : Taken{};
  if (request.may_call) MapAgainAt(region, first, request.pages);
  const std::size_t to = from + request.pages;
  if (from == region.top && to <= region.capacity && to > region.usable.load()) {
    if (!request.may_call) return Defer(request);
    if (!Grow(region, to)) return {};
  }
  if (from == region.top) return to <= region.usable.load() ? Claim(region, nullptr, from, request) : Taken{};
  if (!g_free_runs.Tags(first) || first->pages < request.pages) return {};
  // `PreparePages` might commit other pages than these, so the request is refused and not deferred.
  if (!request.may_call && NeedsCommit(region, from, to)) return {};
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

bool HasFreeRun(std::size_t pages) noexcept {
  return g_free_runs.Find(pages) != nullptr || g_prefaulted.Find(pages) != nullptr;
}

void Give(Page* first, std::size_t pages, PageState state) noexcept {
  Region& region = RegionOf(first);
  backing::Give(region, region.IndexOf(first), region.IndexOf(first) + pages, state);
  if (state == PageState::kUsed) huge::NoteRelease(pages);
  AddFree(region, first, pages);
}

void AddFree(Region& region, Page* first, std::size_t pages) noexcept {
  Page* run = g_free_runs.Add(first, pages);
  if (region.IndexOf(run) + run->pages == region.top)
    region.top = region.IndexOf(g_free_runs.Cut(run, 0, run->pages));
}

// The page below the top is never free, so free pages that adjoin lie in one run or all beyond the top.
void Withdraw(Region& region, std::size_t from, std::size_t to) noexcept {
  Cut(region, from < region.top ? region.table + region.free.FindLast(from) : nullptr, from, to);
  backing::Withdraw(region, from, to);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::store
