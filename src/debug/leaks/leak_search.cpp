#include "debug/leaks/leak_search.hpp"

#include <algorithm>
#include <memory>
#include <tuple>

#include "core/lists.hpp"
#include "debug/leaks/past_leaks.hpp"
#include "debug/ledger/record_table.hpp"
#include "strata/core/message.hpp"
#include "strata/debug/leaks.hpp"

STRATA_DETAIL_BEGIN
namespace detail {
namespace {

constinit std::atomic<int> g_exit_status{0};
constinit std::atomic<bool> g_printed_any{false};

// What allocators printed as they ended during a test, since those blocks are gone when the test ends.
struct Printed {
  LeakReport report;
  Printed* next;
};
constinit std::atomic<bool> g_in_test{false};
constinit std::atomic<Printed*> g_printed_in_test{nullptr};

auto Identity(const LeakSite& site) noexcept {
  return std::tie(site.file, site.line, site.type, site.allocator, site.stack);
}

void Print(const LeakReport& report, const std::string& occasion) {
  if (report.blocks == 0) return;
  g_printed_any = true;
  std::string text = report.ToString();
  text.insert(text.find(":\n"), occasion);
  PrintLines(text.c_str());
}

LeakReport GatherAll(AllocatorBase* only, FunctionRef<bool(Record&)> wanted) {
  const Unreported unreported;
  LeakReport report;
  report.tracked = true;
  const auto gather = [&](AllocatorBase& allocator) {
    if (!allocator.traits.bump) Gather(allocator, wanted, report);
  };
  if (only != nullptr) {
    gather(*only);
  } else {
    VisitAllocators(gather);
  }
  Arrange(report);
  return report;
}

LeakReport Between(Checkpoint from, std::uint32_t to, AllocatorBase* only) {
  return GatherAll(only, [&](Record& r) { return !r.permanent && r.epoch >= from.epoch && r.epoch < to; });
}

// One run of the symboliser serves many sites.
void LookUpStacks(const RecordTable& sums) {
  std::vector<const CodeFrame*> frames;
  sums.ForEach([&frames](const Record& sum) {
    for (const CodeFrame* frame : sum.site->stack) {
      if (frame->symbol.load() == nullptr) frames.push_back(frame);
    }
  });
  LookUp(frames);
}

bool TakeIfUnprinted(Record& record) noexcept {
  if (record.permanent || record.printed) return false;
  record.printed = true;
  return true;
}

}  // namespace

void Gather(AllocatorBase& allocator, FunctionRef<bool(Record&)> wanted, LeakReport& report) {
  // A record for each site, with the site's address as its key and the count of blocks in `epoch`.
  RecordTable sums;
  const Undo release([&sums] { sums.Release(); });
  Usage unplaced;
  {
    Ledger& ledger = LedgerOf(allocator);
    const Hold hold(ledger.lock);
    ledger.records.ForEach([&](Record& record) {
      if (!wanted(record)) return;
      report.bytes += record.size;
      ++report.blocks;
      Record* sum = sums.Find(Address(record.site));
      if (sum == nullptr && sums.Reserve()) {
        Record fresh{};
        fresh.address = Address(record.site);
        fresh.site = record.site;
        sum = &sums.Insert(fresh);
      }
      if (sum != nullptr) {
        sum->size += record.size;
        ++sum->epoch;
      } else {
        unplaced = {unplaced.bytes + record.size, unplaced.blocks + 1};
      }
    });
  }
  LookUpStacks(sums);
  sums.ForEach([&](const Record& sum) {
    const Site place = PlaceOf(*sum.site);
    LeakSite site{place.file, place.line, std::string(sum.site->type), allocator.name, sum.epoch,
                  sum.size,   {}};
    ShowStack(sum.site->stack, [&site](const ShownFrame& frame) { site.stack.emplace_back(frame.text); });
    report.sites.push_back(std::move(site));
  });
  if (unplaced.blocks != 0)
    report.sites.push_back({"", 0, "", allocator.name, unplaced.blocks, unplaced.bytes, {}});
}

void Arrange(LeakReport& report) {
  std::vector<LeakSite>& sites = report.sites;
  std::sort(sites.begin(), sites.end(),
            [](const LeakSite& a, const LeakSite& b) { return Identity(a) < Identity(b); });
  std::size_t kept = 0;
  for (LeakSite& site : sites) {
    if (kept != 0 && Identity(sites[kept - 1]) == Identity(site)) {
      sites[kept - 1].blocks += site.blocks;
      sites[kept - 1].bytes += site.bytes;
    } else {
      std::swap(sites[kept++], site);
    }
  }
  sites.resize(kept);
  std::stable_sort(sites.begin(), sites.end(),
                   [](const LeakSite& a, const LeakSite& b) { return a.bytes > b.bytes; });
}

void PrintLeaksOf(AllocatorBase& allocator, Ending ending) {
  const Unreported unreported;
  const bool all = ending == Ending::kDestroyed;
  LeakReport report = GatherAll(
      &allocator, [all](Record& r) { return (all || r.site->has_destructor) && TakeIfUnprinted(r); });
  if (report.blocks == 0) return;
  RememberLeaks(report);
  const std::string name = std::string("\"") + allocator.name + "\"";
  Print(report, all                        ? ", still live when " + name + " was destroyed"
                : ending == Ending::kLevel ? ", never destroyed before level " + name + " ended"
                                           : ", never destroyed before " + name + " was reset");
  if (!g_in_test) return;
  auto* printed = new Printed{std::move(report), g_printed_in_test.load()};
  while (!g_printed_in_test.compare_exchange_weak(printed->next, printed)) {
  }
}

LeakReport PrintRemainingLeaks() {
  const Unreported unreported;
  LeakReport report = GatherAll(nullptr, [](Record& r) { return TakeIfUnprinted(r); });
  Print(report, "");
  return report;
}

Checkpoint BeginLeakTest() noexcept {
  g_in_test = true;
  return TakeCheckpoint();
}

void EndLeakTest(Checkpoint start, FunctionRef<void(const char*, int, const std::string&)> fail) {
  const Unreported unreported;
  g_in_test = false;
  LeakReport report = GatherAll(nullptr, [start](Record& r) {
    if (r.permanent || r.epoch < start.epoch) return false;
    r.printed = true;
    return true;
  });
  for (Printed* next = g_printed_in_test.exchange(nullptr); next != nullptr;) {
    const std::unique_ptr<Printed> printed(std::exchange(next, next->next));
    report.blocks += printed->report.blocks;
    report.bytes += printed->report.bytes;
    report.sites.insert(report.sites.end(), printed->report.sites.begin(), printed->report.sites.end());
  }
  if (report.blocks == 0) return;
  Arrange(report);
  // A test framework keeps the address of the file's name.
  fail(InternText(report.sites[0].file.c_str()), report.sites[0].line, report.ToString());
}

int LeakExitStatus() noexcept { return g_printed_any ? g_exit_status.load() : 0; }

}  // namespace detail

Checkpoint TakeCheckpoint() noexcept { return {++detail::g_epoch}; }

LeakReport LeaksSince(Checkpoint from) { return detail::Between(from, UINT32_MAX, nullptr); }

LeakReport LeaksSince(Checkpoint from, AllocatorRef allocator) {
  return detail::Between(from, UINT32_MAX, &detail::Access::Base(allocator));
}

LeakReport LeaksBetween(Checkpoint from, Checkpoint to) { return detail::Between(from, to.epoch, nullptr); }

LeakReport LeaksBetween(Checkpoint from, Checkpoint to, AllocatorRef allocator) {
  return detail::Between(from, to.epoch, &detail::Access::Base(allocator));
}

// A block inside a buffer is marked together with the block that is the buffer, which has to stay too.
void MarkPermanent(const void* p, Site site) {
  bool found = p == nullptr;
  const auto mark = [&](detail::AllocatorBase& allocator) {
    const detail::LedgerWork work(allocator);
    if (detail::Record* record = detail::RecordAround(allocator, detail::Address(p)))
      found = record->permanent = true;
  };
  if (detail::AllocatorBase* owner = detail::OwnerOf(p)) mark(*owner);
  detail::VisitBuffersAround(p, mark);
  if (!found) detail::ReportBadUse(nullptr, p, site);
}

void SetLeakExitStatus(int status) noexcept { detail::g_exit_status = status; }

STRATA_DETAIL_END
