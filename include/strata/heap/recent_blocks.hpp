// The last freed block of each medium size, kept whole for the next request like it.
#pragma once

#include "strata/core/engine.hpp"
#include "strata/heap/block.hpp"
#include "strata/heap/size_classes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Programs free a buffer and soon ask for one like it. Handing it straight back saves a coalesce and a
/// split. To their heap, these blocks are in use, so each carries a `link::Mark`. There are eight places to
/// each doubling of size, so a block is at most a quarter larger than was asked for. One thread at a time,
/// apart from `Count`.
class RecentBlocks {
 public:
  /// For a block's size, header included.
  [[nodiscard]] static constexpr bool Covers(std::size_t size) noexcept {
    return size - kLeast < kEnd - kLeast;
  }

  /// A block of at least `size`, or null.
  [[nodiscard]] STRATA_DETAIL_INLINE Block* Take(std::size_t size) noexcept {
    std::size_t place = PlaceOf(size);
    if (sizes_[place].Get() < size && sizes_[++place].Get() == 0) return nullptr;
    sizes_[place].Set(0);
    return link::Unmark(blocks_[place]) ? blocks_[place] : nullptr;
  }

  /// Keeps `block`, and returns the one that it displaces, still marked, or null.
  [[nodiscard]] STRATA_DETAIL_INLINE Block* Keep(Block* block, std::size_t size) noexcept {
    const std::size_t place = PlaceOf(size);
    Block* displaced = sizes_[place].Get() != 0 ? blocks_[place] : nullptr;
    sizes_[place].Set(static_cast<std::uint32_t>(size));
    blocks_[place] = block;
    link::Mark(block);
    maybe_held_ |= std::uint64_t{1} << place;
    return displaced;
  }

  [[nodiscard]] STRATA_DETAIL_INLINE bool HasPlaceFor(std::size_t size) const noexcept {
    return Covers(size) && sizes_[PlaceOf(size)].Get() == 0;
  }

  [[nodiscard]] bool Holds(const Block* block, std::size_t size) const noexcept {
    return Covers(size) && sizes_[PlaceOf(size)].Get() != 0 && blocks_[PlaceOf(size)] == block;
  }

  /// Gives each block to `free`. False if there was none.
  template <std::invocable<Block*> F>
  bool Flush(F free) noexcept {
    bool any = false;
    for (; maybe_held_ != 0; maybe_held_ &= maybe_held_ - 1) {
      const int place = std::countr_zero(maybe_held_);
      if (sizes_[place].Get() == 0) continue;
      sizes_[place].Set(0);
      if (link::Unmark(blocks_[place])) free(blocks_[place]);
      any = true;
    }
    return any;
  }

  /// For when their memory has gone.
  void Forget() noexcept {
    for (; maybe_held_ != 0; maybe_held_ &= maybe_held_ - 1) sizes_[std::countr_zero(maybe_held_)].Set(0);
  }

  [[nodiscard]] bool Validate() const noexcept {
    for (std::size_t place = 0; place != kPlaces; ++place) {
      if (sizes_[place].Get() != 0 && !link::IsMarked(blocks_[place]))
        return Unsound("a freed block was written to", Address(blocks_[place]));
    }
    return true;
  }

  [[nodiscard]] Usage Count() const noexcept {
    Usage usage;
    for (const Relaxed<std::uint32_t>& place : sizes_) {
      const std::size_t size = place.Get();
      usage = {usage.bytes + size, usage.blocks + (size != 0 ? 1 : 0)};
    }
    return usage;
  }

 private:
  static constexpr std::size_t kLeast = kLargestBucket;
  static constexpr std::size_t kEnd = 64 * kKiB;
  using SizeBins = Bins<3, 32>;
  static constexpr std::size_t kPlaces = SizeBins::Of(kEnd) - SizeBins::Of(kLeast);
  static_assert(kPlaces <= 64);
  static constexpr std::size_t kStep = kLeast / 8;
  STRATA_DETAIL_PER_MODULE static constexpr auto kPlaceOfSteps = [] {
    std::array<std::uint8_t, kEnd / kStep> places{};
    for (std::size_t i = kLeast / kStep; i != places.size(); ++i)
      places[i] = static_cast<std::uint8_t>(SizeBins::Of(i * kStep) - SizeBins::Of(kLeast));
    return places;
  }();

  [[nodiscard]] static constexpr std::size_t PlaceOf(std::size_t size) noexcept {
    return kPlaceOfSteps[size / kStep];
  }

  std::uint64_t maybe_held_ = 0;
  Relaxed<std::uint32_t> sizes_[kPlaces + 1];  ///< 0 in an empty place, as the last always is.
  Block* blocks_[kPlaces] = {};
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
