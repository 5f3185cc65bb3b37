#include "pages/accounts.hpp"

#include "core/system.hpp"
#include "pages/page_lock.hpp"
#include "pages/page_source.hpp"
#include "pages/run_pool.hpp"
#include "pages/runs.hpp"

STRATA_DETAIL_BEGIN
namespace detail {
namespace accounts {
namespace {

constinit Account g_total;    // Only its counters and budget are used.
constinit Account g_retired;  // In no budget.
constinit std::size_t g_retired_limit = 16 * kMiB;

void Count(Account& account, std::size_t bytes) noexcept {
  account.committed.Add(bytes);
  account.charged.Add(bytes);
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

void Unassign(Account& account, std::size_t pages) noexcept {
  if (account.payer != &account) account.committed.Subtract(BytesOf(pages));
}

std::size_t PagesUnderBudget(const Account& account) noexcept {
  const std::size_t budget = account.budget.Get();
  return (budget != 0 ? Excess(budget, account.committed.Get()) : SIZE_MAX) >> kPageShift;
}

// How many pages it lacks of its reserve.
std::size_t Shortfall(const Account& payer) noexcept {
  if (payer.spare == nullptr) return 0;
  return Min(Excess(payer.reserve, payer.committed.Get()) >> kPageShift, PagesUnderBudget(payer));
}

store::Taken TakeOrUnretire(const store::Request& request) noexcept {
  const store::Taken taken = store::Take(request);
  const bool failed = taken.first == nullptr && (request.unprepared == nullptr || *request.unprepared == 0);
  return failed && ReleaseRetired(0) ? store::Take(request) : taken;
}

// Gives up as much of the unused reserve.
void ShedSpare(Account& payer, std::size_t pages) noexcept {
  while (Page* run = payer.spare != nullptr && pages != 0 ? payer.spare->Find(1) : nullptr) {
    const std::size_t piece = Min(run->pages, pages);
    store::Give(payer.spare->Cut(run, 0, piece), piece, PageState::kUntouched);
    Refund(payer, piece);
    pages -= piece;
  }
}

bool Refuse(Account& account, Refusal refusal, std::size_t pages) noexcept {
  account.refusal.Set(refusal);
  account.refused.Set(Product(pages, kPageSize));
  return false;
}

bool Affords(Account& account, std::size_t pages) noexcept {
  pages = Excess(pages, SparePages(account));
  if (pages > PagesUnderBudget(*account.payer)) return Refuse(account, Refusal::kBudget, pages);
  return pages <= PagesUnderBudget(g_total) || Refuse(account, Refusal::kTotalBudget, pages);
}

// In one piece, so that a hopeless size fails at once and takes nothing.
bool StartReserve(Account& account, RunPool& pool, std::size_t bytes) noexcept {
  const PageLock lock;
  account.reserve = RoundUp(bytes, kPageSize);
  const std::size_t pages =
      Min(Excess(account.reserve, account.committed.Get()) >> kPageShift, PagesUnderBudget(account));
  Page* first = pages != 0 ? Take(account, {.pages = pages}) : nullptr;
  if (pages != 0 && first == nullptr) return false;
  if (pages != 0) pool.Add(first, pages);
  account.spare = &pool;
  return true;
}

}  // namespace

std::size_t Room(const Account& account) noexcept {
  return Min(PagesUnderBudget(*account.payer), PagesUnderBudget(g_total)) + SparePages(account);
}

std::size_t SparePages(const Account& account) noexcept {
  return account.payer->spare != nullptr ? account.payer->spare->Pages() : 0;
}

// The unused reserve goes towards the price. Other threads may use the room up while the lock is let go, so
// the budgets are asked again.
store::Taken TakeFromStore(Account& account, std::size_t pages, std::size_t price,
                           FunctionRef<store::Taken()> take) noexcept {
  if (!Affords(account, price)) return {};
  const store::Taken taken = take();
  if (taken.first == nullptr) {
    Refuse(account, Refusal::kSystem, price);
  } else if (Affords(account, price)) {
    ShedSpare(*account.payer, price);
    Charge(*account.payer, price);
    return taken;
  } else {
    store::Give(taken.first, pages, PageState::kUntouched);
  }
  return {};
}

Page* Take(Account& account, const store::Request& request) noexcept {
  Account& payer = *account.payer;
  const auto from_spare = [&](Page* run) {
    return payer.spare->Cut(run, PagesToAlign(run, request.align), request.pages);
  };
  const auto from_store = [&] {
    return TakeFromStore(account, request.pages, request.pages, [&] { return TakeOrUnretire(request); })
        .first;
  };
  if (Page* run = payer.spare != nullptr ? payer.spare->Find(request.pages, request.align) : nullptr)
    return from_spare(run);
  Page* first = from_store();
  if (first != nullptr || SparePages(account) == 0 || !request.thorough) return first;
  if (request.unprepared != nullptr && *request.unprepared != 0) return nullptr;

  if (Page* run = payer.spare->FindThoroughly(request.pages, request.align)) return from_spare(run);
  // The reserve's pages may join free ones into a run that is long enough. Only in the caller's block is the
  // lock sure to be kept, so that no other thread can take them meanwhile.
  if (!UsesBlock() || !Affords(account, request.pages)) return nullptr;
  ShedSpare(payer, SIZE_MAX);
  first = from_store();
  FillSpare(payer);
  return first;
}

void FillSpare(Account& payer) noexcept {
  const auto lacking = [&payer] { return Min(Shortfall(payer), PagesUnderBudget(g_total)); };
  for (std::size_t piece = SIZE_MAX; (piece = Min(piece, lacking())) != 0;) {
    Page* first = TakeOrUnretire({.pages = piece, .thorough = false}).first;
    if (first == nullptr) {
      piece /= 2;
    } else if (piece > lacking()) {
      store::Give(first, piece, PageState::kUntouched);
    } else {
      payer.spare->Add(first, piece);
      Charge(payer, piece);
    }
  }
}

void Assign(Account& account, std::size_t pages) noexcept {
  if (account.payer != &account) Count(account, BytesOf(pages));
}

void TakeBack(Account& account, Page* first, std::size_t pages) noexcept {
  Account& payer = *account.payer;
  Unassign(account, pages);
  Refund(payer, pages);
  const std::size_t kept = Min(pages, Shortfall(payer));
  if (kept != 0) {
    Region& region = RegionOf(first);
    backing::MarkDirty(region, region.IndexOf(first), region.IndexOf(first) + kept);
    payer.spare->Add(first, kept);
    Charge(payer, kept);
  }
  if (kept != pages) store::Give(first + kept, pages - kept);
}

void Retire(Account& account, Page* run) noexcept {
  const std::size_t pages = run->pages;
  CloseRun(account, run);
  if (!kDebug || BytesOf(pages) > g_retired_limit) {
    TakeBack(account, run, pages);
    return;
  }
  Unassign(account, pages);
  Refund(*account.payer, pages);
  OpenRun(g_retired, run, pages, PageKind::kEnded, nullptr);
  g_retired.committed.Add(BytesOf(pages));
  ReleaseRetired(g_retired_limit);
}

bool ReleaseRetired(std::size_t keep) noexcept {
  const bool any = g_retired.committed.Get() > keep;
  while (g_retired.committed.Get() > keep) {
    Page* run = PageWithId(g_retired.runs);
    const std::size_t pages = run->pages;
    CloseRun(g_retired, run);
    g_retired.committed.Subtract(BytesOf(pages));
    store::Give(run, pages);
  }
  return any;
}

}  // namespace accounts

void SetRetiredLimit(std::size_t bytes) noexcept {
  const PageLock lock;
  accounts::g_retired_limit = bytes;
  accounts::ReleaseRetired(bytes);
}

bool SetReserve(Account& account, std::size_t bytes) noexcept {
  RunPool* old = nullptr;
  {
    const PageLock lock;
    accounts::ShedSpare(account, SIZE_MAX);
    old = std::exchange(account.spare, nullptr);
  }
  DeleteBookkeeping(old);
  if (bytes == 0) return true;
  auto* pool = NewBookkeeping<RunPool>(account.owner);
  if (pool != nullptr && accounts::StartReserve(account, *pool, bytes)) return true;
  if (pool == nullptr) account.refusal.Set(Refusal::kSystem);
  DeleteBookkeeping(pool);
  return false;
}

void SetBudget(Account& account, std::size_t bytes) noexcept {
  const PageLock lock;
  account.budget.Set(bytes);
  if (bytes != 0) accounts::ShedSpare(account, PagesFor(Excess(account.committed.Get(), bytes)));
  accounts::FillSpare(account);
}

void SetTotalBudget(std::size_t bytes) noexcept {
  const PageLock lock;
  accounts::g_total.budget.Set(bytes);
}

const Account& TotalAccount() noexcept { return accounts::g_total; }

}  // namespace detail
STRATA_DETAIL_END
