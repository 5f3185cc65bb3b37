// Atomic operands for the inline paths. Compilers never fold an atomic load into the instruction that uses
// it, so on x86-64 these are written out, which saves a sixth of the instructions of `Alloc` and `Free`.
#pragma once

#include "strata/base/atomics.hpp"

#if defined(__GCC_ASM_FLAG_OUTPUTS__) && defined(__x86_64__) && !defined(__ILP32__) && \
    !defined(__SANITIZE_THREAD__)
#define STRATA_DETAIL_FOLDS
#if defined(__clang__)
#if __has_feature(thread_sanitizer) || __has_feature(memory_sanitizer)
#undef STRATA_DETAIL_FOLDS
#endif
#endif
#endif

namespace STRATA_DETAIL_NAMESPACE::detail::folded {

#if defined(STRATA_DETAIL_FOLDS)

/// With acquire.
template <class T>
[[nodiscard]] STRATA_DETAIL_INLINE bool Equals(const std::atomic<T*>& word, const T* value) noexcept {
  bool equal = false;
  __asm__ volatile("cmp {%2, %1|%1, %2}" : "=@cce"(equal) : "m"(word), "r"(value));
  std::atomic_signal_fence(std::memory_order_acquire);
  return equal;
}

[[nodiscard]] STRATA_DETAIL_INLINE bool IsSet(const std::atomic<std::uint32_t>& word) noexcept {
  bool set = false;
  __asm__ volatile("cmp{l $0, %1| %1, 0}" : "=@ccne"(set) : "m"(word));
  return set;
}

[[nodiscard]] STRATA_DETAIL_INLINE bool ExceedsLowHalf(std::int16_t value,
                                                       const std::atomic<std::int32_t>& word) noexcept {
  bool exceeds = false;
  __asm__ volatile("cmp {%1, %2|%2, %1}"
                   : "=@ccg"(exceeds)
                   : "m"(reinterpret_cast<const char(&)[2]>(word)), "r"(value));
  return exceeds;
}

/// For the word's only writer.
STRATA_DETAIL_INLINE void Increment(std::atomic<std::int16_t>& word) noexcept {
  __asm__ volatile("inc{w %0| %0}" : "+m"(reinterpret_cast<std::int16_t&>(word)));
}
STRATA_DETAIL_INLINE void Increment(Relaxed<std::size_t>& word) noexcept {
  __asm__ volatile("add{q $1, %0| %0, 1}" : "+m"(reinterpret_cast<std::size_t&>(word)));
}

[[nodiscard]] STRATA_DETAIL_INLINE std::uintptr_t Subtract(std::uintptr_t from,
                                                           const Relaxed<std::uintptr_t>& word) noexcept {
  __asm__ volatile("sub {%1, %0|%0, %1}" : "+r"(from) : "m"(word));
  return from;
}

template <class T>
[[nodiscard]] STRATA_DETAIL_INLINE T* Element(const Relaxed<T*>& array, std::size_t index) noexcept {
  T* element = nullptr;
  __asm__ volatile("add {%1, %0|%0, %1}" : "=r"(element) : "m"(array), "0"(index * sizeof(T)));
  return element;
}

#else

template <class T>
[[nodiscard]] STRATA_DETAIL_INLINE bool Equals(const std::atomic<T*>& word, const T* value) noexcept {
  return word.load(std::memory_order_acquire) == value;
}

[[nodiscard]] STRATA_DETAIL_INLINE bool IsSet(const std::atomic<std::uint32_t>& word) noexcept {
  return word.load(std::memory_order_relaxed) != 0;
}

[[nodiscard]] STRATA_DETAIL_INLINE bool ExceedsLowHalf(std::int16_t value,
                                                       const std::atomic<std::int32_t>& word) noexcept {
  return value > static_cast<std::int16_t>(word.load(std::memory_order_relaxed));
}

STRATA_DETAIL_INLINE void Increment(std::atomic<std::int16_t>& word) noexcept {
  word.store(static_cast<std::int16_t>(word.load(std::memory_order_relaxed) + 1), std::memory_order_relaxed);
}
STRATA_DETAIL_INLINE void Increment(Relaxed<std::size_t>& word) noexcept { word.Add(1); }

[[nodiscard]] STRATA_DETAIL_INLINE std::uintptr_t Subtract(std::uintptr_t from,
                                                           const Relaxed<std::uintptr_t>& word) noexcept {
  return from - word.Get();
}

template <class T>
[[nodiscard]] STRATA_DETAIL_INLINE T* Element(const Relaxed<T*>& array, std::size_t index) noexcept {
  return array.Get() + index;
}

#endif

}  // namespace STRATA_DETAIL_NAMESPACE::detail::folded
