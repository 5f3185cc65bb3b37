// The bytes that the debug variant adds around each block, which buffer sizes must allow for.
#pragma once

#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

inline constexpr std::size_t kRedZone = kDebug ? 16 : 0;

/// How far a user's block starts into the engine's.
[[nodiscard]] constexpr std::size_t FrontZone(std::size_t align) noexcept {
  return kDebug ? Max(kRedZone, align) : 0;
}

/// What the engine is asked for when a user asks for `size`.
[[nodiscard]] constexpr std::size_t GrossSize(std::size_t size, std::size_t align) noexcept {
  return Max(Sum(size, FrontZone(align) + kRedZone), 1);
}

/// ASan cannot tell apart neighbours that share eight bytes.
[[nodiscard]] constexpr std::size_t GrossAlign(std::size_t align) noexcept {
  return kDebug ? Max(align, 8) : align;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
