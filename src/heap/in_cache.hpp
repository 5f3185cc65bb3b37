// The short way for a request that has missed a heap's inline path.
#pragma once

#include "../core/housekeeping.hpp"
#include "huge_blocks.hpp"
#include "strata/heap/heap_cache.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Whatever `cache` can serve without making room, if it is this thread's.
[[nodiscard]] STRATA_DETAIL_INLINE void* AllocInCache(ThreadCache* cache, std::size_t size,
                                                      std::size_t align) noexcept {
  if (kDebug || IsHuge(size, align) || !IsPowerOfTwo(align) || ThisThread()->rule != nullptr) return nullptr;
  void* p = nullptr;
  {
    const Busy busy(ThisThread());
    if (!busy.MayUse(cache)) return nullptr;
    auto* mine = static_cast<HeapCache*>(cache);
    p = mine->core.AllocAtHand(size, align);
    if (p != nullptr && !ThisThread()->CountInlineAlloc()) return p;
    if (p == nullptr) p = mine->AllocLocked(size, align).value;
  }
  CountMiss();
  return p;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
