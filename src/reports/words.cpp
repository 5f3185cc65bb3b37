// A report's most telling lines, for a terminal.
#include "report_file.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::report {
namespace {

constexpr std::size_t kMostPlaces = 5;
constexpr std::size_t kMostFindings = 10;

// A stranger's names must not steer the terminal.
String Line(std::string_view text) {
  String line;
  for (std::size_t length = 0; !text.empty(); text.remove_prefix(Max(length, 1))) {
    length = Utf8Length(text);
    const bool is_control = IsControl(text[0]) ||
                            (length == 2 && text[0] == '\xC2' && static_cast<unsigned char>(text[1]) < 0xA0);
    line += length == 0 || is_control ? "?" : text.substr(0, length);
  }
  return line + "\n";
}

template <class T>
requires std::is_arithmetic_v<T> String Size(T bytes) { return InBytes(static_cast<double>(bytes)); }

String NameOf(const Place& place) { return place.name[0] != '\0' ? place.name : kNoSite; }

String InLibrary(const Place& place) {
  if (!place.is_own) return place.library[0] != '\0' ? ", with none of the game's code on the stack" : "";
  return place.library[0] != '\0' ? ", inside " + String(std::string_view(place.library).substr(0, 80)) : "";
}

struct Weighted {
  const Place* place = nullptr;  // That of its heaviest part.
  double weight = 0;
  double heaviest = 0;
  std::uint64_t blocks = 0;
};

// Sums by place, and gives the heaviest first.
template <class T, std::invocable<const T&> F>
Vector<Weighted> Heaviest(const Vector<T>& items, std::size_t most, F weigh) {
  Map<std::string_view, Weighted> places;
  for (const T& item : items) {
    const double weight = weigh(item);
    if (weight == 0) continue;
    Weighted& sum = places[item.place.name];
    if (sum.place == nullptr || weight > sum.heaviest) sum = {&item.place, sum.weight, weight, sum.blocks};
    sum.weight += weight;
    if constexpr (requires { item.blocks; }) sum.blocks += item.blocks;
  }
  Vector<Weighted> sorted;
  for (const auto& [name, sum] : places) {
    if (sum.weight > 0) sorted.push_back(sum);
  }
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const Weighted& a, const Weighted& b) { return a.weight > b.weight; });
  sorted.resize(Min(sorted.size(), most));
  return sorted;
}

template <std::invocable<const SiteFigures&> F>
String ListPlaces(const ProfileFigures& profile, std::size_t most, const String& when, F weigh) {
  String text;
  for (const Weighted& sum : Heaviest(profile.sites, most, weigh))
    text += Line(NameOf(*sum.place) + ": " + Size(sum.weight) + when + InLibrary(*sum.place));
  return text;
}

String LevelsInWords(const ProfileFigures& profile) {
  String text;
  std::size_t levels = 0;
  for (const GroupFigures& level : profile.allocators) {
    if (!level.is_level || ++levels > kMostFindings) continue;
    text += Line("strata: level \"" + String(level.name) + "\" held " + Size(level.own_peak.bytes) +
                 " at its own peak.");
    text += ListPlaces(profile, 2, " at the level's peak", [&level](const SiteFigures& site) {
      return site.allocator == level.name ? static_cast<double>(site.at_level_peak.bytes) : 0;
    });
  }
  return text;
}

String AdviceInWords(const ProfileFigures& profile) {
  Map<std::string_view, double> distinct;
  for (const SiteFigures& site : profile.sites) {
    if (site.advice.kind != nullptr) distinct[site.advice.text] = site.advice.gain;
  }
  Vector<std::pair<std::string_view, double>> advice(distinct.begin(), distinct.end());
  std::stable_sort(advice.begin(), advice.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  String text;
  for (std::size_t i = 0; i != Min(advice.size(), kMostFindings); ++i) text += Line(advice[i].first);
  return advice.size() > kMostFindings
             ? text + "strata: the report's page has all " + Counted(advice.size(), "piece") + " of advice.\n"
             : text;
}

}  // namespace

String NotesInWords(const Figures& figures) {
  String text;
  for (const String& note : figures.notes) text += Line("strata: " + note);
  return text;
}

String ProfileInWords(const Figures& figures) {
  if (!figures.profile.has_value()) return {};
  const ProfileFigures& profile = *figures.profile;
  const std::uint64_t peak = profile.whole.at_peak.bytes;
  String text = "strata: " + String(profile.sample_bytes != 0 ? "about " : "") +
                Size(profile.whole.total_bytes) + " allocated in " + Counted(profile.frames, "frame") +
                ", and " + Size(peak) + " live at the peak.\n";
  if (profile.resident_peak > peak && !figures.is_part) {
    text += "strata: " + Size(profile.resident_peak) + " were resident at most, which is " +
            Size(profile.resident_peak - peak) +
            " more: code, stacks, free memory, and what libraries and script engines map for themselves.\n";
  }
  if (profile.frames == 0)
    text +=
        "strata: no frames were seen, so there is no advice on lifetimes, and growth is judged by time.\n";
  text += ListPlaces(profile, kMostPlaces, " at the peak",
                     [](const SiteFigures& site) { return static_cast<double>(site.tally.at_peak.bytes); });
  if (figures.is_part) {
    text += ListPlaces(profile, kMostFindings, " more at the end of that time than at its start",
                       [](const SiteFigures& site) {
                         return static_cast<double>(site.tally.live.bytes) -
                                static_cast<double>(site.earlier_freed);
                       });
  }
  for (const auto& [id, allocator] : figures.allocators) {
    if ((allocator.flags & capture::kExternal) == 0 || allocator.amounts.peak == 0) continue;
    text += Line("strata: the external memory \"" + String(allocator.name) + "\" held " +
                 Size(allocator.amounts.peak) + " at its own peak, and " + Size(allocator.amounts.used) +
                 " at the end.");
  }
  return text + LevelsInWords(profile) + AdviceInWords(profile);
}

String LeaksInWords(const Figures& figures) {
  const auto leaked = [](const BlockFigures& blocks) {
    return blocks.state != capture::BlockState::kLive ? static_cast<double>(blocks.bytes) : 0;
  };
  const Vector<Weighted> leaks = Heaviest(figures.blocks, SIZE_MAX, leaked);
  String text;
  for (const Weighted& sum : std::span(leaks).first(Min(leaks.size(), kMostFindings)))
    text += Line(NameOf(*sum.place) + ": leaked " + Size(sum.weight) + " in " + Counted(sum.blocks, "block") +
                 InLibrary(*sum.place));
  return leaks.size() > kMostFindings
             ? text + "strata: the report's page has all " + Counted(leaks.size(), "line") + " that leak.\n"
             : text;
}

String ChangeInWords(const PeakChange& change) {
  const double growth = change.Growth();
  String text =
      "strata: " +
      (change.level != nullptr ? "level \"" + String(change.level) + "\"" : "the whole program") + " holds " +
      Size(change.now.bytes) + " at its peak, " +
      (growth == 0 ? "as before"
                   : Size(growth > 0 ? growth : -growth) + (growth > 0 ? " more" : " less") + " than before");
  text = Line(text +
              (growth != 0 && change.StandardError() != 0
                   ? ", with a standard error of " + Size(change.StandardError())
                   : "") +
              ".");
  for (const LineChange& line :
       std::span(change.lines).first(change.GrewAbove(0) ? Min(change.lines.size(), kMostFindings) : 0)) {
    // The least of them would only be the noise of sampling.
    if (line.bytes < line.old_bytes ||
        static_cast<double>(line.bytes - line.old_bytes) < change.StandardError() / 2)
      break;
    text += Line(NameOf(*line.place) + ": grew by " + Size(line.bytes - line.old_bytes) + ", to " +
                 Size(line.bytes) + InLibrary(*line.place));
  }
  return text;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
