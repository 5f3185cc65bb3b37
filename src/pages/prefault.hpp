// Pages that the OS has backed ahead of need. To `backing` they are taken, so they do not age.
#pragma once

#include "run_pool.hpp"
#include "strata/base/allowance.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// The store serves requests from here first. Under the page lock.
extern RunPool g_prefaulted;

/// Brings `g_prefaulted` up to `bytes`, as far as the total budget has room. It takes the lock itself.
void PrefaultPages(std::size_t bytes) noexcept;
/// In the child of a `fork`, where the other threads are gone.
void ForgetPrefaulters() noexcept;
/// Without the lock: whether prefaulted pages may have been kept for their whole time.
[[nodiscard]] bool PrefaultHasExpired() noexcept;

namespace store {

/// Makes prefaulted pages idle, while the allowance lasts. False if there were none. Under the page lock.
bool ReleasePrefaulted(Allowance& allowance) noexcept;

}  // namespace store
}  // namespace STRATA_DETAIL_NAMESPACE::detail
