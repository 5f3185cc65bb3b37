// Telling the blocks that nothing points to any more from those that can still be reached.
#pragma once

#include "strata/base/compiler.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

/// Sets `lost` in every record, on Linux. This thread's stack counts from the user's frame on: the one that
/// the return address `caller` leads into or, with null, the one that called `exit`. Other threads wait if
/// they allocate; where malloc is tracked they are stopped, since the verdicts then decide what is a leak.
/// O(the process's memory + blocks log blocks). No lock may be held.
void FindLostBlocks(const void* caller);

}  // namespace detail
STRATA_DETAIL_END
