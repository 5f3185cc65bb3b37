// Visiting the live blocks of an allocator.
#pragma once

#include "strata/core/allocator_api.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {

void VisitBlocks(AllocatorBase& allocator, BlockVisitor visit, Site site);

}  // namespace detail

/// Calls `visitor(void* block, size_t usable_size)` for each live block of a general allocator, lowest first,
/// with no lock held. Any other allocator is an error; a level's stack is left out. The visitor may allocate,
/// and may free the blocks that it has been given. O(n log n). No other thread may be using the allocator.
template <std::invocable<void*, std::size_t> Visitor>
void ForEachBlock(AllocatorRef allocator, Visitor&& visitor, Site site = Here()) {
  detail::VisitBlocks(
      detail::Access::Base(allocator),
      [&](void* block, std::size_t size) { static_cast<void>(visitor(block, size)); }, site);
}

}  // namespace STRATA_DETAIL_NAMESPACE
