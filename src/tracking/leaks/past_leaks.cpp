// The leaks of allocators that have ended.
#include "../../pages/bookkeeping.hpp"
#include "../../stacks/interned.hpp"
#include "leak_search.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constexpr std::size_t kMostPastSites = 1024;

// It is complete before it is published, and never freed. Two threads may add the same site.
struct PastLeak {
  PastLeak* older = nullptr;
  const SiteEntry* site = nullptr;
  const char* allocator = "";
  std::atomic<std::size_t> blocks{0};
  std::atomic<std::size_t> bytes{0};
};

constinit PastLeak g_others;
constinit std::atomic<PastLeak*> g_newest{&g_others};
constinit std::atomic<std::size_t> g_count{0};

PastLeak& EntryFor(const SiteEntry* site, std::string_view allocator) noexcept {
  for (PastLeak* entry = g_newest.load(); entry != nullptr; entry = entry->older) {
    if (entry->site == site && entry->allocator == allocator) return *entry;
  }
  auto* entry = g_count < kMostPastSites ? NewBookkeeping<PastLeak>() : nullptr;
  if (entry == nullptr) return g_others;
  ++g_count;
  entry->site = site;
  entry->allocator = InternText(allocator);
  while (!g_newest.compare_exchange_weak(entry->older, entry)) {
  }
  return *entry;
}

}  // namespace

void RememberLeak(const SiteSum& sum, const char* allocator) noexcept {
  PastLeak& entry = EntryFor(sum.site, allocator);
  entry.bytes += sum.bytes;
  entry.blocks += sum.blocks;
}

void VisitPastLeaks(FunctionRef<void(const SiteSum&, const char*)> visit) {
  for (const PastLeak* entry = g_newest.load(); entry != nullptr; entry = entry->older) {
    if (entry->blocks != 0) visit({entry->site, entry->blocks, entry->bytes}, entry->allocator);
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
