// Giving back the memory that has gone cold, a little at a time. It never waits for a lock or a thread.
#pragma once

#include "strata/allocators/detail/heap_cache.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

/// One allowance of work, at the end of a frame.
void KeepHouseAfterFrame() noexcept;
/// The same from a slow path, which leaves it to `EndFrame` while frames are running.
void KeepHouseAfterMisses() noexcept;

/// For the end of a slow path, with no lock held and the thread not `Busy`.
STRATA_DETAIL_INLINE void CountMiss() noexcept {
  if (ThisThread()->CountMisses(1)) [[unlikely]] {
    KeepHouseAfterMisses();
  }
}

/// Has housekeeping look at the cache from time to time, until it is parked and has nothing left to give.
void WatchCache(HeapCache& cache) noexcept;
/// Under the lock of its list, before its heap ends.
void StopWatching(HeapCache& cache) noexcept;

}  // namespace detail
STRATA_DETAIL_END
