#include "prefault.hpp"

#include "../platform/os.hpp"
#include "clock.hpp"
#include "page_lock.hpp"
#include "page_return.hpp"
#include "page_source.hpp"
#include "page_store.hpp"
#include "sparse.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

constinit RunPool g_prefaulted;

namespace {

// Under the page lock.
constinit std::size_t g_being_prefaulted = 0;
// By the real clock, since a loading screen's frames may be short. 0 if no pages are kept.
constinit Relaxed<std::uint32_t> g_prefaulted_at;

// Taking them in one run lets any mix of requests use all of them.
std::span<Page> TakeToPrefault(std::size_t bytes) noexcept {
  const PageLock lock;
  if (TotalBudget() != 0)
    bytes = Min(bytes, AlignDown(Excess(TotalBudget(), TotalAccount().committed.Get()), kPageSize));
  const std::size_t pages = Excess(PagesFor(Min(bytes, kMaxSize)), g_prefaulted.Pages() + g_being_prefaulted);
  if (pages == 0 || UsesBlock() || os::kLinearMemory) return {};
  g_being_prefaulted += pages;
  Page* first = store::Take({.pages = pages, .thorough = false, .use = huge::Use::kPrefault}).first;
  if (first != nullptr && !UsesBlock()) return {first, pages};
  if (first != nullptr) store::Give(first, pages, PageState::kUntouched);
  g_being_prefaulted -= pages;
  return {};
}

void StartPrefaultTime() noexcept { g_prefaulted_at.Set(clock::Real()); }

}  // namespace

void ForgetPrefaulters() noexcept { g_being_prefaulted = 0; }

void PrefaultPages(std::size_t bytes) noexcept {
  std::span<Page> run = TakeToPrefault(bytes);
  ReturnSurplus(run.size());
  while (!run.empty()) {
    const std::span<Page> piece = run.first(Min(run.size(), kGroupPages));
    run = run.subspan(piece.size());
    TouchFreePages(MemoryOf(piece.data()), PageBytes(piece.size()));
    for (Page& page : piece) page.kind.Set(PageKind::kNone);  // The descriptors would fault too.
    const PageLock lock;
    g_prefaulted.Add(piece.data(), piece.size());
    g_being_prefaulted -= piece.size();
    StartPrefaultTime();
  }
  const PageLock lock;
  if (g_prefaulted.Pages() != 0) StartPrefaultTime();
}

bool PrefaultHasExpired() noexcept {
  const std::uint32_t at = g_prefaulted_at.Get();
  return at != 0 && clock::Real() - at >= tune::kKeepPrefaulted;
}

bool store::ReleasePrefaulted(Allowance& allowance) noexcept {
  const bool any = g_prefaulted.Pages() != 0;
  for (Page* run = nullptr; allowance && (run = g_prefaulted.Find(1)) != nullptr; allowance.Spend(1)) {
    const std::size_t pages = Min(run->pages, kGroupPages);
    Give(g_prefaulted.Cut(run, run->pages - pages, pages), pages, PageState::kUntouched);
  }
  if (g_prefaulted.Pages() == 0) g_prefaulted_at.Set(0);
  return any;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
