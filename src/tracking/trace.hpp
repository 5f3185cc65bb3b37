// What the ledger tells a recording. It calls these with the block's ledger locked, so an address is freed in
// the trace before it can be used again.
#pragma once

#include "ledger/record.hpp"
#include "tracking.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

extern std::atomic<bool> g_tracing;
/// After the history's in the order of locks.
extern Mutex g_trace_lock;

[[nodiscard]] STRATA_DETAIL_INLINE bool IsTraced(const AllocatorBase& allocator) noexcept {
  return g_tracing.load(std::memory_order_relaxed) && allocator.traits.general && !IsMalloc(allocator);
}

/// A block is new, or has a new size.
void TraceAlloc(const Record& record) noexcept;
void TraceFree(const Record& record) noexcept;
/// A realloc has allocated `to`, and is about to free `from`.
void TraceMove(const Record& from, const Record& to) noexcept;

/// Ends a recording that is still running, and prints what went wrong with it.
void FinishTraceAtExit();

}  // namespace STRATA_DETAIL_NAMESPACE::detail
