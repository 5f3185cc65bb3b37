// What the profile counts for a site, a tag or an allocator. Nothing here is visited at a peak or at a
// frame's end: each catches up with those when it next changes, or is read.
#pragma once

#include <span>

#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// How far the profile has come.
struct Moment {
  std::uint64_t frames = 0;
  std::uint64_t peaks = 0;  ///< How often the program's live bytes have reached a new high.
};

/// Live bytes at the end of every 2^`shift`th frame. When its points run out, every other one is dropped.
template <std::size_t kPoints>
struct Series {
  void CatchUp(std::uint64_t frames, std::uint64_t live) noexcept {
    for (; frames >> shift != count; ++shift, count = kPoints / 2) {
      while (count != kPoints && count != frames >> shift) points[count++] = live;
      if (count == frames >> shift) return;
      for (std::size_t i = 0; i != kPoints / 2; ++i) points[i] = points[2 * i + 1];
    }
  }
  [[nodiscard]] std::span<const std::uint64_t> Points() const noexcept { return {points, count}; }

  unsigned shift = 0;
  unsigned count = 0;
  std::uint64_t points[kPoints] = {};
};

template <std::size_t kPoints>
struct Figures {
  void CatchUp(Moment now) noexcept {
    if (peaks_seen != now.peaks) peak_bytes = live_bytes;
    peaks_seen = now.peaks;
    series.CatchUp(now.frames, live_bytes);
  }

  /// Both have caught up with the same moment.
  void Add(const Figures& other) noexcept {
    live_bytes += other.live_bytes;
    peak_bytes += other.peak_bytes;
    total_bytes += other.total_bytes;
    total_blocks += other.total_blocks;
    for (std::size_t i = 0; i != series.count; ++i) series.points[i] += other.series.points[i];
  }

  std::uint64_t live_bytes = 0;
  std::uint64_t peak_bytes = 0;  ///< At the moment of the program's peak.
  std::uint64_t total_bytes = 0;
  double total_blocks = 0;
  std::uint64_t peaks_seen = 0;
  Series<kPoints> series;
};

using SiteFigures = Figures<16>;
using GroupFigures = Figures<128>;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
