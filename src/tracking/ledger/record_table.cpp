#include "record_table.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

std::uint32_t& RecordTable::ChainOf(std::uintptr_t address) const noexcept {
  return places_[ChainIndex(address, Size())].chain;
}

std::uint32_t& RecordTable::LinkTo(std::uintptr_t address) const noexcept {
  std::uint32_t* link = &ChainOf(address);
  while (*link != kEnd && places_[*link].record.address != address) link = &places_[*link].next;
  return *link;
}

void RecordTable::Rechain(std::uint32_t first) noexcept {
  for (std::uint32_t at = first; at != kEnd;) {
    Place& place = places_[at];
    at = std::exchange(place.next, std::exchange(ChainOf(place.record.address), at));
  }
}

Record* RecordTable::Find(std::uintptr_t address) const noexcept {
  const std::uint32_t at = Size() != 0 ? LinkTo(address) : kEnd;
  return at != kEnd ? &places_[at].record : nullptr;
}

Record& RecordTable::Insert(const Record& record) noexcept {
  const auto at = static_cast<std::uint32_t>(Size());
  Place& place = places_.PushBack({record, kEnd, kEnd});
  Rechain(std::exchange(places_[at - std::bit_floor(at)].chain, kEnd));
  Rechain(at);
  return place.record;
}

// The last record fills the gap.
void RecordTable::Erase(Record& record) noexcept {
  std::uint32_t& link = LinkTo(record.address);
  const std::uint32_t gap = std::exchange(link, places_[link].next);
  const Place& last = places_[Size() - 1];
  if (gap != Size() - 1) {
    LinkTo(last.record.address) = gap;
    places_[gap].record = last.record;
    places_[gap].next = last.next;
  }
  const std::uint32_t loose = last.chain;
  places_.DropBack(1);
  Rechain(loose);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
