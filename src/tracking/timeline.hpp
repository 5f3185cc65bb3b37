// Usage over frames, and the frames in which levels began and ended, in a fixed amount of static memory.
// Only the debug variant keeps it.
#pragma once

#include <optional>

#include "strata/base/function_ref.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

class AllocatorBase;

/// Comes before any mark, and has `fork` take the timeline's lock. No other is taken under that.
void StartTimeline() noexcept;
void MarkFrame(std::size_t used) noexcept;

/// These two ignore an allocator that is no level.
void MarkLevelBegin(const AllocatorBase& allocator) noexcept;
void MarkLevelEnd(const AllocatorBase& allocator) noexcept;

inline constexpr std::size_t kTimelineSamples = 512;
inline constexpr std::size_t kTimelineLevels = 256;

struct TimelineSpan {
  std::uint64_t frames;
  unsigned shift;  ///< A sample stands for 2 to this power frames.
  std::uint64_t levels_dropped;
};
/// `visit` gets the committed and the used bytes, under the timeline's lock.
TimelineSpan VisitTimelineSamples(FunctionRef<void(std::size_t, std::size_t)> visit) noexcept;
/// `visit` gets a name, and the frames that had ended at its begin and end, with no lock held.
void VisitTimelineLevels(FunctionRef<void(const char*, std::uint64_t, std::optional<std::uint64_t>)> visit);

}  // namespace STRATA_DETAIL_NAMESPACE::detail
