#pragma once

#include "strata/base/sizes.hpp"

namespace strata_test {

using strata::detail::kKiB;
using strata::detail::kMiB;

/// Idle pages have begun to go back by then, and a few MiB of them have all gone.
inline constexpr int kFramesToCool = 450;
/// Every idle thread's cache is parked by then, however slowly the test ran and however little frames count.
inline constexpr int kFramesToPark = 5 * kFramesToCool;

}  // namespace strata_test
