// Variables that one thread writes and any thread reads.
#pragma once

#include <atomic>
#include <type_traits>

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// A variable with one writer at a time that any thread may read, for statistics and lookups. It orders
/// nothing, and compiles to plain loads and stores.
template <class T>
requires std::is_scalar_v<T>
class Relaxed {
 public:
  constexpr Relaxed() noexcept = default;
  constexpr explicit Relaxed(T value) noexcept : value_(value) {}

  [[nodiscard]] STRATA_DETAIL_INLINE T Get() const noexcept { return value_.load(std::memory_order_relaxed); }
  STRATA_DETAIL_INLINE void Set(T value) noexcept { value_.store(value, std::memory_order_relaxed); }
  STRATA_DETAIL_INLINE void Add(T n) noexcept { Set(static_cast<T>(Get() + n)); }
  STRATA_DETAIL_INLINE void Subtract(T n) noexcept { Set(static_cast<T>(Get() - n)); }

 private:
  std::atomic<T> value_{};
};

/// As `Relaxed`, for a pointer to something that its reader may not have seen being made.
template <class T>
class Published {
 public:
  [[nodiscard]] STRATA_DETAIL_INLINE T* Get() const noexcept {
    return value_.load(std::memory_order_acquire);
  }
  STRATA_DETAIL_INLINE void Set(T* value) noexcept { value_.store(value, std::memory_order_release); }

 private:
  std::atomic<T*> value_{};
};

/// A static table of atomics that start as zeros. It is declared as bytes, since constructing so many would
/// pass a compiler's limit for one constant expression.
template <class T, std::size_t kSize>
requires std::is_trivially_destructible_v<T>
class ZeroedTable {
 public:
  [[nodiscard]] T* Data() noexcept { return reinterpret_cast<T*>(bytes_); }
  [[nodiscard]] T& operator[](std::size_t index) noexcept { return Data()[index]; }

 private:
  alignas(T) std::byte bytes_[kSize * sizeof(T)] = {};
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
