// The threads that use the library, and what ties their caches together.
#pragma once

#include "strata/threads/thread_state.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// This thread's state, which is made on first use. Null if there is no memory.
[[nodiscard]] ThreadState* StartThread() noexcept;
/// Hands a thread's caches back to their allocators, and frees its state.
void ExitThread(ThreadState* state) noexcept;
/// In the child of a `fork`, where they no longer exist.
void ExitOtherThreads() noexcept;
/// Has every thread ask the watcher and the guards at its next block.
void RestartSamplers() noexcept;
void FreezeThreads() noexcept;
void ThawThreads() noexcept;

/// Covers each thread's list of caches, the slots of the threads' tables, and the queues of housekeeping.
/// Whoever holds it may try the lock of a listed cache's `CacheList`, and with that in hand knows that the
/// allocator stays.
extern Mutex g_caches_lock;

/// `platform::Machine::fence_all_threads`, or false if there is none. The second remembers the answer.
[[nodiscard]] bool FenceThreads() noexcept;
[[nodiscard]] bool CanFenceThreads() noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
