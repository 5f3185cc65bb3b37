// Which allocator would suit a line better. A change to a line reaches all its callers, so it is judged by
// all its sites together, and a single block that contradicts a lifetime rules that lifetime out.
#include <cmath>
#include <map>

#include "../base/wording.hpp"
#include "summary.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

class Adviser {
 public:
  Adviser(const ProfileSummary& summary, const ProfileSummary::Site& site) noexcept
      : sampled_(summary.sample_bytes != 0),
        frames_(static_cast<double>(summary.frames_ended)),
        place_(site.place),
        figures_(site.figures),
        evidence_(site.evidence) {}

  [[nodiscard]] Advice Any() const {
    Advice advice = Frame();
    if (advice.kind == nullptr) advice = Level();
    return advice.kind != nullptr ? advice : Harmless();
  }

  // What cannot end a block too soon, if it is wrong.
  [[nodiscard]] Advice Harmless() const {
    Advice advice = Reserve();
    if (advice.kind == nullptr) advice = Growing();
    return advice.kind != nullptr ? advice : Pool();
  }

 private:
  template <class T>
  requires std::is_arithmetic_v<T>
  static std::string Bytes(T bytes) {
    return BytesText(
               static_cast<std::size_t>(std::min(static_cast<double>(bytes), static_cast<double>(kMaxSize))))
        .Get();
  }
  [[nodiscard]] double Total() const noexcept { return static_cast<double>(figures_.total_bytes); }

  // "2,000 blocks a frame", or where they are rare, "35 blocks".
  [[nodiscard]] std::string Rate(const char* noun, double factor = 1) const {
    const bool each_frame = frames_ != 0 && figures_.total_blocks >= frames_;
    const double count = factor * figures_.total_blocks / (each_frame ? frames_ : 1);
    return Counted(static_cast<std::uint64_t>(std::llround(count)), noun) + (each_frame ? " a frame" : "");
  }

  [[nodiscard]] Advice Say(const char* kind, double gain, const std::string& words,
                           const char* unseen = nullptr) const {
    std::string text = place_ + ": " + words;
    if (sampled_) text += " This rests on " + Counted(evidence_.samples, "sample");
    if (sampled_ && unseen != nullptr) {
      // With 95% confidence, what n samples did not show is rarer than 3 in n.
      text += ", so up to 1 block in " + Counted(std::max<std::uint64_t>(evidence_.samples / 3, 1), nullptr) +
              " could " + unseen + " unseen: profile on the debug variant before you change it";
    }
    return {kind, text + (sampled_ ? "." : ""), gain};
  }

  [[nodiscard]] Advice Frame() const {
    if (evidence_.special || evidence_.frame.refuted || evidence_.frame.frames < 4 ||
        evidence_.samples < (sampled_ ? 20 : 8))
      return {};
    std::string words = Rate("block") + ", and none outlived its frame. Use Frame(), which saves " +
                        Rate("heap call", 2) + " and takes about " +
                        Bytes(Total() / (sampled_ ? frames_ : evidence_.frame.frames)) + " of frame memory.";
    if (evidence_.resized) words += " Frame() has no Realloc, so ask for the whole size at once.";
    if (evidence_.frame.off_thread)
      words += " Other threads make or free some, and must be done with them before each EndFrame.";
    return Say("frame", Total(), words, "outlive its frame");
  }

  [[nodiscard]] Advice Level() const {
    const LevelEvidence& level = evidence_.level;
    if (evidence_.special || level.refuted || level.levels == 0 || evidence_.samples < (sampled_ ? 4 : 1))
      return {};
    const auto blocks = static_cast<std::uint64_t>(std::llround(figures_.total_blocks));
    std::string words = Counted(blocks, "resident block") + " lived just as long as their level, in " +
                        Counted(level.levels, "level") +
                        ". Allocate them in the level and drop their Free, which saves " +
                        Counted(blocks, "call") + " and keeps " + Bytes(evidence_.most_live_bytes) +
                        " out of resident memory.";
    if (level.some_late)
      words += " Some are freed just after the level's end, so nothing may read them there.";
    return Say("level", Total(), words, "outlive its level");
  }

  [[nodiscard]] Advice Reserve() const {
    // Blocks of random sizes often look like one that grew, but not most of them.
    const bool mostly = static_cast<double>(evidence_.grown_bytes) >= 0.7 * Total();
    const bool widely = evidence_.most_size / (evidence_.resized ? 2 : 4) >= evidence_.least_size;
    if (evidence_.special || evidence_.growths < (sampled_ ? 4 : 8) || !mostly || !widely) return {};
    return Say("reserve", static_cast<double>(evidence_.copied_bytes),
               "its blocks are grown again and again, up to " + Bytes(evidence_.most_size) +
                   ". Reserve the size at the start, which saves most of " + Rate("allocation") +
                   ", and up to " + Bytes(evidence_.copied_bytes) + " of copying.");
  }

  // Each quarter of the run after the first has added its share. Only frames count, since a game may free its
  // caches as it quits.
  [[nodiscard]] Advice Growing() const {
    const std::span<const std::uint64_t> points = figures_.series.Points();
    if (points.size() < 8 || evidence_.samples < 8) return {};
    const auto after = [&](std::size_t quarters) {
      return static_cast<double>(points[points.size() * quarters / 4 - 1]);
    };
    const double rise = after(4) - after(1);
    double highest = 0;
    for (const std::uint64_t point : points) {
      highest = std::max(highest, static_cast<double>(point));
      if (static_cast<double>(point) < highest - rise / 4) return {};
    }
    for (const std::size_t quarter : {2U, 3U, 4U}) {
      if (after(quarter) - after(quarter - 1) < rise / 16) return {};
    }
    // A count of n samples wavers by its square root.
    const double per_sample = Total() / static_cast<double>(evidence_.samples);
    const double noise = sampled_ && !evidence_.resized ? 3 * std::sqrt(after(4) * per_sample) : 0;
    if (rise <= std::max(after(4) / 3, noise)) return {};
    const double reached = std::max(after(4), static_cast<double>(figures_.live_bytes));
    const double frames = static_cast<double>((points.size() - points.size() / 4) << figures_.series.shift);
    return Say("growing", reached,
               "its live bytes keep rising, by " + Bytes(rise / frames) + " a frame, to " + Bytes(reached) +
                   ". Free what is no longer needed, or set a limit, which saves " +
                   Bytes(rise / frames * 60 * 3600) + " for each hour at 60 frames a second.");
  }

  [[nodiscard]] Advice Pool() const {
    const bool heavy = figures_.total_blocks >= std::max(1000.0, 4 * frames_) &&
                       Total() >= 3 * static_cast<double>(evidence_.most_live_bytes);
    if (evidence_.special || evidence_.resized || evidence_.least_size != evidence_.most_size ||
        evidence_.samples < 20 || !heavy)
      return {};
    return Say("pool", Total() / 4,
               Rate("block") + " of " + Bytes(evidence_.most_size) +
                   " each come and go. Use a Pool, which saves " + Rate("heap call", 2) +
                   " and keeps them together in about " + Bytes(evidence_.most_live_bytes) + "." +
                   (evidence_.frame.off_thread ? " It serves one thread at a time." : ""));
  }

  bool sampled_;
  double frames_;
  const std::string& place_;
  const SiteFigures& figures_;
  const Evidence& evidence_;
};

}  // namespace

void Advise(ProfileSummary& summary) {
  std::map<std::string_view, std::vector<ProfileSummary::Site*>> lines;
  // A sample that was dropped, or whose line was cut from its stack, may have been the one that contradicts.
  bool saw_all = summary.dropped == 0;
  for (ProfileSummary::Site& site : summary.sites) {
    if (!site.place.empty()) lines[site.place].push_back(&site);
    if (site.place.empty() && summary.cut_stacks) saw_all = false;
  }
  for (const auto& [place, sites] : lines) {
    ProfileSummary::Site all = *sites[0];
    for (const ProfileSummary::Site* site : std::span(sites).subspan(1)) {
      all.figures.Add(site->figures);
      all.evidence.Add(site->evidence);
    }
    const Advice advice = saw_all ? Adviser(summary, all).Any() : Adviser(summary, all).Harmless();
    for (ProfileSummary::Site* site : sites) {
      site->advice =
          advice.kind != nullptr || sites.size() == 1 ? advice : Adviser(summary, *site).Harmless();
      if (advice.kind == nullptr && site->advice.kind != nullptr)
        site->advice.text += " This holds for one of the line's callers.";
    }
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
