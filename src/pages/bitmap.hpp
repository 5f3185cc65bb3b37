// One bit a page, over borrowed words.
#pragma once

#include <bit>

#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// A second level says which words have a bit, so a search of 8 GiB of pages reads at most 128 words.
class Bitmap {
 public:
  static constexpr std::size_t kNone = SIZE_MAX;

  [[nodiscard]] static constexpr std::size_t BytesFor(std::size_t bits) noexcept {
    return LevelBytes(bits) + LevelBytes(bits / 64 + 1);
  }

  constexpr Bitmap() noexcept = default;
  Bitmap(std::uintptr_t memory, std::size_t bits) noexcept
      : summary_(Pointer<std::uint64_t>(memory)),
        words_(Pointer<std::uint64_t>(memory + LevelBytes(bits / 64 + 1))) {}

  void Set(std::size_t bit) noexcept {
    words_[bit / 64] |= Bit(bit);
    summary_[bit / 4096] |= Bit(bit / 64);
  }

  void Clear(std::size_t bit) noexcept {
    if ((words_[bit / 64] &= ~Bit(bit)) == 0) summary_[bit / 4096] &= ~Bit(bit / 64);
  }

  /// The highest bit that is set, up to and including `bit`, or `kNone`.
  [[nodiscard]] std::size_t FindLast(std::size_t bit) const noexcept {
    std::size_t index = bit / 64;
    std::uint64_t word = words_[index] & (Bit(bit) | (Bit(bit) - 1));
    if (word == 0) {
      std::size_t upper = index / 64;
      std::uint64_t earlier = summary_[upper] & (Bit(index) - 1);
      while (earlier == 0 && upper != 0) earlier = summary_[--upper];
      if (earlier == 0) return kNone;
      index = upper * 64 + Highest(earlier);
      word = words_[index];
    }
    return index * 64 + Highest(word);
  }

 private:
  [[nodiscard]] static constexpr std::size_t LevelBytes(std::size_t bits) noexcept {
    return AlignUp(bits, 512) / 8;
  }
  [[nodiscard]] static constexpr std::uint64_t Bit(std::size_t n) noexcept {
    return std::uint64_t{1} << (n % 64);
  }
  [[nodiscard]] static constexpr std::size_t Highest(std::uint64_t word) noexcept {
    return 63 - static_cast<std::size_t>(std::countl_zero(word));
  }

  std::uint64_t* summary_ = nullptr;
  std::uint64_t* words_ = nullptr;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
