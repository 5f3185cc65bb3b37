// The allocators that have a buffer, by its addresses.
#pragma once

#include "strata/core/allocator_base.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

/// An interval tree through `AllocatorBase::buffer_node`, since a buffer may lie in another. It is balanced
/// as a treap, so a change takes O(log n) on average. The caller locks.
class BufferIndex {
 public:
  void Insert(AllocatorBase& allocator) noexcept;
  void Remove(AllocatorBase& allocator) noexcept;
  /// Visits the allocators whose buffers hold `p`, in O(log n) for each.
  void VisitAround(const void* p, FunctionRef<void(AllocatorBase&)> visit) const noexcept;

 private:
  AllocatorBase* root_ = nullptr;
};

}  // namespace detail
STRATA_DETAIL_END
