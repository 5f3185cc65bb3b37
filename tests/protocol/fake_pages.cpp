// A released page and its descriptor are closed, so the checker reports whoever may still touch them. The
// lowest free page goes out first, so they are soon reused.
#include "fake_pages.hpp"

#include <new>

#include "checker/checker.hpp"
#include "ledger.hpp"
#include "pages/page_lock.hpp"
#include "pages/page_return.hpp"
#include "pages/page_source.hpp"

namespace protocol {
namespace {

using strata::detail::kPageSize;
using strata::detail::Page;

// With so large an `alignas`, the linker would leave a gap in the data that the checker watches.
char g_page_space[(kPages + 1) * kPageSize];
char (*g_page_memory)[kPageSize] = nullptr;
Page g_descriptors[kPages];
// Under the page lock.
bool g_page_is_out[kPages];
std::size_t g_pages_out = 0;
std::size_t g_page_limit = kPages;

void ClosePage(std::size_t index) {
  checker::Close(&g_descriptors[index], sizeof(Page));
  checker::Close(g_page_memory[index], kPageSize);
}

}  // namespace

void MapPages() {
  g_page_memory = strata::detail::Pointer<char[kPageSize]>(
      strata::detail::AlignUp(strata::detail::Address(g_page_space), kPageSize));
  strata::detail::g_page_map.base.Set(strata::detail::Address(g_page_memory));
  strata::detail::g_page_map.table.Set(g_descriptors);
  strata::detail::g_page_map.size.store(kPages * kPageSize);
  for (std::size_t i = 0; i != kPages; ++i) ClosePage(i);
}

void LimitPages(std::size_t more) { g_page_limit = strata::detail::Min(g_pages_out + more, kPages); }

std::size_t PagesOut() { return g_pages_out; }

}  // namespace protocol

namespace STRATA_DETAIL_NAMESPACE::detail {

constinit PageMap g_page_map;

Result<Page> TakeRun(Account& account, std::size_t pages, PageKind kind, ThreadCache* cache,
                     std::size_t /*align*/) noexcept {
  const PageLock lock;
  if (pages != 1 || protocol::g_pages_out == protocol::g_page_limit) return Refusal::kBudget;
  std::size_t index = 0;
  while (protocol::g_page_is_out[index]) ++index;
  protocol::g_page_is_out[index] = true;
  ++protocol::g_pages_out;
  checker::Note("takes page", protocol::g_page_memory[index]);
  checker::Open(protocol::g_page_memory[index], kPageSize);
  checker::Open(&protocol::g_descriptors[index], sizeof(Page));
  Page* page = ::new (&protocol::g_descriptors[index]) Page;
  page->owner.Set(account.owner);
  page->cache.Set(cache);
  page->kind.Set(kind);
  page->next_run.Set(1);
  page->pages = 1;
  return page;
}

void ReleaseRun(Account& /*account*/, Page* run) noexcept {
  const PageLock lock;
  const auto index = static_cast<std::size_t>(run - protocol::g_descriptors);
  checker::Note("releases", protocol::g_page_memory[index]);
  if (!protocol::g_page_is_out[index]) checker::Fail("page released twice");
  if (protocol::ledger::HasBlockIn(protocol::g_page_memory[index], kPageSize))
    checker::Fail("page released with a live block");
  protocol::g_page_is_out[index] = false;
  --protocol::g_pages_out;
  protocol::ClosePage(index);
}

void VisitRuns(const Account& /*account*/, FunctionRef<void(Page&)> visit) noexcept {
  const PageLock lock;
  for (std::size_t i = 0; i != protocol::kPages; ++i) {
    if (protocol::g_page_is_out[i]) visit(protocol::g_descriptors[i]);
  }
}

void RetireAllRuns(Account& account) noexcept {
  for (std::size_t i = 0; i != protocol::kPages; ++i) {
    if (protocol::g_page_is_out[i]) ReleaseRun(account, &protocol::g_descriptors[i]);
  }
}

Result<Page> TakeChunk(Account& account, std::size_t least, std::size_t /*wanted*/, ThreadCache* cache,
                       std::size_t align, bool /*may_call*/) noexcept {
  return TakeRun(account, least, PageKind::kChunk, cache, align);
}

Page* ReleasePages(Account& account, Page* run, std::size_t /*skip*/, std::size_t /*pages*/) noexcept {
  ReleaseRun(account, run);
  return nullptr;
}

Result<Page> ExtendRun(Account& /*account*/, Page* /*run*/, std::size_t /*least*/, std::size_t /*wanted*/,
                       bool /*may_call*/) noexcept {
  return Refusal::kFull;
}

Page* MoveRun(Account& /*account*/, Page* /*run*/, std::size_t /*pages*/) noexcept { return nullptr; }

bool ReleaseHuge(Account& account, Page* run) noexcept {
  ReleaseRun(account, run);
  return true;
}

void ReturnSomeIdlePages(Allowance& /*allowance*/) noexcept {}

Page* FindFarPage(const void* /*p*/) noexcept { checker::Fail("wild pointer"); }

std::uintptr_t FarMemoryOf(const Page* /*page*/) noexcept { checker::Fail("wild pointer"); }

}  // namespace STRATA_DETAIL_NAMESPACE::detail
