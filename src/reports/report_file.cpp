#include "report_file.hpp"

#include "../core/named_budgets.hpp"
#include "../core/unreported.hpp"
#include "../timeline/timeline.hpp"
#include "report_format.hpp"
#include "strata/core/registry.hpp"
#include "strata/runtime/config.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {
namespace {

constexpr unsigned kReportVersion = 1;

void WriteStats(Json& json, const Stats& stats) noexcept {
  json.Key("budget")
      .Number(stats.budget)
      .Key("committed")
      .Number(stats.committed)
      .Key("peak")
      .Number(stats.peak);
  json.Key("used").Number(stats.used).Key("blocks").Number(stats.blocks);
}

void WriteAllocator(Json& json, AllocatorBase& allocator,
                    FunctionRef<void(AllocatorBase&, MemoryMap&)> fill_map) {
  const Stats stats = allocator.GetStats();
  MemoryMap map(allocator);
  fill_map(allocator, map);
  json.Object([&] {
    json.Key("name").Text(allocator.name).Key("kind").Text(allocator.traits.kind);
    WriteStats(json.Key("buffer").Flag(allocator.HasBuffer()), stats);
    map.Write(json.Key("map"));
  });
}

void WriteEnded(Json& json, const NamedBudget& entry) {
  if (entry.ended == 0) return;
  json.Object([&] {
    json.Key("name").Text(entry.name).Key("count").Number(entry.ended);
    json.Key("budget").Number(entry.ended_budget).Key("peak").Number(entry.ended_peak);
  });
}

}  // namespace

FileResult WriteReportFile(std::string_view path, FunctionRef<void(AllocatorBase&, MemoryMap&)> fill_map,
                           FunctionRef<void(Json&)> add_sites) {
  const Unreported unreported;
  const std::optional<ProfileSummary> profile = SummarizeProfile();
  if (IsPprof(FormatOf(path))) return WritePprof(path, profile);
  const bool page = FormatOf(path) == ReportFormat::kPage;
  FileWriter file(path);
  if (file.HasFailed()) return file.Commit();
  if (page) WritePageStart(file);
  Json json(file);
  json.Object([&] {
    json.Key("format")
        .Text("strata-report")
        .Key("version")
        .Number(kReportVersion)
        .Key("tracked")
        .Flag(kDebug);
    json.Key("total").Object([&] { WriteStats(json, TotalStats()); });
    json.Key("allocators").Array([&] {
      ForEachAllocator(
          [&](AllocatorRef allocator) { WriteAllocator(json, Access::Base(allocator), fill_map); });
    });
    json.Key("ended").Array(
        [&] { VisitNamedBudgets([&](const NamedBudget& entry) { WriteEnded(json, entry); }); });
    json.Key("timeline");
    if (kDebug || profile.has_value()) {
      WriteTimeline(json);
    } else {
      json.Null();
    }
    add_sites(json.Key("sites"));
    if (profile.has_value()) WriteProfile(json.Key("profile"), *profile);
  });
  file << "\n";
  if (page) WritePageEnd(file);
  return file.Commit();
}

}  // namespace detail

STRATA_DETAIL_NOINLINE FileResult WriteReport(std::string_view path,
                                              [[maybe_unused]] std::optional<Checkpoint> leaks_since) {
  if constexpr (kDebug) {
    return detail::WriteTrackedReport(path, leaks_since, STRATA_DETAIL_CALLER());
  } else {
    return detail::WriteReportFile(
        path, [](detail::AllocatorBase& /*allocator*/, detail::MemoryMap& map) { map.AddWhatPagesTell(); },
        [](detail::Json& json) { json.Null(); });
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE
