// Which allocator would suit a line better. A change to a line reaches all its callers, so it is judged by
// all its sites together, and a single block that contradicts a lifetime rules that lifetime out.
#include <bit>
#include <cmath>

#include "figures.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::report {
namespace {

class Adviser {
 public:
  Adviser(const ProfileFigures& profile, const SiteFigures& site, std::uint64_t most_live) noexcept
      : sampled_(profile.sample_bytes != 0),
        frames_(static_cast<double>(profile.frames)),
        shift_(profile.shift),
        place_(site.place),
        tally_(site.tally),
        evidence_(site.evidence),
        most_live_(most_live) {}

  // Where a library allocates for itself, the game can only stop its blocks from piling up.
  [[nodiscard]] Advice Any() const {
    if (place_.library[0] != '\0') return Growing();
    Advice advice = Frame();
    if (advice.kind == nullptr) advice = Level();
    return advice.kind != nullptr ? advice : Harmless();
  }

  // What cannot end a block too soon, if it is wrong.
  [[nodiscard]] Advice Harmless() const {
    if (place_.library[0] != '\0') return Growing();
    Advice advice = Reserve();
    if (advice.kind == nullptr) advice = Growing();
    return advice.kind != nullptr ? advice : Pool();
  }

 private:
  template <class T>
  requires std::is_arithmetic_v<T>
  static String Bytes(T bytes) { return InBytes(static_cast<double>(bytes)); }
  [[nodiscard]] double Total() const noexcept { return static_cast<double>(tally_.total_bytes); }

  // Whether its blocks came all through the run, and not only while something was loading.
  [[nodiscard]] bool IsSteady() const noexcept {
    return std::popcount(evidence_.busy_parts) * 2 >
           std::min({16.0, frames_, static_cast<double>(evidence_.samples) / 2});
  }

  // "2,000 blocks a frame", or where they are rare or come in bursts, "35 blocks".
  [[nodiscard]] String Rate(const char* noun, double factor = 1) const {
    const bool each_frame = frames_ != 0 && tally_.total_blocks >= frames_ && IsSteady();
    const double count = factor * tally_.total_blocks / (each_frame ? frames_ : 1);
    return Counted(static_cast<std::uint64_t>(std::llround(count)), noun) + (each_frame ? " a frame" : "");
  }

  [[nodiscard]] Advice Say(const char* kind, double gain, const String& words,
                           const char* unseen = nullptr) const {
    String text = place_.name + (": " + words);
    if (place_.library[0] != '\0') text += " They are allocated inside " + String(place_.library) + ".";
    if (frames_ != 0 && !IsSteady() && std::string_view(kind) != "level")
      text += " This happens in few frames, as while loading.";
    if (sampled_) text += " This rests on " + Counted(evidence_.samples, "sample");
    if (sampled_ && unseen != nullptr) {
      // With 95% confidence, what n samples did not show is rarer than 3 in n.
      text += ", so up to 1 block in " + Counted(std::max<std::uint64_t>(evidence_.samples / 3, 1), nullptr) +
              " could " + unseen + " unseen: profile on the debug variant before you change it";
    }
    return {kind, text + (sampled_ ? "." : ""), gain};
  }

  // Another thread may run free of frames, and its blocks would then race with `EndFrame`.
  [[nodiscard]] Advice Frame() const {
    if (evidence_.special || evidence_.frame.refuted || evidence_.frame.born_off_thread ||
        evidence_.frame.frames < 4 || evidence_.samples < (sampled_ ? 20 : 8))
      return {};
    String words = Rate("block") + ", and none outlived its frame. Use Frame(), which saves " +
                   Rate("heap call", 2) + " and takes about " +
                   Bytes(Total() / (sampled_ && IsSteady() ? frames_ : evidence_.frame.frames)) +
                   " of frame memory.";
    if (evidence_.resized) words += " Frame() has no Realloc, so ask for the whole size at once.";
    if (evidence_.frame.freed_off_thread)
      words += " Other threads free some, and must be done with them before each EndFrame.";
    return Say("frame", Total(), words, "outlive its frame");
  }

  [[nodiscard]] Advice Level() const {
    const LevelEvidence& level = evidence_.level;
    if (evidence_.special || level.refuted || level.levels == 0 || evidence_.samples < (sampled_ ? 4 : 1))
      return {};
    const auto blocks = static_cast<std::uint64_t>(std::llround(tally_.total_blocks));
    String words = Counted(blocks, "resident block") + " lived just as long as their level, in " +
                   Counted(level.levels, "level") +
                   ". Allocate them in the level and drop their Free, which saves " +
                   Counted(blocks, "call") + " and keeps " + Bytes(most_live_) + " out of resident memory.";
    if (level.some_late)
      words += " Some are freed just after the level's end, so nothing may read them there.";
    return Say("level", static_cast<double>(most_live_), words, "outlive its level");
  }

  [[nodiscard]] Advice Reserve() const {
    // Blocks of random sizes often look like one that grew, but not most of them.
    const bool mostly = static_cast<double>(evidence_.grown_bytes) >= 0.7 * Total();
    const bool widely = evidence_.most_size / (evidence_.resized ? 2 : 4) >= evidence_.least_size;
    if (evidence_.special || evidence_.growths < (sampled_ ? 4 : 8) || !mostly || !widely) return {};
    return Say("reserve", static_cast<double>(evidence_.copied_bytes),
               "its blocks are grown again and again, up to " + Bytes(evidence_.most_size) +
                   ". Reserve the size at the start, which saves up to " + Rate("allocation") +
                   ". If each growth moves its block, that is " + Bytes(evidence_.copied_bytes) +
                   " of copying.");
  }

  // Each quarter of the run after the first has added its share. A game may free its caches as it quits,
  // which comes after its last frame, or in the last of the time.
  [[nodiscard]] Advice Growing() const {
    const Vector<std::uint64_t> all = tally_.series.Points();
    std::size_t stride = 1;
    while (all.size() / stride > 16) stride *= 2;
    Vector<std::uint64_t> points;
    for (std::size_t end = stride; end + (frames_ != 0 ? 0 : stride) <= all.size(); end += stride)
      points.push_back(all[end - 1]);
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
    const double reached = std::max(after(4), static_cast<double>(tally_.live.bytes));
    const std::size_t rising_points = (points.size() - points.size() / 4) * stride;
    const double step = rise / std::ldexp(static_cast<double>(rising_points), static_cast<int>(shift_));
    return Say("growing", reached,
               "its live bytes keep rising, by " +
                   (frames_ != 0 ? Bytes(step) + " a frame" : Bytes(step * 1000) + " a second") + ", to " +
                   Bytes(reached) + ". Free what is no longer needed, or set a limit, which saves " +
                   Bytes(step * (frames_ != 0 ? 60 : 1000) * 3600) +
                   (frames_ != 0 ? " for each hour at 60 frames a second." : " for each hour."));
  }

  [[nodiscard]] Advice Pool() const {
    const bool heavy = tally_.total_blocks >= std::max(1000.0, 4 * frames_) &&
                       Total() >= 3 * static_cast<double>(most_live_);
    if (evidence_.special || evidence_.resized || evidence_.least_size != evidence_.most_size ||
        evidence_.samples < 20 || !heavy)
      return {};
    return Say("pool", Total() / 4,
               Rate("block") + " of " + Bytes(evidence_.most_size) +
                   " each come and go. Use a Pool, which saves " + Rate("heap call", 2) +
                   " and keeps them together in about " + Bytes(most_live_) + "." +
                   (evidence_.frame.born_off_thread || evidence_.frame.freed_off_thread
                        ? " It serves one thread at a time."
                        : ""));
  }

  bool sampled_;
  double frames_;
  unsigned shift_;
  const Place& place_;
  const Tally& tally_;
  const Evidence& evidence_;
  std::uint64_t most_live_;
};

}  // namespace

void Advise(ProfileFigures& profile) {
  Vector<Vector<SiteFigures*>> lines(profile.lines.size());
  for (SiteFigures& site : profile.sites) {
    if (site.place.is_own) lines[site.line_index].push_back(&site);
  }
  for (const Vector<SiteFigures*>& sites : lines) {
    if (sites.empty()) continue;
    SiteFigures all = *sites[0];
    for (const SiteFigures* site : std::span(sites).subspan(1)) {
      all.tally.Add(site->tally);
      all.evidence.Add(site->evidence);
    }
    // A sample that is missing may have been the one that contradicts.
    const Adviser adviser(profile, all, profile.lines[all.line_index].peak.bytes);
    const Advice advice = profile.is_whole ? adviser.Any() : adviser.Harmless();
    // Failing that, the line gets the best that holds for one of its callers.
    SiteFigures* best = sites[0];
    for (SiteFigures* site : sites) {
      site->advice = advice.kind != nullptr || sites.size() == 1
                         ? advice
                         : Adviser(profile, *site, site->own_peak.bytes).Harmless();
      if (advice.kind != nullptr || site == best) continue;
      (site->advice.gain > best->advice.gain ? std::exchange(best, site) : site)->advice = {};
    }
    if (advice.kind == nullptr && best->advice.kind != nullptr)
      best->advice.text += " This holds for one of the line's callers.";
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
