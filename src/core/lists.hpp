// The process-wide lists of allocators and of threads.
#pragma once

#include "strata/core/registry.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

/// `host` and `buffer_host` are the allocators whose pages hold `allocator` and its buffer, if any.
void Enlist(AllocatorBase& allocator, AllocatorBase* host, const AllocatorBase* buffer_host) noexcept;
/// Waits for its visitors to leave, and detaches its engine.
void Delist(AllocatorBase& allocator) noexcept;
/// What `find` finds among the guests of `host`, under the list's lock. Each search is O(log allocators).
[[nodiscard]] AllocatorBase* FindGuest(AllocatorBase& host,
                                       FunctionRef<AllocatorBase*(RangeSearch)> find) noexcept;
/// An allocator, other than a level's stack, that lies in the range. `host` is the one whose pages hold that,
/// if any. O(log allocators), as is the next.
[[nodiscard]] AllocatorBase* FindAllocatorIn(std::uintptr_t begin, std::uintptr_t end,
                                             const AllocatorBase* host) noexcept;
/// An allocator whose buffer starts in the range.
[[nodiscard]] AllocatorBase* FindBufferIn(std::uintptr_t begin, std::uintptr_t end) noexcept;
/// Visits the allocators whose buffers hold `p`, under the list's lock.
void VisitBuffersAround(const void* p, FunctionRef<void(AllocatorBase&)> visit) noexcept;

/// Whether a profile is running. After it has changed, the two functions open or close the inline paths.
extern Relaxed<bool> g_profiling;
void TellThreadsOfProfile() noexcept;
void TellAllocatorsOfProfile() noexcept;

/// Held while a built-in allocator is made. It comes before the list's in the order of locks.
extern SpinLock g_built_in_lock;

/// How many times `fork` has made a child between the first process and this one.
extern Relaxed<unsigned> g_forks;

// Around `fork`. While the lists are frozen, `FrozenAllocators` leads through `links` to every allocator.
void FreezeAllocators() noexcept;
[[nodiscard]] AllocatorBase* FrozenAllocators() noexcept;
void ThawAllocators(bool in_child) noexcept;
void FreezeThreads() noexcept;
void ThawThreads() noexcept;
/// Makes orphans of the caches of a thread that has exited. `allocators/` implements it.
void LeaveCaches(ThreadState& thread) noexcept;
/// In the child of a `fork`, where they no longer exist.
void ExitOtherThreads() noexcept;

}  // namespace detail
STRATA_DETAIL_END
