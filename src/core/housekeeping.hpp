// Giving back the memory that has gone cold, a little at a time.
#pragma once

#include "strata/threads/thread_state.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// One allowance of work, at the end of a frame. It never waits for a lock or a thread.
void KeepHouseAfterFrame() noexcept;
/// The same from a slow path, which leaves it to `EndFrame` while frames are running. First the thread
/// returns the pages that it owes.
void KeepHouseAfterMisses() noexcept;

/// For the end of a slow path, with no lock held and the thread not `Busy`.
STRATA_DETAIL_INLINE void CountMiss() noexcept {
  if (ThisThread()->CountMisses(1)) [[unlikely]] {
    KeepHouseAfterMisses();
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
