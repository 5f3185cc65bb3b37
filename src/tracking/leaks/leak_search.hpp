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

/// An open level's plain data is no leak at exit.
[[nodiscard]] inline bool CountsAtExit(const AllocatorBase& allocator, const Record& record) noexcept {
  return !allocator.traits.level || allocator.permanent.load() || record.site->has_destructor;
}

/// Whether a report shows the site's stack, or for a wrapper, its caller.
[[nodiscard]] inline bool ShowsStack(const SiteEntry& site) noexcept {
  return site.probed == nullptr || site.probed->is_wrapper.Get();
}

struct SiteSum {
  const SiteEntry* site;  ///< Null for blocks that there was no memory to tell apart.
  std::size_t blocks;
  std::size_t bytes;
  bool lost = false;
  const SiteEntry* holder = nullptr;
};
using SumVisitor = FunctionRef<void(const SiteSum&)>;

/// Sums the live records of `allocator` that `wanted` picks. `wanted` runs under the ledger's lock, and
/// `visit` after it. It takes only bookkeeping memory.
void SumBySite(AllocatorBase& allocator, FunctionRef<bool(Record&)> wanted, SumVisitor visit);

/// Remembers a leak of an allocator that is ending. Past 1,024 sites, or without memory, the rest are summed
/// under no site. Any thread, no lock held.
void RememberLeak(const SiteSum& sum, const char* allocator) noexcept;
void VisitPastLeaks(FunctionRef<void(const SiteSum&, const char* allocator)> visit);

/// Adds the live records of `allocator` that `wanted` picks, grouped by site. `wanted` runs under the
/// ledger's lock. No lock may be held, since it may run the symboliser.
void Gather(AllocatorBase& allocator, FunctionRef<bool(Record&)> wanted, LeakReport& report);
/// The same for the records that `records` hands to its argument, which may be called under a lock.
void GatherRecords(FunctionRef<void(FunctionRef<void(const Record&)>)> records, const char* allocator,
                   LeakReport& report);

/// Merges equal sites. The largest come first.
void Arrange(LeakReport& report);

}  // namespace STRATA_DETAIL_NAMESPACE::detail
