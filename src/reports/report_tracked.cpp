// What the debug variant adds to a report.
#include "../core/unreported.hpp"
#include "../tracking/leaks/findings.hpp"
#include "../tracking/leaks/leak_search.hpp"
#include "report_file.hpp"
#include "strata/core/registry.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

void AddBlocks(AllocatorBase& allocator, MemoryMap& map) noexcept {
  for (AllocatorBase* each : {&allocator, allocator.level_stack.load(std::memory_order_acquire)}) {
    if (each == nullptr) continue;
    const Hold hold(LedgerOf(*each).lock);
    LedgerOf(*each).records.ForEach([&map](const Record& record) {
      if (!record.freed) map.AddBlock(record.address, record.size);
    });
  }
}

void WriteSites(Json& json, std::string_view state, LeakReport report) {
  for (LeakSite& site : report.sites) site.lost_blocks = state == "leaked" ? site.lost_blocks : 0;
  Arrange(report);
  for (const LeakSite& site : report.sites) {
    json.Object([&] {
      json.Key("state").Text(state).Key("file").Text(site.file);
      json.Key("line")
          .Number(site.line > 0 ? static_cast<unsigned>(site.line) : 0)
          .Key("type")
          .Text(site.type);
      json.Key("allocator")
          .Text(site.allocator)
          .Key("blocks")
          .Number(site.blocks)
          .Key("bytes")
          .Number(site.bytes);
      json.Key("lost_blocks").Number(site.lost_blocks);
      for (const auto& [key, frames] :
           {std::pair{"stack", &site.stack}, std::pair{"callers", &site.callers}}) {
        json.Key(key).Array([&json, frames = frames] {
          for (const std::string& frame : *frames) json.Text(frame);
        });
      }
    });
  }
}

}  // namespace

FileResult WriteTrackedReport(std::string_view path, std::optional<Checkpoint> leaks_since,
                              const void* caller) {
  if (caller != nullptr && (leaks_since.has_value() || TracksMalloc())) FindLostBlocks(caller);
  // By way of the global `new`, the report's own blocks may be Strata's. They are permanent, and younger
  // than `start`.
  const Checkpoint start = TakeCheckpoint();
  const Unreported unreported;
  const auto gather = [&](bool leaked) {
    LeakReport report;
    VisitAllocators([&](AllocatorBase& allocator) {
      const auto wanted = [&](Record& record) {
        if (record.permanent) return !leaked && record.epoch < start.epoch;
        const bool since = leaks_since.has_value() && record.epoch >= leaks_since->epoch;
        return leaked == (MayBeLeak(allocator, record) && (since || record.printed || IsMalloc(allocator)));
      };
      Gather(allocator, wanted, report);
    });
    return report;
  };
  return WriteReportFile(path, &AddBlocks, [&](Json& json) {
    json.Array([&] {
      WriteSites(json, "leaked", gather(true));
      WriteSites(json, "ended", PastLeaks());
      WriteSites(json, "live", gather(false));
    });
  });
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
