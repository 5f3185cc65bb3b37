// Gathering records into a report.
#pragma once

#include "../ledger/ledger.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Whether a report may call a live block a leak. In the malloc heap that rests on the last search for lost
/// blocks. The ledger is locked.
[[nodiscard]] inline bool MayBeLeak(const AllocatorBase& allocator, const Record& record) noexcept {
  return !record.permanent && !allocator.traits.bump && !allocator.never_leaks.Get() &&
         (record.lost || !IsMalloc(allocator)) &&
         record.site->verdict.Get() != SiteEntry::Verdict::kSuppressed;
}

/// Adds the live records of `allocator` that `wanted` picks, grouped by site. `wanted` runs under the
/// ledger's lock. No lock may be held, since it may run the symboliser.
void Gather(AllocatorBase& allocator, FunctionRef<bool(Record&)> wanted, LeakReport& report);
/// The same for the records that `records` hands to its argument, which may be called under a lock.
void GatherRecords(FunctionRef<void(FunctionRef<void(const Record&)>)> records, const char* allocator,
                   LeakReport& report);

/// Merges equal sites. The largest come first.
void Arrange(LeakReport& report);

}  // namespace STRATA_DETAIL_NAMESPACE::detail
