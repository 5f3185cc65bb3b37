#pragma once

#include "strata/allocators/detail/variable_engine.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// Blocks of any size, with coalescing and realloc in place, by two-level segregated fit. O(1) in the worst
/// case, and one word of header a block. One thread at a time.
class VariableHeap : public detail::VariableAllocator<detail::SegregatedIndex> {
 public:
  explicit VariableHeap(const Options& options = {}) : VariableAllocator(options, Fit::kBest) {}
};

}  // namespace STRATA_DETAIL_NAMESPACE
