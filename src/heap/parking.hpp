// Taking memory back from the caches of threads that have gone quiet.
#pragma once

#include "strata/heap/heap_cache.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Joins housekeeping. It comes before the first `WatchCache`.
void StartParking() noexcept;
/// Has housekeeping look at the cache from time to time, until it is parked and has nothing left to give.
void WatchCache(HeapCache& cache) noexcept;
/// Under the lock of its list, before its heap ends.
void StopWatching(HeapCache& cache) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
