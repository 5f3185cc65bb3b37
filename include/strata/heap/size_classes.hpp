// The block sizes of buckets: steps of 16 bytes up to 256, then eight to each doubling.
#pragma once

#include <array>

#include "strata/base/bins.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

inline constexpr std::size_t kLargestBucket = 2048;
inline constexpr std::size_t kSizeClasses = 40;

[[nodiscard]] constexpr std::size_t SizeOfClass(std::size_t size_class) noexcept {
  return size_class < 16 ? (size_class + 1) * 16 : (size_class % 8 + 9) << (size_class / 8 + 3);
}
static_assert(SizeOfClass(kSizeClasses - 1) == kLargestBucket);

// Not `inline`: a symbol that is unique across modules would stop a plugin from being unloaded.
constexpr auto kClassOfGrains = [] {
  std::array<std::uint8_t, kLargestBucket / 16 + 1> classes{};
  for (std::size_t grains = 1; grains != classes.size(); ++grains) {
    const std::uint8_t below = classes[grains - 1];
    classes[grains] = SizeOfClass(below) >= grains * 16 ? below : static_cast<std::uint8_t>(below + 1);
  }
  return classes;
}();

/// For sizes up to `kLargestBucket`.
[[nodiscard]] STRATA_DETAIL_INLINE constexpr std::size_t ClassOf(std::size_t size) noexcept {
  return kClassOfGrains[(size + 15) / 16];
}

/// The size to look up for a request; above `kLargestBucket` if no bucket serves it. A multiple of an
/// alignment always falls in a class that is one too, and buckets start on a page, so its blocks are aligned.
[[nodiscard]] STRATA_DETAIL_INLINE constexpr std::size_t BucketRequest(std::size_t size,
                                                                       std::size_t align) noexcept {
  if (!IsPowerOfTwo(align)) return SIZE_MAX;
  return align <= 16 || size > kLargestBucket ? size : AlignUp(Max(size, 1), align);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
