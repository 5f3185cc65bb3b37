// Size and alignment arithmetic.
#pragma once

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;
inline constexpr std::size_t kDefaultAlign = 16;

/// Larger requests are refused at once, so that no sum of a size, an alignment and headers can wrap.
inline constexpr std::size_t kMaxSize = SIZE_MAX / 2;
inline constexpr std::size_t kMaxAlign = SIZE_MAX / 16 + 1;

[[nodiscard]] constexpr bool IsPowerOfTwo(std::size_t n) noexcept { return n != 0 && (n & (n - 1)) == 0; }

[[nodiscard]] constexpr std::size_t AlignDown(std::size_t n, std::size_t align) noexcept {
  return n & ~(align - 1);
}

[[nodiscard]] constexpr std::size_t AlignUp(std::size_t n, std::size_t align) noexcept {
  return AlignDown(n + (align - 1), align);
}

// Unlike std::min and std::max, these survive the macros of <windows.h>.
[[nodiscard]] constexpr std::size_t Min(std::size_t a, std::size_t b) noexcept { return a < b ? a : b; }
[[nodiscard]] constexpr std::size_t Max(std::size_t a, std::size_t b) noexcept { return a < b ? b : a; }
[[nodiscard]] constexpr std::size_t Clamp(std::size_t n, std::size_t low, std::size_t high) noexcept {
  return Min(Max(n, low), high);
}

// These saturate: SIZE_MAX is a size that every allocator refuses.
[[nodiscard]] constexpr std::size_t Sum(std::size_t a, std::size_t b) noexcept {
  return a > SIZE_MAX - b ? SIZE_MAX : a + b;
}
[[nodiscard]] constexpr std::size_t Product(std::size_t a, std::size_t b) noexcept {
  return b != 0 && a > SIZE_MAX / b ? SIZE_MAX : a * b;
}
[[nodiscard]] constexpr std::size_t RoundUp(std::size_t n, std::size_t align) noexcept {
  return n > SIZE_MAX - align ? SIZE_MAX : AlignUp(n, align);
}
[[nodiscard]] constexpr std::size_t Excess(std::size_t a, std::size_t b) noexcept {
  return a > b ? a - b : 0;
}

[[nodiscard]] constexpr bool IsSaneRequest(std::size_t size, std::size_t align) noexcept {
  return size <= kMaxSize && IsPowerOfTwo(align) && align <= kMaxAlign;
}

[[nodiscard]] STRATA_DETAIL_INLINE std::uintptr_t Address(const void* p) noexcept {
  return reinterpret_cast<std::uintptr_t>(p);
}

template <class T = void>
[[nodiscard]] STRATA_DETAIL_INLINE T* Pointer(std::uintptr_t address) noexcept {
  return reinterpret_cast<T*>(address);
}

/// Safe on any address.
STRATA_DETAIL_INLINE void Prefetch([[maybe_unused]] std::uintptr_t address) noexcept {
#if defined(__GNUC__) || defined(__clang__)
  __builtin_prefetch(Pointer(address));
#elif defined(_M_ARM64) || defined(_M_ARM64EC)
  __prefetch(Pointer(address));
#elif defined(_M_X64) || defined(_M_IX86)
  _mm_prefetch(Pointer<char>(address), _MM_HINT_T0);
#endif
}

/// Tells the compiler what it cannot see.
STRATA_DETAIL_INLINE void Assume(bool fact) noexcept {
#if defined(__GNUC__) || defined(__clang__)
  if (!fact) __builtin_unreachable();
#else
  __assume(fact);
#endif
}

/// Lets the compiler drop the caller's test for null.
[[nodiscard]] STRATA_DETAIL_INLINE void* NotNull(void* p) noexcept {
  Assume(p != nullptr);
  return p;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
