// Hashing of numbers, addresses and text.
#pragma once

#include <bit>
#include <string_view>

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// 2^64 over the golden ratio. The high bits of a product with it are well spread.
inline constexpr std::uint64_t kGolden = 0x9E3779B97F4A7C15U;

[[nodiscard]] constexpr std::uint64_t Mix(std::uint64_t hash, std::uint64_t value) noexcept {
  hash = (hash ^ value) * kGolden;
  return hash ^ (hash >> 32);
}

[[nodiscard]] constexpr std::uint64_t MixText(std::uint64_t hash, std::string_view text) noexcept {
  for (const char c : text) hash = hash * 31 + static_cast<unsigned char>(c);
  return Mix(hash, text.size());
}

/// Linear hashing: where there is one chain more, only the entries of one other chain move.
[[nodiscard]] constexpr std::size_t ChainIndex(std::uintptr_t address, std::size_t chains) noexcept {
  const std::size_t mask = std::bit_ceil(chains) - 1;
  const std::size_t index = static_cast<std::size_t>(Mix(0, address)) & mask;
  return index < chains ? index : index & mask / 2;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
