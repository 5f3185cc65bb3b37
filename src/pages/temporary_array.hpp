// A temporary array that comes from neither malloc nor the stack.
#pragma once

#include "bookkeeping.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// In bookkeeping memory, and not initialised. It is false and empty if there was no memory.
template <class T>
requires std::is_trivially_copyable_v<T>
class TemporaryArray : Immovable {
 public:
  explicit TemporaryArray(std::size_t count) noexcept
      : items_(static_cast<T*>(AllocBookkeeping(Product(count, sizeof(T))))),
        count_(items_ != nullptr ? count : 0) {}
  ~TemporaryArray() { FreeBookkeeping(items_, Bytes()); }

  [[nodiscard]] explicit operator bool() const noexcept { return items_ != nullptr; }
  [[nodiscard]] T& operator[](std::size_t index) const noexcept { return items_[index]; }
  [[nodiscard]] std::size_t Size() const noexcept { return count_; }
  [[nodiscard]] std::size_t Bytes() const noexcept { return count_ * sizeof(T); }
  [[nodiscard]] std::span<T> Span() const noexcept { return {items_, count_}; }
  [[nodiscard]] T* begin() const noexcept { return items_; }
  [[nodiscard]] T* end() const noexcept { return items_ + count_; }

 private:
  T* items_;
  std::size_t count_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
