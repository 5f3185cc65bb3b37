// The process-wide list of allocators.
#pragma once

#include "strata/core/registry.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// `host` and `buffer_host` are the allocators whose pages hold `allocator` and its buffer, if any.
void Enlist(AllocatorBase& allocator, AllocatorBase* host, const AllocatorBase* buffer_host) noexcept;
/// Waits for its visitors to leave, and detaches its engine.
void Delist(AllocatorBase& allocator) noexcept;
/// Whether a `VisitAllocators` is at this allocator now, so that `Delist` would wait.
[[nodiscard]] bool IsVisited(const AllocatorBase& allocator) noexcept;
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

/// How many general allocators have a buffer.
extern Relaxed<std::size_t> g_general_buffers;

/// Held while a built-in allocator is made. It comes before the list's in the order of locks.
extern Mutex g_built_in_lock;

// Around `fork`. While the list is frozen, `FrozenAllocators` leads through `links` to every allocator.
void FreezeAllocators() noexcept;
[[nodiscard]] AllocatorBase* FrozenAllocators() noexcept;
void ThawAllocators(bool in_child) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
