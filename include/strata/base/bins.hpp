// Size bins for segregated fit, and which of them are occupied.
#pragma once

#include <bit>

#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Each doubling of size is split into `1 << kStepBits` bins, and small sizes have a bin each. Sizes of
/// `1 << kSizeBits` and more share the last. Two levels of bitmap find an occupied bin in O(1).
template <unsigned kStepBits, unsigned kSizeBits>
class Bins {
 public:
  static constexpr std::size_t kCount = std::size_t{kSizeBits - kStepBits + 1} << kStepBits;

  [[nodiscard]] STRATA_DETAIL_INLINE static constexpr std::size_t Of(std::size_t size) noexcept {
    const auto shift = static_cast<std::size_t>(std::bit_width(size | (1U << kStepBits))) - 1 - kStepBits;
    return Min((shift << kStepBits) + (size >> shift), kCount - 1);
  }

  [[nodiscard]] bool Test(std::size_t bin) const noexcept { return (words_[bin / 64] & Bit(bin)) != 0; }

  STRATA_DETAIL_INLINE void Set(std::size_t bin) noexcept {
    words_[bin / 64] |= Bit(bin);
    summary_ |= Bit(bin / 64);
  }

  STRATA_DETAIL_INLINE void Clear(std::size_t bin) noexcept {
    words_[bin / 64] &= ~Bit(bin);
    summary_ &= ~(std::uint64_t{words_[bin / 64] == 0} << (bin / 64));
  }

  /// The lowest occupied bin above `bin`, or `kCount`.
  [[nodiscard]] STRATA_DETAIL_INLINE std::size_t FindAbove(std::size_t bin) const noexcept {
    std::size_t index = bin / 64;
    std::uint64_t word = words_[index] & Above(bin);
    if (word == 0) {
      const std::uint64_t later = summary_ & Above(index);
      if (later == 0) return kCount;
      index = static_cast<std::size_t>(std::countr_zero(later));
      word = words_[index];
    }
    return index * 64 + static_cast<std::size_t>(std::countr_zero(word));
  }

 private:
  [[nodiscard]] static constexpr std::uint64_t Bit(std::size_t n) noexcept {
    return std::uint64_t{1} << (n % 64);
  }
  [[nodiscard]] static constexpr std::uint64_t Above(std::size_t n) noexcept {
    return ~std::uint64_t{1} << (n % 64);
  }

  std::uint64_t summary_ = 0;
  std::uint64_t words_[(kCount + 63) / 64] = {};
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
