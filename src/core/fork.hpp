// Holding the whole library still across a fork, so that the child finds no lock taken and nothing half done.
#pragma once

#include "strata/base/atomics.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Comes before the first use of any lock that a child might need.
void WatchForks() noexcept;
/// The same. While `is_inside` is true, a signal has interrupted Strata on this thread, and a fork takes no
/// lock.
void WatchForks(bool (*is_inside)() noexcept) noexcept;

/// How many times `fork` has made a child between the first process and this one.
extern Relaxed<unsigned> g_forks;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
