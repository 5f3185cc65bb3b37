// The records of an `ExternalMemory`, which serve only to report leaks.
#include "../../pages/bookkeeping.hpp"
#include "ledger.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

// Like an object with a destructor, an id is a leak even when it goes with a level.
const SiteEntry* tracking::SiteOfExternal(Site site) noexcept {
  return InternSite({site, {.has_destructor = true}}, true);
}

ExternalRecord* tracking::AddExternal(AllocatorBase& allocator, std::size_t bytes,
                                      const SiteEntry* site) noexcept {
  auto* external = site != nullptr ? NewBookkeeping<ExternalRecord>() : nullptr;
  if (external == nullptr) return nullptr;
  external->record = {.address = 0, .size = bytes, .site = site, .epoch = g_epoch.load(), .align_shift = 0};
  const Hold hold(LedgerOf(allocator).lock);
  LedgerOf(allocator).external.PushBack(external);
  return external;
}

void tracking::RemoveExternal(AllocatorBase& allocator, ExternalRecord* record) noexcept {
  {
    const Hold hold(LedgerOf(allocator).lock);
    LedgerOf(allocator).external.Remove(record);
  }
  DeleteBookkeeping(record);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
