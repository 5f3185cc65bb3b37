// The records of an allocator's live blocks.
#pragma once

#include "../checks/patterns.hpp"
#include "deque.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Numbered records in bookkeeping memory. A block's front zone spells its number, so finding a record needs
/// no table by address, whose cache misses would be most of the debug variant's time. The number that was
/// freed last is used next, for the same reason. Call `Release` before it goes.
///
/// A place without a record is a hole. Its `address` is 0 and its `epoch` is its number. Holes are listed
/// through `size`, the next, and `site`, the previous, which means nothing in the first.
class RecordList {
 public:
  /// Whether `Shrink` may give records lower numbers, and rewrite their blocks' tags.
  enum class Numbers { kFixed, kMayChange };

  /// Null unless that record is in use. Safe on any number.
  [[nodiscard]] STRATA_DETAIL_INLINE Record* At(std::uint32_t number) const noexcept {
    if (number >= places_.Size()) return nullptr;
    Record& place = places_[number];
    return place.address != 0 ? &place : nullptr;
  }
  /// It reads the block's tag. O(1) unless that has been written over.
  [[nodiscard]] STRATA_DETAIL_INLINE std::uint32_t NumberOf(const Record& record) const noexcept {
    const std::uint32_t tagged = NumberIn(Load(record.address - kRedZone));
    return At(tagged) == &record ? tagged : SearchNumber(record);
  }

  /// Makes room for one more, which may move records. False if there is no memory.
  [[nodiscard]] bool Reserve() noexcept {
    return holes_ != nullptr || (places_.Size() != UINT32_MAX && places_.Reserve());
  }
  /// After `Reserve`. Sets `number`, and returns the place for the caller to fill.
  [[nodiscard]] STRATA_DETAIL_INLINE Record& Insert(std::uint32_t& number) noexcept {
    number = size_++;
    if (holes_ == nullptr) return places_.AddPlace();
    number = holes_->epoch;
    Prefetch(holes_->size);
    return *std::exchange(holes_, Pointer<Record>(holes_->size));
  }
  void Erase(Record& record, std::uint32_t number) noexcept {
    record.address = 0;
    record.epoch = number;
    record.size = Address(holes_);
    if (holes_ != nullptr) holes_->site = Pointer<const SiteEntry>(Address(&record));
    holes_ = &record;
    --size_;
  }

  /// To follow the erasing of `erased` records. While the list is mostly holes, it gives up a few places for
  /// each, so its memory follows its size whatever the order of erasing.
  void Shrink(std::size_t erased, Numbers numbers) noexcept {
    for (std::size_t steps = 2 * kPlacesPerRecord * erased; IsSparse() && steps != 0; --steps) {
      if (!DropLastPlace(numbers)) return;
    }
  }
  /// Gives up every place that it can.
  void ShrinkToFit(Numbers numbers) noexcept;
  void Release() noexcept;

  // As in `Deque`.
  [[nodiscard]] bool Pin() noexcept { return places_.Pin(0); }
  void Unpin() noexcept { places_.Unpin(); }
  void VisitState(BlockVisitor counters, BlockVisitor places) noexcept {
    counters(static_cast<void*>(&holes_), sizeof holes_);
    counters(&size_, sizeof size_);
    places_.VisitState(counters, places);
  }
  /// Where the record of that number lies or would lie, or null if there is no room for it.
  [[nodiscard]] const Record* PlaceOf(std::uint32_t number) const noexcept {
    return number < Bytes() / sizeof(Record) ? &places_[number] : nullptr;
  }

  [[nodiscard]] std::size_t Size() const noexcept { return size_; }
  /// With the holes.
  [[nodiscard]] std::size_t Places() const noexcept { return places_.Size(); }
  [[nodiscard]] std::size_t Bytes() const noexcept { return places_.Bytes(); }

  /// `visit` must not insert.
  template <std::invocable<Record&> F>
  void ForEach(F visit) const {
    for (std::size_t number = 0; number != places_.Size();) {
      for (Record& place : places_.RunFrom(number)) {
        if (place.address != 0) visit(place);
        ++number;
      }
    }
  }

 private:
  // The list shrinks only beyond this slack, or a count that rises and falls each frame would keep records
  // moving.
  static constexpr std::size_t kPlacesPerRecord = 4;
  static constexpr std::size_t kSparePlaces = 2048;

  [[nodiscard]] bool IsSparse() const noexcept {
    return places_.Size() > kPlacesPerRecord * size_ + kSparePlaces;
  }
  [[nodiscard]] std::uint32_t SearchNumber(const Record& record) const noexcept;
  /// There is a hole. False if the last place holds a record that has to stay there.
  [[nodiscard]] bool DropLastPlace(Numbers numbers) noexcept;

  Record* holes_ = nullptr;  ///< Places move only as the list grows, and then it has no hole.
  std::uint32_t size_ = 0;
  Deque<Record> places_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
