// Usage over frames, and the frames in which levels began and ended, in a fixed amount of static memory.
// The debug variant always keeps it, and the fast one while a profile runs.
#pragma once

#include <cstddef>

#include "strata/core/platform.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

class AllocatorBase;
class Json;

void MarkFrame(std::size_t used) noexcept;
void RestartTimeline() noexcept;
/// These two ignore an allocator that is no level.
void MarkLevelBegin(const AllocatorBase& allocator) noexcept;
void MarkLevelEnd(const AllocatorBase& allocator) noexcept;

void WriteTimeline(Json& json);

/// Around `fork`. No other lock is taken under the timeline's.
void FreezeTimeline() noexcept;
void ThawTimeline() noexcept;

}  // namespace detail
STRATA_DETAIL_END
