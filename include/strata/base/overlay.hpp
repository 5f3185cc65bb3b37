// An allocator's own words inside the memory that it hands out.
#pragma once

#include <type_traits>

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// A `T` in bytes that held a user's object of any type, and that the debug variant closes to
/// AddressSanitizer. With it, the library needs no compiler flag for either.
template <class T>
requires std::is_trivially_copyable_v<T>
class STRATA_DETAIL_MAY_ALIAS Overlay {
 public:
  Overlay() noexcept = default;
  STRATA_DETAIL_UNCHECKED Overlay(T value) noexcept : value_(value) {}
  Overlay(const Overlay&) = delete;

  [[nodiscard]] STRATA_DETAIL_UNCHECKED operator T() const noexcept { return value_; }
  STRATA_DETAIL_UNCHECKED Overlay& operator=(T value) noexcept { return value_ = value, *this; }
  STRATA_DETAIL_INLINE Overlay& operator=(const Overlay& other) noexcept {  // NOLINT(*-self-assignment)
    return *this = other.operator T();
  }
  [[nodiscard]] STRATA_DETAIL_INLINE T operator->() const noexcept { return *this; }

  // Relaxed atomic access, for a word that another thread reads meanwhile.
#if defined(__GNUC__) || defined(__clang__)
  [[nodiscard]] STRATA_DETAIL_UNCHECKED T Get() const noexcept {
    return __atomic_load_n(&value_, __ATOMIC_RELAXED);
  }
  STRATA_DETAIL_UNCHECKED void Set(T value) noexcept { __atomic_store_n(&value_, value, __ATOMIC_RELAXED); }
#else
  [[nodiscard]] T Get() const noexcept { return static_cast<const volatile T&>(value_); }
  void Set(T value) noexcept { static_cast<volatile T&>(value_) = value; }
#endif

 private:
  T value_;
};

/// A free block, linked through its first word.
struct FreeNode {
  Overlay<FreeNode*> next;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
