// Grouping records by site, in words.
#include <algorithm>
#include <tuple>

#include "../ledger/record_table.hpp"
#include "leak_search.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// A program may have a million stacks. The smaller ones of an allocator are summed under their sites.
constexpr std::size_t kMostStacks = 5000;
constexpr std::size_t kMostCallers = 16;

auto Identity(const LeakSite& site) noexcept {
  return std::tie(site.file, site.line, site.type, site.allocator, site.stack);
}

bool ShowsStack(const SiteEntry& site) noexcept {
  return site.probed == nullptr || site.probed->is_wrapper.Get();
}

// One run of the symboliser serves many sites.
void LookUpStacks(std::span<const Record> sums) {
  std::vector<const CodeFrame*> frames;
  for (const Record& sum : sums) {
    for (const CodeFrame* frame : ShowsStack(*sum.site) ? sum.site->stack : CallStack()) {
      if (frame->symbol.load() == nullptr) frames.push_back(frame);
    }
  }
  LookUp(frames);
}

LeakSite Describe(const Record& sum, const char* allocator, bool with_stack) {
  const SiteEntry& entry = *sum.site;
  const Site place = PlaceOf(entry);
  LeakSite site{place.file, place.line, std::string(entry.type), allocator, sum.epoch, sum.size, {}};
  site.lost_blocks = sum.lost ? site.blocks : 0;
  if (!with_stack || !ShowsStack(entry)) return site;
  int users = 0;
  ShowStack(entry.stack, [&](const ShownFrame& frame) {
    if (entry.probed == nullptr) {
      site.stack.emplace_back(frame.text);
    } else if (frame.symbol.author == Symbol::Author::kUser && ++users == 2) {
      site.callers.emplace_back(frame.text);
    }
  });
  return site;
}

void Merge(LeakSite& into, const LeakSite& other) {
  into.blocks += other.blocks;
  into.bytes += other.bytes;
  into.lost_blocks += other.lost_blocks;
  for (const std::string& caller : other.callers) {
    if (into.callers.size() < kMostCallers &&
        std::count(into.callers.begin(), into.callers.end(), caller) == 0)
      into.callers.push_back(caller);
  }
}

}  // namespace

void Gather(AllocatorBase& allocator, FunctionRef<bool(Record&)> wanted, LeakReport& report) {
  const auto records = [&](FunctionRef<void(const Record&)> add) {
    Ledger& ledger = LedgerOf(allocator);
    const Hold hold(ledger.lock);
    ledger.records.ForEach([&](Record& record) {
      if (wanted(record)) add(record);
    });
  };
  GatherRecords(records, allocator.name, report);
}

void GatherRecords(FunctionRef<void(FunctionRef<void(const Record&)>)> records, const char* allocator,
                   LeakReport& report) {
  // A record for the lost blocks of each site and one for the others, with the count of blocks in `epoch`.
  RecordTable table;
  const Undo release([&table] { table.Release(); });
  Usage unplaced;
  records([&](const Record& record) {
    report.bytes += record.size;
    ++report.blocks;
    const std::uintptr_t key = Address(record.site) + (record.lost ? 1 : 0);
    Record* sum = table.Find(key);
    if (sum == nullptr && table.Reserve()) {
      Record fresh{};
      fresh.address = key;
      fresh.site = record.site;
      fresh.lost = record.lost;
      sum = &table.Insert(fresh);
    }
    if (sum != nullptr) {
      sum->size += record.size;
      ++sum->epoch;
    } else {
      unplaced = {unplaced.bytes + record.size, unplaced.blocks + 1};
    }
  });
  std::vector<Record> sums;
  table.ForEach([&sums](const Record& sum) { sums.push_back(sum); });
  std::sort(sums.begin(), sums.end(), [](const Record& a, const Record& b) { return a.size > b.size; });
  LookUpStacks(sums);
  for (std::size_t i = 0; i != sums.size(); ++i)
    report.sites.push_back(Describe(sums[i], allocator, i < kMostStacks));
  if (unplaced.blocks != 0)
    report.sites.push_back({"", 0, "", allocator, unplaced.blocks, unplaced.bytes, {}});
}

void Arrange(LeakReport& report) {
  std::vector<LeakSite>& sites = report.sites;
  std::stable_sort(sites.begin(), sites.end(),
                   [](const LeakSite& a, const LeakSite& b) { return Identity(a) < Identity(b); });
  std::size_t kept = 0;
  for (LeakSite& site : sites) {
    if (kept != 0 && Identity(sites[kept - 1]) == Identity(site)) {
      Merge(sites[kept - 1], site);
    } else {
      std::swap(sites[kept++], site);
    }
  }
  sites.resize(kept);
  std::stable_sort(sites.begin(), sites.end(),
                   [](const LeakSite& a, const LeakSite& b) { return a.bytes > b.bytes; });
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
