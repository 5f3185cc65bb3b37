#include "page_source.hpp"

#include "../platform/sanitizers.hpp"
#include "accounts.hpp"
#include "bookkeeping.hpp"
#include "ended_runs.hpp"
#include "page_lock.hpp"
#include "prefault.hpp"
#include "run_pool.hpp"
#include "runs.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

constinit List<RunCursor> g_run_cursors;

namespace {

constinit Account g_bookkeeping;  // In no budget.

void DescribeUse(const Account& account, store::Request& request) noexcept {
  request.use = account.payer->lifetime == Lifetime::kLevel ? huge::Use::kLevel : huge::Use::kBlocks;
  request.zeroed = ThisThread()->watch != nullptr;
}

// A frame allocator gives its pages up at every frame's end, so its room is what it has had before.
bool RuleForbids(const Account& account, std::size_t pages) noexcept {
  const bool had_room = account.lifetime == Lifetime::kFrame &&
                        account.committed.Get() + PageBytes(pages) <= account.peak.Get();
  return ThisThread()->refuses_pages && !had_room && accounts::SparePages(account) < pages;
}

// The last step before an engine gets pages.
void Deliver(Account& account, const Page* first, std::size_t pages) noexcept {
  accounts::Assign(account, pages);
  ThreadState* thread = ThisThread();
  if (FreshPageWatch* watch = thread->watch) {
    watch->first = first;
    watch->pages = pages;
  }
  // The request's own housekeeping pays what it owes, before the program writes the fresh pages.
  thread->CountMisses(thread->owed.Get() != 0 ? tune::kMissesPerHousekeeping : Min(pages, 16));
  CloseMemory(MemoryOf(first), PageBytes(pages));
}

Result<Page> Take(Account& account, store::Request request, PageKind kind, ThreadCache* cache) noexcept {
  if (RuleForbids(account, request.pages)) return Refusal::kForbidden;
  DescribeUse(account, request);
  const Result<Page> run = accounts::Take(account, request);
  if (!run) return run;
  OpenRun(account, run.value, request.pages, kind, cache);
  if (const Region& region = RegionOf(run.value); kind == PageKind::kBucket) {
    const std::size_t index = region.IndexOf(run.value);
    run.value->head = region.groups == nullptr || backing::CountDirty(region, index, index + 1) != 0 ? 1 : 0;
  }
  Deliver(account, run.value, request.pages);
  return run;
}

Result<Page> Extend(Account& account, Page* run, store::Request request) noexcept {
  if (RuleForbids(account, request.pages)) return Refusal::kForbidden;
  DescribeUse(account, request);
  const std::size_t pages = request.pages;
  Region& region = RegionOf(run);
  const std::size_t old_pages = run->pages;
  Page* after = run + old_pages;
  const bool at_top = region.IndexOf(after) == region.top;
  if (!at_top && after->kind.Get() != PageKind::kFree) return Refusal::kFull;
  // A chunk that always grew at the top, while shedding pages below, would crawl through fresh memory.
  const bool chunk = run->kind.Get() == PageKind::kChunk;
  if (chunk && at_top && store::HasFreeRun(pages)) return Refusal::kFull;
  if (chunk && g_prefaulted.Pages() >= pages && g_free_runs.Tags(after)) return Refusal::kFull;
  RunPool* spare = account.payer->spare;
  const auto take = [&] { return store::TakeAt(region, after, request); };
  if (!at_top && spare != nullptr && spare->Tags(after) && after->pages >= pages) {
    spare->Cut(after, 0, pages);
  } else if (spare != nullptr && spare->Find(pages) != nullptr) {
    return Refusal::kFull;
  } else if (const store::Taken taken = accounts::TakeFromStore(account, pages, pages, take);
             taken.first == nullptr) {
    return taken.refusal;
  }
  run->pages = static_cast<std::uint32_t>(old_pages + pages);
  MarkInner(run, old_pages);
  Deliver(account, after, pages);
  return run;
}

void CloseAndTakeBack(Account& account, Page* run) noexcept {
  const std::size_t pages = run->pages;
  CloseRun(account, run);
  accounts::TakeBack(account, run, pages);
}

// Near a budget, growth slows, so that one engine's slack does not starve the others that share it.
std::size_t LimitGrowth(const Account& account, std::size_t least, std::size_t wanted) noexcept {
  if (ThisThread()->watch != nullptr) return least;
  if (const std::size_t spare = accounts::SparePages(account); spare >= least) wanted = Min(wanted, spare);
  return Max(least, Min(wanted, accounts::Room(account) / 8));
}

void Retire(Account& account, Page* first, std::size_t pages) noexcept {
  if (!kDebug || !HoldEnded(account, first, pages)) accounts::TakeBack(account, first, pages);
}

// Retires the account's oldest run, and those after it for as long as each begins where the last ended.
// Returns how many, at most `most`. Going back together, they are merged with the free pages only once.
std::size_t RetireAdjoining(Account& account, std::size_t most) noexcept {
  Page* const first = PageWithId(account.runs);
  Region& region = RegionOf(first);
  Page* last = nullptr;
  Page* next = first;
  std::size_t count = 0;
  do {
    last = std::exchange(next, next + next->pages);
    count += 1 + MarkedPages(last) / 4;
    BlankRun(account, region, last);
  } while (count < most && region.IndexOf(next) < region.top && last->next_run.Get() == IdOf(region, next));
  UnlinkRuns(account, region, first, last);
  Retire(account, first, static_cast<std::size_t>(next - first));
  return Min(count, most);
}

}  // namespace

Result<Page> TakeRun(Account& account, std::size_t pages, PageKind kind, ThreadCache* cache,
                     std::size_t align) noexcept {
  const PageLock lock;
  return Take(account, {.pages = pages, .align = align}, kind, cache);
}

Result<Page> TakeChunk(Account& account, std::size_t least, std::size_t wanted, ThreadCache* cache,
                       std::size_t align, bool may_call) noexcept {
  const PageLock lock;
  wanted = LimitGrowth(account, least, wanted);
  const store::Request request{
      .pages = wanted, .align = align, .thorough = wanted == least, .may_call = may_call};
  const Result<Page> run = Take(account, request, PageKind::kChunk, cache);
  if (run || wanted == least || run.IsUnprepared()) return run;
  return Take(account, {.pages = least, .align = align, .may_call = may_call}, PageKind::kChunk, cache);
}

Result<Page> ExtendRun(Account& account, Page* run, std::size_t least, std::size_t wanted,
                       bool may_call) noexcept {
  const PageLock lock;
  const store::Request request{.pages = LimitGrowth(account, least, wanted), .may_call = may_call};
  const Result<Page> longer = Extend(account, run, request);
  if (longer || request.pages == least || longer.IsUnprepared()) return longer;
  return Extend(account, run, {.pages = least, .may_call = may_call});
}

bool PreparePages(std::size_t pages, std::size_t align) noexcept {
  const PageLock lock;
  Page* first = store::Take({.pages = pages, .align = align}).first;
  if (first != nullptr) store::Give(first, pages, PageState::kUntouched);
  return first != nullptr;
}

bool ReleaseHuge(Account& account, Page* run) noexcept {
  const PageLock lock;
  if (run->kind.Get() != PageKind::kHuge || run->owner.Get() != account.owner) return false;
  CloseAndTakeBack(account, run);
  return true;
}

void ReleaseRun(Account& account, Page* run) noexcept {
  const PageLock lock;
  CloseAndTakeBack(account, run);
}

Page* ReleasePages(Account& account, Page* run, std::size_t skip, std::size_t pages) noexcept {
  const PageLock lock;
  const std::size_t rest = run->pages - skip - pages;
  STRATA_DETAIL_ASSERT(skip + pages <= run->pages && (rest == 0 || run->kind.Get() == PageKind::kChunk));
  Page* upper = rest != 0 ? run + skip + pages : nullptr;
  if (upper != nullptr) OpenRun(account, upper, rest, run->kind.Get(), run->cache.Get());
  if (skip == 0) {
    run->pages = static_cast<std::uint32_t>(pages);
    CloseRun(account, run);
  } else {
    if (run->kind.Get() == PageKind::kChunk) Blank(run + skip, pages);
    run->pages = static_cast<std::uint32_t>(skip);
  }
  accounts::TakeBack(account, run + skip, pages);
  return upper;
}

void RetireRun(Account& account, Page* run) noexcept {
  const PageLock lock;
  const std::size_t pages = run->pages;
  CloseRun(account, run);
  Retire(account, run, pages);
  if constexpr (kDebug) accounts::FillSpare(*account.payer);
}

void RetireAllRuns(Account& account) noexcept {
  const PageLock lock;
  for (;; YieldPageLock()) {
    for (std::size_t left = tune::kRunsPerHold; left != 0 && account.runs != 0;)
      left -= RetireAdjoining(account, left);
    if (account.runs == 0) break;
  }
  accounts::FillSpare(*account.payer);
}

// New runs join at the back, so counting keeps a busy account from drawing the walk out for ever.
void VisitRuns(const Account& account, FunctionRef<void(Page&)> visit) noexcept {
  const PageLock lock;
  RunCursor cursor{account.runs};
  g_run_cursors.PushBack(&cursor);
  for (std::size_t left = PagesFor(account.committed.Get()); left != 0 && cursor.next != 0; --left) {
    Page& run = *PageWithId(cursor.next);
    cursor.next = RunAfter(account, run);
    visit(run);
    if (left % tune::kRunsPerHold == 0) YieldPageLock();
  }
  g_run_cursors.Remove(&cursor);
}

bool ConfineTo(std::span<std::byte> block) noexcept {
  const Hold system(g_system_lock);  // Another thread may be adding the first region.
  const PageLock lock;
  return UseBlock(block, false);
}

BlockRoom RoomInBlock() noexcept {
  const PageLock lock;
  if (!UsesBlock() || Regions().empty()) return {UsesBlock()};
  const Region& region = *Regions()[0].load();
  BlockRoom room{true, PageBytes(region.capacity - region.top), PageBytes(region.capacity - region.top)};
  for (std::size_t start = region.top;
       start != 0 && (start = region.free.FindLast(start - 1)) != Bitmap::kNone;) {
    room.free += region.table[start].Bytes();
    room.longest = Max(room.longest, region.table[start].Bytes());
  }
  return room;
}

void FreezePages() noexcept {
  FreezeBookkeeping();
  FreezePageLocks();
}

void ThawPages(bool in_child) noexcept {
  if (in_child) {
    g_run_cursors = {};
    ForgetGrowers();
    ForgetPrefaulters();
  }
  ThawPageLocks(in_child);
  ThawBookkeeping();
}

void* TakeBookkeepingPages(std::size_t pages) noexcept {
  const PageLock lock;
  Page* run = store::TakeForBookkeeping(pages);
  if (run == nullptr && ReleaseEndedRuns()) run = store::TakeForBookkeeping(pages);
  if (run == nullptr) return nullptr;
  OpenRun(g_bookkeeping, run, pages, PageKind::kBookkeeping, nullptr);
  OpenMemory(MemoryOf(run), PageBytes(pages));
  return Pointer(MemoryOf(run));
}

void ReleaseBookkeepingPages(void* memory) noexcept {
  const PageLock lock;
  Page* run = FindPage(memory);
  const std::size_t pages = run->pages;
  CloseRun(g_bookkeeping, run);
  store::Give(run, pages);
}

AllocatorBase* OwnerOf(const void* p) noexcept {
  const Page* page = FindPage(p);
  if (page == nullptr) return nullptr;
  if (const PageKind kind = page->kind.Get(); kind != PageKind::kNone) {
    if (kind == PageKind::kGuarded) return Pointer<const Relaxed<AllocatorBase*>>(page->head)->Get();
    return kind >= PageKind::kBucket ? page->owner.Get() : nullptr;
  }
  const PageLock lock;
  if (page != FindPage(p)) return nullptr;  // Its region has just gone.
  const Region& region = RegionOf(page);
  const std::size_t index = region.IndexOf(page);
  const std::size_t start = region.huge.FindLast(index);
  return start != Bitmap::kNone && index - start < region.table[start].pages ? region.table[start].owner.Get()
                                                                             : nullptr;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
