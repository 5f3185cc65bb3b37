#include "record_list.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

std::uint32_t RecordList::SearchNumber(const Record& record) const noexcept {
  for (std::size_t number = 0;;) {
    const std::span<Record> run = places_.RunFrom(number);
    const std::size_t index = (Address(&record) - Address(run.data())) / sizeof(Record);
    if (index < run.size()) return static_cast<std::uint32_t>(number + index);
    number += run.size();
  }
}

bool RecordList::DropLastPlace(Numbers numbers) noexcept {
  STRATA_DETAIL_ASSERT(holes_ != nullptr);
  CountStep();
  const auto number = static_cast<std::uint32_t>(places_.Size() - 1);
  const Record& last = places_[number];
  if (last.address != 0) {
    if (numbers == Numbers::kFixed || last.busy) return false;
    const std::uintptr_t tag = last.address - kRedZone;
    std::uint32_t lower = 0;
    Insert(lower) = last;
    --size_;
    // Bits that were written over stay wrong.
    Store(tag, Load(tag) ^ TagOf(number) ^ TagOf(lower));
  } else if (&last == holes_) {
    holes_ = Pointer<Record>(last.size);
  } else {
    Pointer<Record>(Address(last.site))->size = last.size;
    if (last.size != 0) Pointer<Record>(last.size)->site = last.site;
  }
  places_.DropBack(1);
  return true;
}

void RecordList::ShrinkToFit(Numbers numbers) noexcept {
  if (size_ == 0) Release();
  while (holes_ != nullptr && DropLastPlace(numbers)) {
  }
}

void RecordList::Release() noexcept {
  places_.Release();
  holes_ = nullptr;
  size_ = 0;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
