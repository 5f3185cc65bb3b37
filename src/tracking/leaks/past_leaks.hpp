// Leaks whose blocks went with their allocator or level, kept for `WriteReport`.
#pragma once

#include "strata/core/leak_report.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

/// Past 1,024 distinct sites, or without memory, the rest are summed under no site. Any thread, no lock held.
void RememberLeaks(const LeakReport& report);

/// The leaks of allocators that have ended, unsorted.
[[nodiscard]] LeakReport PastLeaks();

}  // namespace detail
STRATA_DETAIL_END
