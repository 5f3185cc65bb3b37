// Allocation by moving a pointer, at its barest.
#pragma once

#include "strata/base/atomics.hpp"
#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// The memory from `top` to `limit`. A limit of 0 makes every request miss.
struct Window {
  /// Null for size 0, and for an alignment that is no power of two or is large enough to wrap an address.
  [[nodiscard]] STRATA_DETAIL_INLINE void* Bump(std::size_t size, std::size_t align) noexcept {
    if (!IsPowerOfTwo(align) || align > 4096) [[unlikely]] {
      return nullptr;
    }
    const std::uintptr_t end = limit.Get();
    const std::uintptr_t start = AlignUp(top.Get(), align);
    if (start >= end || size - 1 >= end - start) [[unlikely]] {
      return nullptr;
    }
    top.Set(start + size);
    return NotNull(Pointer(start));
  }

  [[nodiscard]] std::size_t Room() const noexcept { return Excess(limit.Get(), top.Get()); }

  Relaxed<std::uintptr_t> top;
  Relaxed<std::uintptr_t> limit;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
