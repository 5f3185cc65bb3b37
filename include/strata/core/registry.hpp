// The list of all allocators.
#pragma once

#include "strata/core/allocator_api.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {

/// Visits every allocator, levels' stacks included, with no lock held. The one being visited cannot
/// finish closing until its visit is over.
void VisitAllocators(FunctionRef<void(AllocatorBase&)> visit);

}  // namespace detail

/// Calls `visitor(AllocatorRef)` for each allocator, oldest first; a level stands for its stack too. Any
/// thread. The visitor may allocate and make allocators, but not destroy the one that it is given.
template <std::invocable<AllocatorRef&> Visitor>
void ForEachAllocator(Visitor&& visitor) {
  detail::VisitAllocators([&](detail::AllocatorBase& base) {
    AllocatorRef allocator(base);
    if (base.level == nullptr && !base.traits.external) visitor(allocator);
  });
}

}  // namespace STRATA_DETAIL_NAMESPACE
