// The warning about a budget whose name no allocator had.
#pragma once

#include "strata/core/platform.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

/// Prints a line for each, with its place in a budget file and the nearest name in use. It takes no memory.
void PointOutUnclaimedBudgets() noexcept;

}  // namespace detail
STRATA_DETAIL_END
