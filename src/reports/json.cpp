// A report's JSON, which docs/reports.md describes.
#include <cmath>

#include "report_file.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::report {
namespace {

constexpr unsigned kReportVersion = 1;

std::uint64_t Rounded(double number) noexcept {
  return static_cast<std::uint64_t>(std::clamp(number + 0.5, 0.0, 0x1p62));
}

template <class Items, class F>
requires std::invocable<F, const typename Items::value_type&>
void WriteObjects(Json& json, std::string_view key, const Items& items, F members) {
  json.Key(key).Array([&] {
    for (const auto& item : items) json.Object([&] { members(item); });
  });
}

void WriteNumbers(Json& json, std::string_view key, std::span<const std::uint64_t> numbers) {
  json.Key(key).Array([&] {
    for (const std::uint64_t number : numbers) json.Number(number);
  });
}

void WriteFrames(Json& json, std::string_view key, std::span<const std::uint32_t> frames,
                 const Figures& figures) {
  json.Key(key).Array([&] {
    for (const std::uint32_t frame : frames) json.Text(figures.frames[frame].text);
  });
}

void WriteAmounts(Json& json, const Amounts& amounts) noexcept {
  json.Key("budget")
      .Number(amounts.budget)
      .Key("committed")
      .Number(amounts.committed)
      .Key("peak")
      .Number(amounts.peak);
  json.Key("used").Number(amounts.used).Key("blocks").Number(amounts.blocks);
}

void WritePlace(Json& json, const Place& place) noexcept {
  json.Key("file").Text(place.file).Key("line").Number(static_cast<unsigned>(std::max(place.line, 0)));
  json.Key("place")
      .Text(place.name)
      .Key("function")
      .Text(std::string_view(place.function).substr(0, 160))
      .Key("library")
      .Text(std::string_view(place.library).substr(0, 160));
}

void WriteRun(Json& json, const Figures& figures) noexcept {
  json.Key("program")
      .Text(figures.program)
      .Key("command")
      .Text(figures.command)
      .Key("date")
      .Number(figures.date)
      .Key("complete")
      .Flag(figures.complete);
}

void WriteAllocator(Json& json, const AllocatorFigures& allocator) {
  json.Key("name")
      .Text(allocator.name)
      .Key("kind")
      .Text(allocator.kind)
      .Key("buffer")
      .Flag((allocator.flags & capture::kHasBuffer) != 0);
  WriteAmounts(json, allocator.amounts);
  if (json.Key("map"); allocator.cell_bytes == 0) return static_cast<void>(json.Null());
  json.Object([&] {
    json.Key("cell_bytes").Number(allocator.cell_bytes).Key("cells").Array([&] {
      for (const char cell : allocator.cells)
        static_cast<unsigned char>(cell) > 100 ? json.Null() : json.Number(static_cast<unsigned char>(cell));
    });
  });
}

// A sample or a point stands for so many frames or, where there are none, milliseconds.
void WriteStep(Json& json, const String& noun, std::uint64_t frames, unsigned shift) {
  json.Key("frames")
      .Number(frames)
      .Key("frames_per_" + noun)
      .Number(frames != 0 ? std::uint64_t{1} << shift : 1);
  json.Key("milliseconds_per_" + noun).Number(frames != 0 ? 0 : std::uint64_t{1} << shift);
}

void WriteTimeline(Json& json, const TimelineFigures& timeline) {
  WriteStep(json, "sample", timeline.frames, timeline.shift);
  WriteNumbers(json, "committed", timeline.committed);
  WriteNumbers(json, "used", timeline.used);
  WriteObjects(json.Key("levels_dropped").Number(timeline.levels_dropped), "levels", timeline.levels,
               [&](const TimelineFigures::Level& level) {
                 json.Key("name").Text(level.name).Key("begin").Number(level.begin).Key("end");
                 level.end.has_value() ? json.Number(*level.end) : json.Null();
               });
}

void WriteBlocks(Json& json, const BlockFigures& blocks, const Figures& figures) {
  constexpr std::string_view kStates[] = {"leaked", "ended", "live"};
  WritePlace(json.Key("state").Text(kStates[static_cast<std::size_t>(blocks.state)]), blocks.place);
  json.Key("type")
      .Text(blocks.type)
      .Key("allocator")
      .Text(blocks.allocator)
      .Key("blocks")
      .Number(blocks.blocks)
      .Key("bytes")
      .Number(blocks.bytes);
  json.Key("lost_blocks").Number(blocks.lost_blocks).Key("held_by").Text(blocks.held_by);
  WriteFrames(json, "stack", blocks.stack, figures);
  WriteFrames(json, "callers", blocks.callers, figures);
}

void WriteTally(Json& json, const Tally& tally) noexcept {
  json.Key("live_bytes").Number(tally.live.bytes).Key("peak_bytes").Number(tally.at_peak.bytes);
  json.Key("total_bytes").Number(tally.total_bytes).Key("total_blocks").Number(Rounded(tally.total_blocks));
}

void WriteSite(Json& json, const SiteFigures& site, const Figures& figures) {
  WritePlace(json, site.place);
  WriteFrames(json, "stack", site.stack, figures);
  WriteTally(json.Key("tag").Text(site.tag).Key("allocator").Text(site.allocator), site.tally);
  json.Key("level_peak_bytes").Number(site.at_level_peak.bytes).Key("samples").Number(site.evidence.samples);
  if (figures.is_part) json.Key("earlier_bytes_freed").Number(site.earlier_freed);
  json.Key("live_changes").Array([&] {
    for (const auto& [point, live] : site.tally.series.changes) json.Number(point).Number(live);
  });
  if (json.Key("advice"); site.advice.kind == nullptr) return static_cast<void>(json.Null());
  json.Object([&] {
    json.Key("kind")
        .Text(site.advice.kind)
        .Key("text")
        .Text(site.advice.text)
        .Key("saves_bytes")
        .Number(Rounded(site.advice.gain));
  });
}

void WriteProfile(Json& json, const ProfileFigures& profile, const Figures& figures) {
  WriteStep(json.Key("sample_bytes").Number(profile.sample_bytes), "point", profile.frames, profile.shift);
  json.Key("milliseconds").Number(profile.milliseconds).Key("dropped_samples").Number(profile.dropped);
  WriteTally(json, profile.whole);
  WriteNumbers(json, "live", profile.whole.series.Points());
  WriteNumbers(json.Key("resident_peak_bytes").Number(profile.resident_peak), "resident",
               profile.resident.Points());
  WriteObjects(json, "moments", profile.moments, [&](const MomentFigures& moment) {
    json.Key("name")
        .Text(moment.name)
        .Key("frame")
        .Number(moment.frame)
        .Key("milliseconds")
        .Number(moment.milliseconds);
  });
  json.Key("levels").Array([&] {
    for (const GroupFigures& group : profile.allocators) {
      if (group.is_level)
        json.Object(
            [&] { json.Key("name").Text(group.name).Key("peak_bytes").Number(group.own_peak.bytes); });
    }
  });
  const auto group_members = [&](const GroupFigures& group) {
    WriteTally(json.Key("name").Text(group.name), group.tally);
    WriteNumbers(json, "live", group.tally.series.Points());
  };
  WriteObjects(json, "tags", profile.tags, group_members);
  WriteObjects(json, "allocators", profile.allocators, group_members);
  WriteObjects(json, "sites", profile.sites,
               [&](const SiteFigures& site) { WriteSite(json, site, figures); });
}

void WriteComparison(Json& json, const Comparison& comparison) {
  json.Key("against").Object([&] { WriteRun(json, comparison.old); });
  WriteObjects(json, "peaks", comparison.peaks, [&](const PeakChange& peak) {
    peak.level != nullptr ? json.Key("level").Text(peak.level) : json.Key("level").Null();
    json.Key("old_bytes")
        .Number(peak.old.bytes)
        .Key("bytes")
        .Number(peak.now.bytes)
        .Key("standard_error")
        .Number(Rounded(peak.StandardError()));
    WriteObjects(json, "lines", peak.lines, [&](const LineChange& line) {
      WritePlace(json, *line.place);
      json.Key("old_bytes").Number(line.old_bytes).Key("bytes").Number(line.bytes);
    });
  });
}

}  // namespace

void WriteJson(Json& json, const Figures& figures, const Comparison* comparison) {
  json.Object([&] {
    WriteRun(json.Key("format")
                 .Text("strata-report")
                 .Key("version")
                 .Number(kReportVersion)
                 .Key("tracked")
                 .Flag(figures.tracked),
             figures);
    json.Key("notes").Array([&] {
      for (const String& note : figures.notes) json.Text(note);
    });
    json.Key("total").Object([&] { WriteAmounts(json, figures.total); });
    WriteObjects(json, "allocators", figures.allocators,
                 [&](const auto& entry) { WriteAllocator(json, entry.second); });
    WriteObjects(json, "ended", figures.ended, [&](const auto& entry) {
      const auto& [name, ended] = entry;
      json.Key("name")
          .Text(name)
          .Key("count")
          .Number(ended.count)
          .Key("budget")
          .Number(ended.budget)
          .Key("peak")
          .Number(ended.peak);
    });
    figures.timeline.has_value()
        ? json.Key("timeline").Object([&] { WriteTimeline(json, *figures.timeline); })
        : json.Key("timeline").Null();
    if (figures.tracked) {
      WriteObjects(json, "sites", figures.blocks,
                   [&](const BlockFigures& blocks) { WriteBlocks(json, blocks, figures); });
    } else {
      json.Key("sites").Null();
    }
    if (figures.profile.has_value())
      json.Key("profile").Object([&] { WriteProfile(json, *figures.profile, figures); });
    if (comparison != nullptr) json.Key("comparison").Object([&] { WriteComparison(json, *comparison); });
  });
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
