// What has grown between two runs.
#pragma once

#include "figures.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::report {

struct LineChange {
  const Place* place;  ///< In the new run, unless it is only in the old.
  std::uint64_t old_bytes;
  std::uint64_t bytes;
};

/// The whole program at its peak, or one level at its own.
struct PeakChange {
  [[nodiscard]] double Growth() const noexcept {
    return static_cast<double>(now.bytes) - static_cast<double>(old.bytes);
  }
  [[nodiscard]] double StandardError() const noexcept;
  /// By more than `bytes`, and by more than three standard errors.
  [[nodiscard]] bool GrewAbove(std::uint64_t bytes) const noexcept;

  const char* level = nullptr;  ///< Null for the whole program.
  Estimate old;
  Estimate now;
  Vector<LineChange> lines;  ///< Those that changed, most grown first.
};

struct Comparison {
  const Figures& old;
  Vector<PeakChange> peaks;  ///< The whole program's comes first.
};

/// Both have a profile, and must outlive the result.
[[nodiscard]] Comparison CompareRuns(const Figures& old, const Figures& now);

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
