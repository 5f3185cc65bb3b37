// Usage over frames, and the frames in which levels began and ended, in a fixed amount of static memory.
// The debug variant always keeps it, and the fast one while a profile runs.
#pragma once

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

class AllocatorBase;
class Json;

/// Comes before any mark, and has `fork` take the timeline's lock. No other is taken under that.
void StartTimeline() noexcept;
void MarkFrame(std::size_t used) noexcept;
void RestartTimeline() noexcept;
/// These two ignore an allocator that is no level.
void MarkLevelBegin(const AllocatorBase& allocator) noexcept;
void MarkLevelEnd(const AllocatorBase& allocator) noexcept;

void WriteTimeline(Json& json);

}  // namespace STRATA_DETAIL_NAMESPACE::detail
