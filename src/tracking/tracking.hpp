// What engines and the runtime ask of the ledgers. Every call stands behind `if constexpr (kDebug)`, so the
// fast variant neither calls nor defines them.
#pragma once

#include "strata/core/leak_report.hpp"
#include "strata/tracking/tracked_allocator.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

struct ExternalRecord;
struct SiteEntry;

/// Attaches the debug variant to the library's events. It comes before the first use of any of its locks.
void StartTracking() noexcept;

/// See `tracking::TreatAsMalloc`.
extern Relaxed<const AllocatorBase*> g_malloc_allocator;
[[nodiscard]] inline bool TracksMalloc() noexcept { return g_malloc_allocator.Get() != nullptr; }
[[nodiscard]] inline bool IsMalloc(const AllocatorBase& allocator) noexcept {
  return &allocator == g_malloc_allocator.Get();
}

namespace tracking {

/// Reports what `p` is, given that it is no live block of `allocator`, which may be null.
void ReportBadPointer(AllocatorBase* allocator, const void* p, Site site);
/// Reports all damage to the blocks, live or in quarantine.
void ReportAnyDamage(AllocatorBase& allocator);
/// Really frees the blocks in quarantine. May run the error handler.
void EmptyQuarantine(AllocatorBase& allocator);

// Bump allocators number their blocks in the order of their birth.
[[nodiscard]] std::size_t BlockCount(AllocatorBase& allocator) noexcept;
void InspectRange(AllocatorBase& allocator, std::size_t from, std::size_t to);
void ForgetRange(AllocatorBase& allocator, std::size_t from, std::size_t to) noexcept;

/// The engine's block around a live one of the user's.
[[nodiscard]] void* GrossBlock(AllocatorBase& allocator, const void* p) noexcept;
/// Around a move by compaction.
void WillMove(AllocatorBase& allocator, const void* from, void* to) noexcept;
void DidMove(AllocatorBase& allocator, const void* from, void* to) noexcept;

// The ids of an `ExternalMemory`. Null means that there is no memory, and `AddExternal` passes that on.
[[nodiscard]] const SiteEntry* SiteOfExternal(Site site) noexcept;
[[nodiscard]] ExternalRecord* AddExternal(AllocatorBase& allocator, std::size_t bytes,
                                          const SiteEntry* site) noexcept;
void RemoveExternal(AllocatorBase& allocator, ExternalRecord* record) noexcept;

void LockLedger(AllocatorBase& allocator) noexcept;
void UnlockLedger(AllocatorBase& allocator) noexcept;
/// Its callers give no site, and keep blocks until exit. So its blocks get stacks, and only lost ones are
/// leaks.
void TreatAsMalloc(const AllocatorBase& heap) noexcept;
void MarkFrameEnd() noexcept;
/// `caller` is the return address into the user's code.
[[nodiscard]] LeakReport Shutdown(const void* caller);

}  // namespace tracking
}  // namespace STRATA_DETAIL_NAMESPACE::detail
