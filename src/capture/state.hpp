// What the debug variant adds to a state. Only that variant defines these.
#pragma once

#include "memory_map.hpp"
#include "profile.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Looks for lost blocks if the rule needs that.
void SearchBeforeState(const LeakRule& rule);
void AddTrackedBlocks(AllocatorBase& allocator, MemoryMap& map) noexcept;
/// The timeline, and the blocks of each site.
void PutTrackedState(capture::Encoder& out, const LeakRule& rule);

}  // namespace STRATA_DETAIL_NAMESPACE::detail
