#include "accounts.hpp"

#include "bookkeeping.hpp"
#include "ended_runs.hpp"
#include "page_lock.hpp"
#include "page_source.hpp"
#include "run_pool.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace accounts {
namespace {

constinit Account g_total;  // Only its counters and budget are used.

void Count(Account& account, std::size_t bytes) noexcept {
  account.committed.Add(bytes);
  account.charged.Add(bytes);
  if (account.committed.Get() > account.peak.Get()) account.peak.Set(account.committed.Get());
}

void Charge(Account& payer, std::size_t pages) noexcept {
  Count(payer, PageBytes(pages));
  Count(g_total, PageBytes(pages));
}

void Refund(Account& payer, std::size_t pages) noexcept {
  payer.committed.Subtract(PageBytes(pages));
  g_total.committed.Subtract(PageBytes(pages));
}

void Unassign(Account& account, std::size_t pages) noexcept {
  if (account.payer != &account) account.committed.Subtract(PageBytes(pages));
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
  const bool failed = taken.first == nullptr && !taken.Pages().IsUnprepared();
  return failed && ReleaseEndedRuns() ? store::Take(request) : taken;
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

// Nothing if both budgets have room.
std::optional<Refusal> OverBudget(const Account& account, std::size_t pages) noexcept {
  pages = Excess(pages, SparePages(account));
  if (pages > PagesUnderBudget(*account.payer)) return Refusal(Refusal::kBudget, pages);
  if (pages > PagesUnderBudget(g_total)) return Refusal(Refusal::kTotalBudget, pages);
  return std::nullopt;
}

// In one piece, so that a hopeless size fails at once and takes nothing.
std::optional<Refusal> StartReserve(Account& account, RunPool& pool, std::size_t bytes) noexcept {
  const PageLock lock;
  account.reserve = RoundUp(bytes, kPageSize);
  const std::size_t pages =
      Min(Excess(account.reserve, account.committed.Get()) >> kPageShift, PagesUnderBudget(account));
  if (pages != 0) {
    const Result<Page> first = Take(account, {.pages = pages, .use = huge::Use::kReserve});
    if (!first) return first.refusal;
    pool.Add(first.value, pages);
  }
  account.spare = &pool;
  return std::nullopt;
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
  if (const std::optional<Refusal> over = OverBudget(account, price)) return {.refusal = *over};
  const store::Taken taken = take();
  if (taken.first == nullptr) return taken;
  if (const std::optional<Refusal> over = OverBudget(account, price)) {
    store::Give(taken.first, pages, PageState::kUntouched);
    return {.refusal = *over};
  }
  ShedSpare(*account.payer, price);
  Charge(*account.payer, price);
  return taken;
}

Result<Page> Take(Account& account, const store::Request& request) noexcept {
  Account& payer = *account.payer;
  const auto from_spare = [&](Page* run) {
    return payer.spare->Cut(run, PagesToAlign(run, request.align), request.pages);
  };
  const auto from_store = [&] {
    return TakeFromStore(account, request.pages, request.pages, [&] { return TakeOrUnretire(request); })
        .Pages();
  };
  if (Page* run = payer.spare != nullptr ? payer.spare->Find(request.pages, request.align) : nullptr)
    return from_spare(run);
  Result<Page> first = from_store();
  if (first || first.IsUnprepared() || SparePages(account) == 0 || !request.thorough) return first;

  if (Page* run = payer.spare->FindThoroughly(request.pages, request.align)) return from_spare(run);
  // The reserve's pages may join free ones into a run that is long enough. Only in the caller's block is the
  // lock sure to be kept, so that no other thread can take them meanwhile.
  if (!UsesBlock() || OverBudget(account, request.pages).has_value()) return first;
  ShedSpare(payer, SIZE_MAX);
  first = from_store();
  FillSpare(payer);
  return first;
}

void FillSpare(Account& payer) noexcept {
  const auto lacking = [&payer] { return Min(Shortfall(payer), PagesUnderBudget(g_total)); };
  for (std::size_t piece = SIZE_MAX; (piece = Min(piece, lacking())) != 0;) {
    Page* first = TakeOrUnretire({.pages = piece, .thorough = false, .use = huge::Use::kReserve}).first;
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
  if (account.payer != &account) Count(account, PageBytes(pages));
}

void TakeBack(Account& account, Page* first, std::size_t pages) noexcept {
  Account& payer = *account.payer;
  WriteOff(account, pages);
  const std::size_t kept = Min(pages, Shortfall(payer));
  if (kept != 0) {
    Region& region = RegionOf(first);
    backing::MarkDirty(region, region.IndexOf(first), region.IndexOf(first) + kept);
    payer.spare->Add(first, kept);
    Charge(payer, kept);
  }
  if (kept != pages) store::Give(first + kept, pages - kept);
}

void WriteOff(Account& account, std::size_t pages) noexcept {
  Unassign(account, pages);
  Refund(*account.payer, pages);
}

}  // namespace accounts

std::optional<Refusal> SetReserve(Account& account, std::size_t bytes) noexcept {
  RunPool* old = nullptr;
  {
    const PageLock lock;
    accounts::ShedSpare(account, SIZE_MAX);
    old = std::exchange(account.spare, nullptr);
  }
  DeleteBookkeeping(old);
  if (bytes == 0) return std::nullopt;
  auto* pool = NewBookkeeping<RunPool>();
  if (pool == nullptr) return Refusal::kSystem;
  const std::optional<Refusal> refusal = accounts::StartReserve(account, *pool, bytes);
  if (refusal.has_value()) DeleteBookkeeping(pool);
  return refusal;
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

}  // namespace STRATA_DETAIL_NAMESPACE::detail
