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
  return std::tie(site.file, site.line, site.type, site.allocator, site.stack, site.held_by);
}

// One run of the symboliser serves many sites.
void LookUpStacks(std::span<const SiteSum> sums) {
  std::vector<const CodeFrame*> frames;
  for (const SiteSum& sum : sums) {
    for (const CodeFrame* frame :
         sum.site != nullptr && ShowsStack(*sum.site) ? sum.site->stack : CallStack()) {
      if (frame->symbol.load() == nullptr) frames.push_back(frame);
    }
  }
  LookUp(frames);
}

LeakSite DescribeSum(const SiteSum& sum, const char* allocator, bool with_stack) {
  if (sum.site == nullptr) return {"", 0, "", allocator, sum.blocks, sum.bytes, {}};
  const SiteEntry& entry = *sum.site;
  const Site place = PlaceOf(entry);
  LeakSite site{place.file, place.line, std::string(entry.type), allocator, sum.blocks, sum.bytes, {}};
  site.lost_blocks = sum.lost ? site.blocks : 0;
  if (const Site holder = sum.holder != nullptr ? PlaceOf(*sum.holder) : Site(); holder.file[0] != '\0')
    site.held_by = holder.file + (":" + std::to_string(holder.line));
  if (!with_stack || !ShowsStack(entry)) return site;
  char room[1024];
  if (entry.probed == nullptr) {
    ShowStack(entry.stack, [&](const ShownFrame& frame) { site.stack.emplace_back(frame.Spell(room)); });
  } else if (const ShownFrame caller = CallerOfWrapper(entry.stack); caller.symbol != nullptr) {
    site.callers.emplace_back(caller.Spell(room));
  }
  return site;
}

// The table has a record for each site's blocks of each kind, with the count of blocks in `epoch`.
void SumRecords(FunctionRef<void(FunctionRef<void(const Record&)>)> records, SumVisitor visit) {
  RecordTable table;
  const Undo release([&table] { table.Release(); });
  SiteSum unplaced{nullptr, 0, 0};
  records([&](const Record& record) {
    const std::uintptr_t key = Address(record.site) + (!record.lost ? 0 : record.held ? 2 : 1);
    Record* sum = table.Find(key);
    if (sum == nullptr && table.Reserve()) {
      Record fresh = record;
      fresh.address = key;
      fresh.size = fresh.epoch = 0;
      sum = &table.Insert(fresh);
    }
    (sum != nullptr ? sum->size : unplaced.bytes) += record.size;
    sum != nullptr ? ++sum->epoch : ++unplaced.blocks;
  });
  table.ForEach([visit](const Record& sum) {
    visit({sum.site, sum.epoch, sum.size, sum.lost, sum.lost && sum.held ? sum.site->holder.Get() : nullptr});
  });
  if (unplaced.blocks != 0) visit(unplaced);
}

void AddSums(std::vector<SiteSum>& sums, const char* allocator, LeakReport& report) {
  std::sort(sums.begin(), sums.end(), [](const SiteSum& a, const SiteSum& b) { return a.bytes > b.bytes; });
  LookUpStacks(sums);
  for (std::size_t i = 0; i != sums.size(); ++i) {
    report.bytes += sums[i].bytes;
    report.blocks += sums[i].blocks;
    report.sites.push_back(DescribeSum(sums[i], allocator, i < kMostStacks));
  }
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

void SumBySite(AllocatorBase& allocator, FunctionRef<bool(Record&)> wanted, SumVisitor visit) {
  const auto records = [&](FunctionRef<void(const Record&)> add) {
    Ledger& ledger = LedgerOf(allocator);
    const Hold hold(ledger.lock);
    ledger.ForEachLive([&](Record& record) {
      if (wanted(record)) add(record);
    });
  };
  SumRecords(records, visit);
}

void Gather(AllocatorBase& allocator, FunctionRef<bool(Record&)> wanted, LeakReport& report) {
  std::vector<SiteSum> sums;
  SumBySite(allocator, wanted, [&sums](const SiteSum& sum) { sums.push_back(sum); });
  AddSums(sums, allocator.name, report);
}

void GatherRecords(FunctionRef<void(FunctionRef<void(const Record&)>)> records, const char* allocator,
                   LeakReport& report) {
  std::vector<SiteSum> sums;
  SumRecords(records, [&sums](const SiteSum& sum) { sums.push_back(sum); });
  AddSums(sums, allocator, report);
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
