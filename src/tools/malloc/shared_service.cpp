#include "service.hpp"

const strata::detail::MallocService* STRATA_DETAIL_SHARED_SERVICE() noexcept {
  return &strata::detail::kMallocService;
}
