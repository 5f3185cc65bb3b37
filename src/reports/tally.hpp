// What is counted for a site, a tag or an allocator. Nothing is visited at a peak or at a frame's end: each
// catches up with those when it next changes.
#pragma once

#include <algorithm>
#include <utility>

#include "../base/c_heap.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::report {

/// Live bytes at each point of the run, kept as their changes.
struct Series {
  /// The points before `point` are over, and those that it has not seen had `live`.
  void CatchUp(std::size_t point, std::uint64_t live) {
    if (point != seen && live != (changes.empty() ? 0 : changes.back().second))
      changes.emplace_back(seen, live);
    seen = point;
  }
  [[nodiscard]] Vector<std::uint64_t> Points() const {
    Vector<std::uint64_t> points(seen);
    for (const auto& [point, live] : changes)
      std::fill(points.begin() + static_cast<std::ptrdiff_t>(point), points.end(), live);
    return points;
  }
  /// Both have seen the same points.
  void Add(const Series& other) {
    if (other.changes.empty()) return;
    const Vector<std::uint64_t> mine = Points();
    const Vector<std::uint64_t> theirs = other.Points();
    *this = {};
    for (std::size_t i = 0; i != mine.size(); ++i) CatchUp(i + 1, mine[i] + theirs[i]);
  }

  Vector<std::pair<std::size_t, std::uint64_t>> changes;
  std::size_t seen = 0;
};

/// Bytes that were estimated from samples, and the variance of that. Differences wrap.
struct Estimate {
  void Add(Estimate other) noexcept { *this = {bytes + other.bytes, variance + other.variance}; }
  [[nodiscard]] Estimate operator-() const noexcept { return {0 - bytes, -variance}; }

  std::uint64_t bytes = 0;
  double variance = 0;
};

/// The highest that a whole has been so far, and how often it has reached a new high.
struct Peak {
  void Note(std::uint64_t live) noexcept {
    count += live > bytes ? 1 : 0;
    bytes = std::max(bytes, live);
  }

  std::uint64_t bytes = 0;
  std::uint64_t count = 0;
};

/// What a part held at the moment of its whole's peak.
struct Share : Estimate {
  void CatchUp(const Peak& peak, Estimate live) noexcept {
    if (std::exchange(seen, peak.count) != peak.count) static_cast<Estimate&>(*this) = live;
  }

  std::uint64_t seen = 0;
};

struct Tally {
  void CatchUp(const Peak& whole, std::size_t point) {
    at_peak.CatchUp(whole, live);
    series.CatchUp(point, live.bytes);
  }
  /// Both have caught up with the same moment.
  void Add(const Tally& other) {
    live.Add(other.live);
    at_peak.Add(other.at_peak);
    total_bytes += other.total_bytes;
    total_blocks += other.total_blocks;
    series.Add(other.series);
  }

  Estimate live;
  Share at_peak;
  std::uint64_t total_bytes = 0;
  double total_blocks = 0;
  Series series;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
