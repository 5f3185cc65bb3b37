// Giving free address space back to the OS, and taking it again. All under the page lock, which these let go
// of for their system calls.
#pragma once

#include "region.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::store {

/// Removes the reserved regions that are empty, and unmaps the free groups of the others. False if nothing
/// went. It needs `g_system_lock` too.
bool ReleaseAddressSpace() noexcept;

/// An unmapped run that holds `pages`, or else one that ends at the top of `growing`. Either may be null.
[[nodiscard]] Page* FindUnmapped(std::size_t pages, Region* growing) noexcept;
/// Makes free pages of at least the first `pages` of such a run. False if the OS has no memory. Addresses
/// that another mapping has taken are lost for good.
bool MapAgain(Page* run, std::size_t pages) noexcept;
/// The same for what is unmapped among the `pages` from `first` on, which follows a run.
void MapAgainAt(Region& region, Page* first, std::size_t pages) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail::store
