#include "findings.hpp"

#include "../../pages/bookkeeping.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constexpr std::size_t kMostSites = 1024;

// Followed by the characters of `key`. It is complete before it is published, and never freed. Two threads
// may add the same site, which `Arrange` merges later.
struct PastLeak {
  PastLeak* older = nullptr;
  std::string_view key{"\0\0\0",
                       3};  // File, type, allocator and each frame, with a null character after each.
  int line = 0;
  std::atomic<std::size_t> blocks{0};
  std::atomic<std::size_t> bytes{0};
};

constinit PastLeak g_others;
constinit std::atomic<PastLeak*> g_newest{&g_others};
constinit std::atomic<std::size_t> g_count{0};

PastLeak& EntryFor(const LeakSite& site) {
  std::string key = site.file + '\0' + site.type + '\0' + site.allocator + '\0';
  for (const std::string& frame : site.stack) key.append(frame) += '\0';
  for (PastLeak* entry = g_newest.load(); entry != nullptr; entry = entry->older) {
    if (entry->line == site.line && entry->key == key) return *entry;
  }
  void* memory = g_count < kMostSites ? AllocBookkeeping(sizeof(PastLeak) + key.size()) : nullptr;
  if (memory == nullptr) return g_others;
  ++g_count;
  char* text = static_cast<char*>(memory) + sizeof(PastLeak);
  auto* entry = ::new (memory) PastLeak{g_newest.load(), {text, key.copy(text, key.size())}, site.line};
  while (!g_newest.compare_exchange_weak(entry->older, entry)) {
  }
  return *entry;
}

}  // namespace

void RememberLeaks(const LeakReport& report) {
  for (const LeakSite& site : report.sites) {
    PastLeak& entry = EntryFor(site);
    entry.bytes += site.bytes;
    entry.blocks += site.blocks;
  }
}

LeakReport PastLeaks() {
  LeakReport report;
  for (const PastLeak* entry = g_newest.load(); entry != nullptr; entry = entry->older) {
    if (entry->blocks == 0) continue;
    std::string_view rest = entry->key;
    const auto take = [&rest] {
      std::string text(rest.data());
      rest.remove_prefix(text.size() + 1);
      return text;
    };
    report.sites.push_back({take(), entry->line, take(), take(), entry->blocks, entry->bytes, {}});
    while (!rest.empty()) report.sites.back().stack.push_back(take());
  }
  return report;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
