// Reporting what `NoteDamage` has remembered. No lock may be held.
#pragma once

#include "strata/core/allocator_base.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// `site` is the call that came upon it.
void ReportNotedDamage(Site site);

STRATA_DETAIL_INLINE void ReportAnyNotedDamage(Site site = {}) {
  if (HasDetour(kDamage)) [[unlikely]] {
    ReportNotedDamage(site);
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
