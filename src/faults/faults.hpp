// What Strata says when the program touches memory that it has protected.
#pragma once

#include "../base/wording.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Allows pages to be protected and, unless a checker has its own, installs the fault handler. Later calls do
/// nothing. False where pages cannot be protected.
bool StartProtecting() noexcept;

/// What the listeners know of `address`, or else whose pages it lies in. It waits for no lock and allocates
/// nothing.
void DescribeAddress(const void* address, Text& text) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
