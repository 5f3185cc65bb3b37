// What ties the thread caches of all allocators together, so that nothing has to search the allocators: each
// thread's list of its own, and the slots of the threads' tables.
#pragma once

#include "strata/core/thread.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

/// Covers those, and the queues of housekeeping. Whoever holds it may try the lock of a listed cache's
/// `CacheList`, and with that in hand knows that the allocator stays.
extern SpinLock g_caches_lock;

/// A fence in every thread, as `os::FenceAllThreads`, that remembers whether the OS can do it.
[[nodiscard]] bool FenceThreads() noexcept;
[[nodiscard]] bool CanFenceThreads() noexcept;

}  // namespace detail
STRATA_DETAIL_END
