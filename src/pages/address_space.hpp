// Giving free address space back to the OS, and taking it again. All under the page lock, which these let go
// of for their system calls.
#pragma once

#include "region.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::store {

/// Removes the reserved regions that are empty, and unmaps the free groups of the others. False if nothing
/// went. It needs `g_system_lock` too.
bool ReleaseAddressSpace() noexcept;

/// Makes free pages of an unmapped range that holds `pages`, or else of one that ends at the top of
/// `growing`, which may be null. True if the store has changed.
[[nodiscard]] bool MapAgain(std::size_t pages, Region* growing) noexcept;
/// The same for what is unmapped among the `pages` from `first` on, which follows a run.
void MapAgainAt(Region& region, Page* first, std::size_t pages) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail::store
