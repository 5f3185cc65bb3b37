// Which blocks are leaks, on each occasion.
#include "leak_search.hpp"

#include <algorithm>
#include <memory>

#include "../../core/guarded.hpp"
#include "../../core/registry.hpp"
#include "../../core/unreported.hpp"
#include "../../stacks/interned.hpp"
#include "findings.hpp"
#include "strata/core/message.hpp"
#include "strata/debug/leaks.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {
namespace {

constinit std::atomic<int> g_exit_status{0};
constinit std::atomic<bool> g_printed_any{false};
// Older blocks were made by the parent of a fork, which answers for them.
constinit Relaxed<std::uint32_t> g_first_own_epoch;

// What allocators printed as they ended during a test, since those blocks are gone when the test ends.
struct Printed {
  LeakReport report;
  Printed* next;
};
constinit std::atomic<bool> g_in_test{false};
constinit std::atomic<Printed*> g_printed_in_test{nullptr};

using Choice = FunctionRef<bool(const AllocatorBase&, const Record&)>;

void VisitOneOrAll(AllocatorBase* only, FunctionRef<void(AllocatorBase&)> visit) {
  if (only != nullptr) return visit(*only);
  VisitAllocators(visit);
}

// The search reads all of the process's memory, so it is left out where it could not change the report.
void FindLostAmong(AllocatorBase* only, Choice chosen, const void* caller) {
  bool any = false;
  VisitOneOrAll(only, [&](AllocatorBase& allocator) {
    if (any || allocator.traits.bump) return;
    const Hold hold(LedgerOf(allocator).lock);
    LedgerOf(allocator).records.ForEach([&](const Record& record) {
      any = any || (chosen(allocator, record) && (IsMalloc(allocator) || MayBeLeak(allocator, record)));
    });
  });
  if (any) FindLostBlocks(caller);
}

LeakReport GatherLeaks(AllocatorBase* only, Choice chosen, bool to_print) {
  const Unreported unreported;
  LeakReport report;
  report.tracked = true;
  VisitOneOrAll(only, [&](AllocatorBase& allocator) {
    if (allocator.traits.bump) return;
    ApplySuppressions(allocator);
    const auto wanted = [&](Record& record) {
      if (!MayBeLeak(allocator, record) || !chosen(allocator, record)) return false;
      record.printed = record.printed || to_print;
      return true;
    };
    Gather(allocator, wanted, report);
  });
  Arrange(report);
  return report;
}

LeakReport Between(Checkpoint from, std::uint32_t to, AllocatorBase* only, const void* caller) {
  const auto chosen = [&](const AllocatorBase&, const Record& r) {
    return r.epoch >= from.epoch && r.epoch < to;
  };
  FindLostAmong(only, chosen, caller);
  return GatherLeaks(only, chosen, false);
}

void PutLostFirst(LeakReport& report) {
  const Unreported unreported;
  std::stable_partition(report.sites.begin(), report.sites.end(),
                        [](const LeakSite& site) { return site.lost_blocks != 0; });
}

bool IsNews(const Record& record) noexcept {
  return !record.printed && record.epoch >= g_first_own_epoch.Get();
}

}  // namespace

void PrintLeaks(const LeakReport& report, std::string_view occasion) {
  if (report.blocks == 0) return;
  const Unreported unreported;
  std::string text = report.ToString();
  text.insert(text.find(":\n"), occasion);
  PrintLines(text.c_str());
}

void PrintLeaksOf(AllocatorBase& allocator, Ending ending) {
  const Unreported unreported;
  const bool all = ending == Ending::kDestroyed;
  const auto chosen = [all](const AllocatorBase&, const Record& r) {
    return (all || r.site->has_destructor) && IsNews(r);
  };
  if (allocator.traits.bump) return;
  ApplySuppressions(allocator);
  SumBySite(
      allocator, [&](Record& record) { return MayBeLeak(allocator, record) && chosen(allocator, record); },
      [&](const SiteSum& sum) { RememberLeak(sum, allocator.name); });
  LeakReport report = GatherLeaks(&allocator, chosen, true);
  if (report.blocks == 0) return;
  g_printed_any = true;
  // They all go now, whatever an earlier search found.
  for (LeakSite& site : report.sites) {
    site.lost_blocks = 0;
    site.held_by.clear();
  }
  Arrange(report);

  const std::string name = std::string("\"") + allocator.name + "\"";
  PrintLeaks(report, all                        ? ", still live when " + name + " was destroyed"
                     : ending == Ending::kLevel ? ", never destroyed before level " + name + " ended"
                                                : ", never destroyed before " + name + " was reset");
  if (!g_in_test) return;
  auto* printed = new Printed{std::move(report), g_printed_in_test.load()};
  while (!g_printed_in_test.compare_exchange_weak(printed->next, printed)) {
  }
}

LeakReport TakeLeaks(Occasion occasion, const void* caller) {
  const auto chosen = [occasion](const AllocatorBase& allocator, const Record& record) {
    if (occasion == Occasion::kExit && !CountsAtExit(allocator, record)) return false;
    return IsNews(record) && (occasion != Occasion::kMidGame || IsMalloc(allocator));
  };
  FindLostAmong(nullptr, chosen, caller);
  LeakReport report = GatherLeaks(nullptr, chosen, true);
  if (report.blocks != 0) g_printed_any = true;
  PutLostFirst(report);
  return report;
}

LeakReport tracking::Shutdown(const void* caller) {
  LeakReport report = TakeLeaks(Occasion::kShutdown, caller);
  PrintLeaks(report);
  return report;
}

void DisownEarlierBlocks() noexcept {
  g_first_own_epoch.Set(++g_epoch);
  g_printed_any = false;
}

Checkpoint BeginLeakTest() noexcept {
  g_in_test = true;
  return TakeCheckpoint();
}

STRATA_DETAIL_NOINLINE void EndLeakTest(Checkpoint start,
                                        FunctionRef<void(const char*, int, const std::string&)> fail) {
  const Unreported unreported;
  g_in_test = false;
  const auto chosen = [start](const AllocatorBase&, const Record& r) { return r.epoch >= start.epoch; };
  FindLostAmong(nullptr, chosen, STRATA_DETAIL_CALLER());
  LeakReport report = GatherLeaks(nullptr, chosen, true);
  for (Printed* next = g_printed_in_test.exchange(nullptr); next != nullptr;) {
    const std::unique_ptr<Printed> printed(std::exchange(next, next->next));
    report.blocks += printed->report.blocks;
    report.bytes += printed->report.bytes;
    report.sites.insert(report.sites.end(), printed->report.sites.begin(), printed->report.sites.end());
  }
  if (report.blocks == 0) return;
  Arrange(report);
  PutLostFirst(report);
  // A test framework keeps the address of the file's name.
  fail(InternText(report.sites[0].file.c_str()), report.sites[0].line, report.ToString());
}

void FailAtExit(const std::string& report) {
  PrintLines(report.c_str());
  g_printed_any = true;
  int none = 0;
  g_exit_status.compare_exchange_strong(none, 1);
}

LeakReport LiveSites() {
  const Unreported unreported;
  LeakReport report;
  VisitAllocators([&report](AllocatorBase& allocator) {
    if (!allocator.traits.bump)
      Gather(
          allocator, [](const Record& record) { return !record.permanent; }, report);
  });
  for (LeakSite& site : report.sites) site.lost_blocks = 0;
  Arrange(report);
  return report;
}

bool HasPrintedLeaks() noexcept { return g_printed_any; }

int LeakExitStatus() noexcept { return g_printed_any ? g_exit_status.load() : 0; }

}  // namespace detail

Checkpoint TakeCheckpoint() noexcept { return {++detail::g_epoch}; }

STRATA_DETAIL_NOINLINE LeakReport LeaksSince(Checkpoint from) {
  return detail::Between(from, UINT32_MAX, nullptr, STRATA_DETAIL_CALLER());
}

STRATA_DETAIL_NOINLINE LeakReport LeaksSince(Checkpoint from, AllocatorRef allocator) {
  return detail::Between(from, UINT32_MAX, &detail::Access::Base(allocator), STRATA_DETAIL_CALLER());
}

STRATA_DETAIL_NOINLINE LeakReport LeaksBetween(Checkpoint from, Checkpoint to) {
  return detail::Between(from, to.epoch, nullptr, STRATA_DETAIL_CALLER());
}

STRATA_DETAIL_NOINLINE LeakReport LeaksBetween(Checkpoint from, Checkpoint to, AllocatorRef allocator) {
  return detail::Between(from, to.epoch, &detail::Access::Base(allocator), STRATA_DETAIL_CALLER());
}

// A block inside a buffer is marked together with the block that is the buffer, which has to stay too.
void MarkPermanent(const void* p, Site site) {
  bool found = p == nullptr;
  const auto mark = [&](detail::AllocatorBase& allocator) {
    const detail::LedgerWork work(allocator);
    if (detail::Record* record =
            detail::RecordAround(allocator, detail::Address(allocator.HasBuffer() ? p : detail::ShadowOf(p))))
      found = record->permanent = true;
  };
  if (detail::AllocatorBase* owner = detail::OwnerOf(p)) mark(*owner);
  detail::VisitBuffersAround(p, mark);
  if (!found) detail::ReportBadUse(nullptr, p, site);
}

void SetLeakExitStatus(int status) noexcept { detail::g_exit_status = status; }

}  // namespace STRATA_DETAIL_NAMESPACE
