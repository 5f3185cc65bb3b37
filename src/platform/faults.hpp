// Hearing of accesses to memory that is protected.
#pragma once

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {

using FaultExplainer = void (*)(const void* address) noexcept;

/// Has `explain` called on the faulting thread, before the fault goes on to whichever handler was there. Only
/// once, and it does nothing where the platform has no such handlers.
void CatchFaults(FaultExplainer explain) noexcept;
/// Undoes that, unless a later handler has taken its place.
void StopCatchingFaults() noexcept;

/// How many separate mappings the process may have.
[[nodiscard]] std::size_t MostMappings() noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
