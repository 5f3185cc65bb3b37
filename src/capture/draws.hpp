// Which blocks are samples.
//
// Each thread counts bytes down to a point drawn from an exponential distribution, and the block that covers
// the point is a sample. So a block of s bytes is one with the chance 1 - e^(-s / sample_bytes), whatever
// came before it, and stands for the inverse of that many blocks.
#pragma once

#include <algorithm>
#include <cmath>

#include "../base/hash.hpp"
#include "strata/threads/thread_state.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Bytes until the next sample. The generator is SplitMix64.
[[nodiscard]] inline std::size_t NextDistance(Sampler& sampler, std::size_t mean) noexcept {
  std::uint64_t bits = sampler.random += kGolden;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
  const double uniform = (static_cast<double>((bits ^ bits >> 31) >> 12) + 0.5) * 0x1p-52;
  return static_cast<std::size_t>(
      std::min(-std::log(uniform) * static_cast<double>(mean) + 1, static_cast<double>(kMaxSize)));
}

/// How many blocks of this size a sample stands for.
[[nodiscard]] inline double BlocksPerSample(std::uint64_t size, std::uint64_t mean) noexcept {
  return mean == 0 ? 1
                   : -1 / std::expm1(-static_cast<double>(std::max<std::uint64_t>(size, 1)) /
                                     static_cast<double>(mean));
}

/// The bytes that it stands for.
[[nodiscard]] inline std::uint64_t WeightOf(std::uint64_t size, double blocks) noexcept {
  return static_cast<std::uint64_t>(std::min(static_cast<double>(size) * blocks + 0.5, 0x1p50));
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
