// The process-wide lists of allocators and of threads.
#pragma once

#include "strata/core/registry.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

/// `host` is the allocator in whose pages it lives, or null. That one learns that it has a guest, and so does
/// each whose buffer holds it.
void Enlist(AllocatorBase& allocator, AllocatorBase* host) noexcept;
/// Waits for its visitors to leave.
void Delist(AllocatorBase& allocator) noexcept;
/// As `VisitAllocators`, with those too that are waiting in `Delist`.
void VisitEvenClosing(FunctionRef<void(AllocatorBase&)> visit);
/// Visits the allocators whose buffers hold `p`, under the list's lock.
void VisitBuffersAround(const void* p, FunctionRef<void(AllocatorBase&)> visit) noexcept;

/// One pass over a host's guests, oldest first. For a host with a buffer, it also looks at the guests of
/// other buffers.
class GuestSearch {
 public:
  explicit GuestSearch(AllocatorBase& host) noexcept : host_(host) {}
  /// The next guest for which `ends(address)` is true, which the caller must close before it asks again; or
  /// null. `ends` runs under the list's lock.
  [[nodiscard]] AllocatorBase* Next(FunctionRef<bool(const void*)> ends) noexcept;

 private:
  AllocatorBase& host_;
  GuestNode* passed_ = nullptr;  ///< The last node that stays.
  std::size_t removals_ = 0;     ///< The list's count, if no guest goes but the one that was found.
  bool some_stay_ = false;
};

/// Held while a built-in allocator is made. It comes before the list's in the order of locks.
extern SpinLock g_built_in_lock;

// Around `fork`. While the lists are frozen, `FrozenAllocators` leads through `links` to every allocator.
void FreezeAllocators() noexcept;
[[nodiscard]] AllocatorBase* FrozenAllocators() noexcept;
void ThawAllocators(bool in_child) noexcept;
void FreezeThreads() noexcept;
void ThawThreads() noexcept;
/// In the child of a `fork`, where they no longer exist.
void ExitOtherThreads() noexcept;

}  // namespace detail
STRATA_DETAIL_END
