// Runs that are out of every budget, and inaccessible in whole or in part. All under the page lock, which
// these let go of for their system calls. Meanwhile the run is the caller's alone.
#pragma once

#include "region.hpp"
#include "strata/pages/account.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::protection {

/// What has been done to a run. It stands in the `carved` of its first page, which the caller starts at 0.
enum Protection : std::uint16_t { kProtected = 1, kDiscarded = 2, kFilled = 4 };
[[nodiscard]] inline bool Has(const Page* run, Protection what) noexcept {
  return (run->carved.Get() & what) != 0;
}

/// Allows protection where the platform has it, within `mappings`, which is the process's limit. Without the
/// lock.
void Start(std::size_t mappings) noexcept;
[[nodiscard]] bool IsPossible() noexcept;
/// The unit of protection. Valid after `Start`.
[[nodiscard]] std::size_t OsPage() noexcept;
/// Whether one more run may be protected. Each can cost two mappings, and the game needs some too.
[[nodiscard]] bool HasRoom() noexcept;

/// Makes a run inaccessible from `offset`, a multiple of `OsPage`, to its end. False if that cannot be done.
[[nodiscard]] bool Protect(Page* run, std::size_t pages, std::size_t offset) noexcept;
/// Returns the physical memory of a run that is wholly inaccessible.
void Discard(Page* run, std::size_t pages) noexcept;
/// Gives a run, whose descriptors are blank again, back to the store. One that the OS will not open is lost.
void Release(Page* run, std::size_t pages) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail::protection
