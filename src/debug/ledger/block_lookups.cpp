// The hooks that find blocks without being given their addresses.
#include "debug/ledger/ledger.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

void hooks::VisitBlocks(AllocatorBase& allocator, BlockVisitor visit) noexcept {
  const LedgerWork work(allocator);
  LedgerOf(allocator).records.ForEach(
      [visit](const Record& record) { visit(Pointer(record.address), record.size); });
}

void* hooks::BlockAround(AllocatorBase& allocator, void* p) noexcept {
  const LedgerWork work(allocator);
  const Record* record = RecordAround(allocator, Address(p));
  return record != nullptr ? Pointer(record->address) : p;
}

}  // namespace detail
STRATA_DETAIL_END
