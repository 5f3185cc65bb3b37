#include "pages/page_source.hpp"

#include "core/system.hpp"
#include "pages/page_store.hpp"
#include "pages/run_pool.hpp"
#include "pages/runs.hpp"
#include "strata/core/hooks.hpp"

STRATA_DETAIL_BEGIN
namespace detail {
namespace {

constinit SpinLock g_lock{LockRank::kPages};
constinit Account g_total;        // Only its counters and budget are used.
constinit Account g_bookkeeping;  // These two are in no budget.
constinit Account g_retired;
constinit std::size_t g_retired_limit = 16 * kMiB;

constexpr std::size_t BytesOf(std::size_t pages) noexcept { return pages << kPageShift; }

void Count(Account& account, std::size_t bytes) noexcept {
  account.committed.Add(bytes);
  if (account.committed.Get() > account.peak.Get()) account.peak.Set(account.committed.Get());
}

void Charge(Account& payer, std::size_t pages) noexcept {
  Count(payer, BytesOf(pages));
  Count(g_total, BytesOf(pages));
}

void Refund(Account& payer, std::size_t pages) noexcept {
  payer.committed.Subtract(BytesOf(pages));
  g_total.committed.Subtract(BytesOf(pages));
}

// How many more pages its budget allows.
std::size_t Room(const Account& account) noexcept {
  const std::size_t budget = account.budget.Get();
  return (budget != 0 ? Excess(budget, account.committed.Get()) : SIZE_MAX) >> kPageShift;
}

// How many pages it lacks of its reserve.
std::size_t Shortfall(const Account& payer) noexcept {
  return Min(Excess(payer.reserve, payer.committed.Get()) >> kPageShift, Room(payer));
}

void ReleaseRetired(std::size_t keep) noexcept {
  while (g_retired.committed.Get() > keep) {
    Page* run = PageWithId(g_retired.runs);
    const std::size_t pages = run->pages;
    CloseRun(g_retired, run);
    g_retired.committed.Subtract(BytesOf(pages));
    store::Give(run, pages);
  }
}

Page* TakeFromStore(std::size_t pages, std::size_t align) noexcept {
  Page* first = store::Take(pages, align);
  if (first != nullptr || g_retired.runs == 0) return first;
  ReleaseRetired(0);
  return store::Take(pages, align);
}

// Brings the account up to its reserve, in pieces if it must.
void FillSpare(Account& payer) noexcept {
  if (payer.spare == nullptr) return;
  for (std::size_t piece = SIZE_MAX; (piece = Min(piece, Min(Shortfall(payer), Room(g_total)))) != 0;) {
    if (Page* first = TakeFromStore(piece, kPageSize)) {
      payer.spare->Add(first, piece);
      Charge(payer, piece);
    } else {
      piece /= 2;
    }
  }
}

// Gives up the unused reserve, so that it can be part of a request that none of its runs fits.
void EmptySpare(Account& payer) noexcept {
  if (payer.spare == nullptr) return;
  while (Page* run = payer.spare->Find(1)) {
    const std::size_t pages = run->pages;
    store::Give(payer.spare->Cut(run, 0, pages), pages);
    Refund(payer, pages);
  }
}

// Gets `pages` from the store by `take`, if the budgets allow, and charges them.
template <std::invocable F>
bool Buy(Account& account, std::size_t pages, F take) noexcept {
  Account& payer = *account.payer;
  const std::size_t beyond_spare = Excess(pages, payer.spare != nullptr ? payer.spare->Pages() : 0);
  if (beyond_spare > Room(payer) || beyond_spare > Room(g_total)) {
    account.refusal.Set(beyond_spare > Room(payer) ? Refusal::kBudget : Refusal::kTotalBudget);
    return false;
  }
  EmptySpare(payer);
  const bool taken = take();
  if (taken) {
    Charge(payer, pages);
  } else {
    account.refusal.Set(Refusal::kSystem);
  }
  FillSpare(payer);
  return taken;
}

void Hand(Account& account, const Page* first, std::size_t pages) noexcept {
  if (account.payer != &account) Count(account, BytesOf(pages));
  if constexpr (kDebug) hooks::PagesTaken(Pointer(MemoryOf(first)), BytesOf(pages), false);
}

void Uncount(Account& account, std::size_t pages) noexcept {
  if (account.payer != &account) account.committed.Subtract(BytesOf(pages));
  Refund(*account.payer, pages);
}

// Takes back pages with blank descriptors; as many as the reserve lacks stay with the account.
void TakeBack(Account& account, Page* first, std::size_t pages) noexcept {
  Account& payer = *account.payer;
  Uncount(account, pages);
  const std::size_t kept = payer.spare != nullptr ? Min(pages, Shortfall(payer)) : 0;
  if (kept != 0) {
    payer.spare->Add(first, kept);
    Charge(payer, kept);
  }
  if (kept != pages) store::Give(first + kept, pages - kept);
}

Page* Take(Account& account, std::size_t pages, PageKind kind, ThreadCache* cache,
           std::size_t align) noexcept {
  RunPool* spare = account.payer->spare;
  Page* run = spare != nullptr ? spare->Find(PagesWithSlack(pages, align)) : nullptr;
  if (run != nullptr) {
    run = spare->Cut(run, PagesToAlign(run, align), pages);
  } else if (!Buy(account, pages, [&] { return (run = TakeFromStore(pages, align)) != nullptr; })) {
    return nullptr;
  }
  OpenRun(account, run, pages, kind, cache);
  Hand(account, run, pages);
  return run;
}

bool Extend(Account& account, Page* run, std::size_t pages) noexcept {
  Region& region = RegionOf(run);
  const std::size_t old_pages = run->pages;
  Page* after = run + old_pages;
  const bool at_top = region.IndexOf(after) == region.top;
  if (!at_top && after->kind.Get() != PageKind::kFree) return false;
  // A chunk that always grew at the top, while shedding pages below, would crawl through fresh memory.
  if (at_top && run->kind.Get() == PageKind::kChunk && store::HasFreeRun(pages)) return false;
  RunPool* spare = account.payer->spare;
  if (!at_top && spare != nullptr && spare->Tags(after) && after->pages >= pages) {
    spare->Cut(after, 0, pages);
  } else if ((spare != nullptr && spare->Find(pages) != nullptr) ||
             !Buy(account, pages, [&] { return store::TakeAt(region, after, pages); })) {
    return false;
  }
  run->pages = static_cast<std::uint32_t>(old_pages + pages);
  MarkInner(run, old_pages);
  Hand(account, after, pages);
  return true;
}

// Near a budget, growth slows, so that one engine's slack does not starve the others that share it.
std::size_t Modest(const Account& account, std::size_t least, std::size_t wanted) noexcept {
  const Account& payer = *account.payer;
  const std::size_t spare = payer.spare != nullptr ? payer.spare->Pages() : 0;
  if (spare >= least) wanted = Min(wanted, spare);
  return Max(least, Min(wanted, (Min(Room(payer), Room(g_total)) + spare) / 8));
}

void Retire(Account& account, Page* run) noexcept {
  const std::size_t pages = run->pages;
  CloseRun(account, run);
  if (!kDebug || BytesOf(pages) > g_retired_limit) {
    TakeBack(account, run, pages);
    return;
  }
  Uncount(account, pages);
  OpenRun(g_retired, run, pages, PageKind::kEnded, nullptr);
  g_retired.committed.Add(BytesOf(pages));
  ReleaseRetired(g_retired_limit);
}

// Retires the account's oldest run, and those after it for as long as each begins where the last ended.
// Returns how many, at most `most`. Going back together, they are merged with the free pages only once.
std::size_t RetireAdjoining(Account& account, std::size_t most) noexcept {
  Page* const first = PageWithId(account.runs);
  if constexpr (kDebug) {
    Retire(account, first);
    return 1;
  }
  const Region& region = RegionOf(first);
  Page* next = first;
  std::size_t count = 0;
  do {
    CloseRun(account, std::exchange(next, next + next->pages));
  } while (++count != most && region.IndexOf(next) < region.top && account.runs == IdOf(region, next));
  TakeBack(account, first, static_cast<std::size_t>(next - first));
  return count;
}

// In one piece, so that a hopeless size fails at once and takes nothing.
bool StartReserve(Account& account, RunPool& pool, std::size_t bytes) noexcept {
  const Hold hold(g_lock);
  account.reserve = RoundUp(bytes, kPageSize);
  if (const std::size_t pages = Shortfall(account); pages != 0) {
    Page* first = nullptr;
    if (!Buy(account, pages, [&] { return (first = TakeFromStore(pages, kPageSize)) != nullptr; }))
      return false;
    pool.Add(first, pages);
  }
  account.spare = &pool;
  return true;
}

}  // namespace

Page* TakeRun(Account& account, std::size_t pages, PageKind kind, ThreadCache* cache,
              std::size_t align) noexcept {
  const Hold hold(g_lock);
  return Take(account, pages, kind, cache, align);
}

Page* TakeChunk(Account& account, std::size_t least, std::size_t wanted, ThreadCache* cache,
                std::size_t align) noexcept {
  const Hold hold(g_lock);
  wanted = Modest(account, least, wanted);
  Page* run = Take(account, wanted, PageKind::kChunk, cache, align);
  return run != nullptr || wanted == least ? run : Take(account, least, PageKind::kChunk, cache, align);
}

bool ExtendRun(Account& account, Page* run, std::size_t least, std::size_t wanted) noexcept {
  const Hold hold(g_lock);
  wanted = Modest(account, least, wanted);
  return Extend(account, run, wanted) || (wanted != least && Extend(account, run, least));
}

void ReleaseRun(Account& account, Page* run) noexcept {
  const Hold hold(g_lock);
  const std::size_t pages = run->pages;
  CloseRun(account, run);
  TakeBack(account, run, pages);
}

Page* ReleasePages(Account& account, Page* run, std::size_t skip, std::size_t pages) noexcept {
  const Hold hold(g_lock);
  const std::size_t rest = run->pages - skip - pages;
  Page* upper = rest != 0 ? run + skip + pages : nullptr;
  if (upper != nullptr) OpenRun(account, upper, rest, run->kind.Get(), run->cache.Get());
  if (skip == 0) {
    run->pages = static_cast<std::uint32_t>(pages);
    CloseRun(account, run);
  } else {
    if (run->kind.Get() == PageKind::kChunk) Blank(run + skip, pages);
    run->pages = static_cast<std::uint32_t>(skip);
  }
  TakeBack(account, run + skip, pages);
  return upper;
}

void RetireRun(Account& account, Page* run) noexcept {
  const Hold hold(g_lock);
  Retire(account, run);
  FillSpare(*account.payer);
}

// In batches, so that the end of a large level does not stall the threads of the next.
void RetireAllRuns(Account& account) noexcept {
  for (bool more = true; more;) {
    const Hold hold(g_lock);
    for (std::size_t left = 256; left != 0 && account.runs != 0;) left -= RetireAdjoining(account, left);
    more = account.runs != 0;
    if (!more) FillSpare(*account.payer);
  }
}

void SetRetiredLimit(std::size_t bytes) noexcept {
  const Hold hold(g_lock);
  g_retired_limit = bytes;
  ReleaseRetired(bytes);
}

bool SetReserve(Account& account, std::size_t bytes) noexcept {
  RunPool* old = nullptr;
  {
    const Hold hold(g_lock);
    EmptySpare(account);
    old = std::exchange(account.spare, nullptr);
  }
  DeleteBookkeeping(old);
  if (bytes == 0) return true;
  auto* pool = NewBookkeeping<RunPool>(account.owner);
  if (pool != nullptr && StartReserve(account, *pool, bytes)) return true;
  if (pool == nullptr) account.refusal.Set(Refusal::kSystem);
  DeleteBookkeeping(pool);
  return false;
}

void SetBudget(Account& account, std::size_t bytes) noexcept {
  const Hold hold(g_lock);
  EmptySpare(account);
  account.budget.Set(bytes);
  FillSpare(account);
}

void SetTotalBudget(std::size_t bytes) noexcept {
  const Hold hold(g_lock);
  g_total.budget.Set(bytes);
}

std::size_t TotalBudget() noexcept { return g_total.budget.Get(); }

Stats TotalPageStats() noexcept {
  const Hold hold(g_lock);
  return {.budget = g_total.budget.Get(), .committed = g_total.committed.Get(), .peak = g_total.peak.Get()};
}

void VisitRuns(const Account& account, FunctionRef<void(Page&)> visit) noexcept {
  const Hold hold(g_lock);
  for (std::uint32_t id = account.runs; id != 0;) {
    Page& run = *PageWithId(id);
    visit(run);
    id = run.next_run != account.runs ? run.next_run : 0;
  }
}

void ReturnAllIdlePages() noexcept {
  // Bounded by what is idle now, since other threads may keep freeing.
  for (std::size_t left = SIZE_MAX; left != 0;) {
    const Hold hold(g_lock);
    ReleaseRetired(0);
    left = Min(left, store::IdlePages());
    const std::size_t returned = store::ReturnIdle(PagesFor(16 * kMiB));
    left = returned != 0 ? Excess(left, returned) : 0;
  }
}

void ReturnSomeIdlePages() noexcept {
  const Hold hold(g_lock);
  store::EndFrame();
}

std::size_t IdleBytes() noexcept {
  const Hold hold(g_lock);
  return BytesOf(store::IdlePages());
}

bool ConfineTo(std::span<std::byte> block) noexcept {
  const Hold hold(g_lock);
  return UseBlock(block);
}

bool IsConfined() noexcept {
  const Hold hold(g_lock);
  return UsesBlock();
}

void FreezePages() noexcept { g_lock.Lock(); }

void ThawPages() noexcept { g_lock.Unlock(); }

void* TakeBookkeepingPages(std::size_t pages) noexcept {
  const Hold hold(g_lock);
  Page* run = TakeFromStore(pages, kPageSize);
  if (run == nullptr) return nullptr;
  OpenRun(g_bookkeeping, run, pages, PageKind::kBookkeeping, nullptr);
  if constexpr (kDebug) hooks::PagesTaken(Pointer(MemoryOf(run)), BytesOf(pages), true);
  return Pointer(MemoryOf(run));
}

void ReleaseBookkeepingPages(void* memory) noexcept {
  const Hold hold(g_lock);
  Page* run = FindPage(memory);
  const std::size_t pages = run->pages;
  CloseRun(g_bookkeeping, run);
  store::Give(run, pages);
}

AllocatorBase* OwnerOf(const void* p) noexcept {
  const Page* page = FindPage(p);
  if (page == nullptr) return nullptr;
  if (const PageKind kind = page->kind.Get(); kind != PageKind::kNone) {
    return kind >= PageKind::kBucket ? page->owner.Get() : nullptr;
  }
  const Hold hold(g_lock);
  if (page != FindPage(p)) return nullptr;  // Its region has just gone.
  const Region& region = RegionOf(page);
  const std::size_t index = region.IndexOf(page);
  const std::size_t start = region.huge.FindLast(true, index + 1);
  return start != Bitmap::kNone && index - start < region.table[start].pages ? region.table[start].owner.Get()
                                                                             : nullptr;
}

}  // namespace detail
STRATA_DETAIL_END
