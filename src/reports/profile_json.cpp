#include <cmath>

#include "report_file.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

template <std::size_t kPoints>
void WriteFigures(Json& json, const Figures<kPoints>& figures) noexcept {
  json.Key("live_bytes").Number(figures.live_bytes).Key("peak_bytes").Number(figures.peak_bytes);
  json.Key("total_bytes").Number(figures.total_bytes);
  json.Key("total_blocks").Number(static_cast<std::uint64_t>(std::llround(figures.total_blocks)));
}

void WriteGroups(Json& json, const std::vector<ProfileSummary::Group>& groups) {
  json.Array([&] {
    for (const ProfileSummary::Group& group : groups) {
      json.Object([&] {
        WriteFigures(json.Key("name").Text(group.name), group.figures);
        json.Key("live").Array([&] {
          for (const std::uint64_t point : group.figures.series.Points()) json.Number(point);
        });
      });
    }
  });
}

void WriteSite(Json& json, const ProfileSummary& profile, const ProfileSummary::Site& site) {
  json.Key("file").Text(site.file).Key("line").Number(static_cast<unsigned>(std::max(site.line, 0)));
  json.Key("stack").Array([&] {
    for (const std::uint32_t frame : site.stack) json.Text(profile.frames[frame].text);
  });
  WriteFigures(json.Key("tag").Text(site.tag).Key("allocator").Text(site.allocator), site.figures);
  json.Key("samples").Number(site.evidence.samples).Key("advice");
  if (site.advice.kind == nullptr) {
    json.Null();
  } else {
    json.Object([&] { json.Key("kind").Text(site.advice.kind).Key("text").Text(site.advice.text); });
  }
}

}  // namespace

void WriteProfile(Json& json, const ProfileSummary& profile) {
  json.Object([&] {
    json.Key("sample_bytes").Number(profile.sample_bytes).Key("frames").Number(profile.frames_ended);
    const unsigned shift = profile.allocators.empty() ? 0 : profile.allocators[0].figures.series.shift;
    json.Key("frames_per_point")
        .Number(std::uint64_t{1} << shift)
        .Key("dropped_samples")
        .Number(profile.dropped);
    WriteGroups(json.Key("tags"), profile.tags);
    WriteGroups(json.Key("allocators"), profile.allocators);
    json.Key("sites").Array([&] {
      for (const ProfileSummary::Site& site : profile.sites)
        json.Object([&] { WriteSite(json, profile, site); });
    });
  });
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
