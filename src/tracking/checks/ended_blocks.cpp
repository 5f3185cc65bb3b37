// Finding writes to the released blocks of a stack or a frame, where no page could be protected.
#include "../ledger/ledger.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

// Blocks come newest first, so nearly always in the order of the list.
bool KeepEnded(AllocatorBase& allocator, const Record& record) noexcept {
  Ledger& ledger = LedgerOf(allocator);
  Deque<Record>& ended = ledger.ended;
  if (ledger.ended_charged != allocator.account.charged.Get()) ended.DropBack(ended.Size());
  ledger.ended_charged = allocator.account.charged.Get();
  if (record.size > QuarantineLimit() / 2 ||
      (ended.Size() != 0 && ended[ended.Size() - 1].address < record.address) || !ended.Reserve())
    return false;
  ended.PushBack(record).freed = true;
  return true;
}

Damage FindEndedDamage(AllocatorBase& allocator, const Record& record) noexcept {
  const bool held = LedgerOf(allocator).ended_charged == allocator.account.charged.Get() &&
                    allocator.MayHoldBlockAt(Pointer(record.address)) &&
                    allocator.MayHoldBlockAt(Pointer(record.address + record.size));
  return held && !IsPoisoned(record.address, record.size) ? FindDamage(record, kNoTag) : Damage{};
}

void CheckEndedBelow(AllocatorBase& allocator, std::uintptr_t end) noexcept {
  Deque<Record>& ended = LedgerOf(allocator).ended;
  const Hold hold(LedgerOf(allocator).lock);
  for (; ended.Size() != 0 && ended[ended.Size() - 1].address < end; ended.DropBack(1)) {
    if (const Damage damage = FindEndedDamage(allocator, ended[ended.Size() - 1]))
      NoteDamage(damage.record.address + static_cast<std::size_t>(damage.offset));
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
