#include "comparison.hpp"

#include <array>
#include <cmath>

namespace STRATA_DETAIL_NAMESPACE::detail::report {
namespace {

struct Held {
  const Place* place = nullptr;
  std::uint64_t bytes = 0;
};

// By a file's name without its folder, and a function; then by line. The old run comes first.
using Functions = Map<std::pair<std::string_view, std::string_view>, std::array<Map<int, Held>, 2>>;

struct Gathered {
  std::array<Estimate, 2> sums;
  Functions functions;
};

void GatherSite(Gathered& into, std::size_t run, const Place& place, Estimate share) {
  if (share.bytes == 0) return;
  into.sums[run].Add(share);
  // An offset would change with every build, so a frame without a line counts for its module.
  const std::string_view name = place.name;
  const std::string_view file =
      os::Module{place.file[0] != '\0' ? place.file : name.substr(0, name.find("+0x")), {}}.FileName();
  Held& held = into.functions[{file, place.function}][run][place.line];
  held = {held.place != nullptr ? held.place : &place, held.bytes + share.bytes};
}

// An edit moves a function's lines but keeps their order. Where their number has changed, lines pair by their
// bytes, and then by their numbers.
void PairLines(Map<int, Held>& old, Map<int, Held>& now, Vector<LineChange>& changes) {
  if (old.size() != now.size()) {
    Map<std::uint64_t, int> by_bytes;
    for (const auto& [line, held] : old) by_bytes[held.bytes] = line;
    std::erase_if(now, [&](const auto& entry) {
      const auto same = by_bytes.extract(entry.second.bytes);
      return same && old.erase(same.mapped()) != 0;
    });
  }
  const bool in_order = old.size() == now.size();
  for (const auto& [line, held] : now) {
    const auto partner = in_order ? old.extract(old.begin()) : old.extract(line);
    changes.push_back({held.place, partner ? partner.mapped().bytes : 0, held.bytes});
  }
  for (const auto& [line, held] : old) changes.push_back({held.place, held.bytes, 0});
}

PeakChange ChangeOf(const char* level, Gathered& gathered) {
  PeakChange change{level, gathered.sums[0], gathered.sums[1], {}};
  for (auto& [key, runs] : gathered.functions) PairLines(runs[0], runs[1], change.lines);
  std::erase_if(change.lines, [](const LineChange& line) { return line.bytes == line.old_bytes; });
  const auto growth = [](const LineChange& line) {
    return static_cast<std::int64_t>(line.bytes - line.old_bytes);
  };
  std::stable_sort(change.lines.begin(), change.lines.end(),
                   [&](const LineChange& a, const LineChange& b) { return growth(a) > growth(b); });
  return change;
}

}  // namespace

double PeakChange::StandardError() const noexcept {
  return std::sqrt(std::max(old.variance + now.variance, 0.0));
}

bool PeakChange::GrewAbove(std::uint64_t bytes) const noexcept {
  return Growth() > std::max(static_cast<double>(bytes), 3 * StandardError());
}

Comparison CompareRuns(const Figures& old, const Figures& now) {
  Gathered whole;
  Map<std::string_view, Gathered> levels;
  for (const std::size_t run : {0U, 1U}) {
    for (const SiteFigures& site : (run == 0 ? old : now).profile->sites) {
      GatherSite(whole, run, site.place, site.tally.at_peak);
      if (site.at_level_peak.bytes != 0)
        GatherSite(levels[site.allocator], run, site.place, site.at_level_peak);
    }
  }
  Comparison comparison{old, {}};
  comparison.peaks.push_back(ChangeOf(nullptr, whole));
  for (auto& [name, level] : levels) comparison.peaks.push_back(ChangeOf(name.data(), level));
  return comparison;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
