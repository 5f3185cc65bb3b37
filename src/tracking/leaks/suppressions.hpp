// Sites whose blocks the user does not want called leaks.
#pragma once

#include <string_view>

#include "strata/core/allocator_base.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

/// As `ReadSuppressions` gave them. Once, before any report.
void SetSuppressions(std::string_view patterns) noexcept;

/// Gives a verdict on each site at which the allocator may have a leak. True if one more is suppressed now.
/// No lock may be held.
bool ApplySuppressions(AllocatorBase& allocator);

}  // namespace detail
STRATA_DETAIL_END
