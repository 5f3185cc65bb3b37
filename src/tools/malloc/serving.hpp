// Which copy of Strata serves the exported functions.
#pragma once

#include "service.hpp"
#include "strata/base/atomics.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

extern Published<const MallocService> g_service;
[[nodiscard]] const MallocService& StartServing() noexcept;

/// Where the shared Strata serves, this library's own copy has no page and no cache, so its inline paths
/// miss.
[[nodiscard]] STRATA_DETAIL_INLINE const MallocService& Service() noexcept {
  const MallocService* service = g_service.Get();
  return service != nullptr ? *service : StartServing();
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
