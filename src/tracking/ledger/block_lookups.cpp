// Finding blocks without being given their addresses.
#include "ledger.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

void TrackedAllocator::VisitBlocks(BlockVisitor visit) noexcept {
  const LedgerWork work(*this);
  LedgerOf(*this).records.ForEach(
      [visit](const Record& record) { visit(Pointer(record.address), record.size); });
}

void* TrackedAllocator::BlockAround(void* p) noexcept {
  const LedgerWork work(*this);
  const Record* record = RecordAround(*this, Address(p));
  return record != nullptr ? Pointer(record->address) : p;
}

}  // namespace detail
STRATA_DETAIL_END
