#pragma once

#include "strata/allocators/detail/variable_engine.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// A sorted free list with exact first or best fit, coalescing and realloc in place. It cuts from a free
/// block's low end. O(log n); one word of header a block, and no block under 48 bytes. One thread at a time.
class FreeListAllocator : public detail::VariableAllocator<detail::TreeIndex> {
 public:
  explicit FreeListAllocator(const Options& options = {}, Fit fit = Fit::kFirst)
      : VariableAllocator(options, fit) {}
};

}  // namespace STRATA_DETAIL_NAMESPACE
