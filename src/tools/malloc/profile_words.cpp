// A profile's most telling lines, for the launcher's standard error.
#include <map>

#include "../../base/wording.hpp"
#include "../../profile/summary.hpp"
#include "service.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// The lines of `weights` with the greatest weights.
std::vector<std::pair<std::string, double>> Heaviest(const std::map<std::string, double>& weights,
                                                     std::size_t most) {
  std::vector<std::pair<std::string, double>> lines(weights.begin(), weights.end());
  std::stable_sort(lines.begin(), lines.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  lines.resize(Min(lines.size(), most));
  return lines;
}

std::string InBytes(double bytes) {
  return BytesText(static_cast<std::size_t>(std::min(bytes, static_cast<double>(kMaxSize)))).Get();
}

}  // namespace

std::string ProfileInWords() {
  const std::optional<ProfileSummary> profile = SummarizeProfile();
  if (!profile.has_value()) return {};
  double peak = 0;
  double total = 0;
  std::map<std::string, double> at_peak;
  std::map<std::string, double> advice;
  for (const ProfileSummary::Site& site : profile->sites) {
    peak += static_cast<double>(site.figures.peak_bytes);
    total += static_cast<double>(site.figures.total_bytes);
    if (site.figures.peak_bytes != 0)
      at_peak[site.place.empty() ? kNoSite : site.place] += static_cast<double>(site.figures.peak_bytes);
    if (site.advice.kind != nullptr) advice[site.advice.text] = site.advice.gain;
  }
  std::string text = "strata: " + std::string(profile->sample_bytes != 0 ? "about " : "") + InBytes(total) +
                     " allocated in " + Counted(profile->frames_ended, "frame") + ", and " + InBytes(peak) +
                     " live at the peak.\n";
  if (profile->frames_ended == 0) {
    text +=
        "strata: no frames were seen, so there is no advice on lifetimes. They are counted at the present "
        "calls "
        "of SDL, GLX, EGL and Vulkan, unless the program looks those up by dlsym.\n";
  }
  if (profile->dropped != 0)
    text += "strata: there was no memory for " + Counted(profile->dropped, "sample") + ".\n";
  for (const auto& [place, bytes] : Heaviest(at_peak, 5))
    text += place + ": " + InBytes(bytes) + " at the peak\n";
  for (const auto& [words, gain] : Heaviest(advice, 10)) text += words + "\n";
  if (advice.size() > 10)
    text += "strata: a --report has all " + Counted(advice.size(), "piece") + " of advice.\n";
  return text;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
