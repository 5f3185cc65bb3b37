// A growing array in bookkeeping memory.
#pragma once

#include <algorithm>

#include "bookkeeping.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// It keeps its memory when it is cleared, so a steady user asks for none. An item that there is no memory
/// for is left out, and `IsWhole` then says so.
template <class T>
requires std::is_trivially_copyable_v<T>
class GrowingArray : Immovable {
 public:
  GrowingArray() noexcept = default;
  ~GrowingArray() { FreeBookkeeping(items_, room_ * sizeof(T)); }

  bool Add(const T& item) noexcept {
    if (size_ == room_ && !Grow()) return whole_ = false;
    items_[size_++] = item;
    return true;
  }
  void Shorten(std::size_t size) noexcept { size_ = size; }
  void Clear() noexcept {
    size_ = 0;
    whole_ = true;
  }

  [[nodiscard]] std::span<T> Items() const noexcept { return {items_, size_}; }
  [[nodiscard]] bool IsWhole() const noexcept { return whole_; }

 private:
  [[nodiscard]] STRATA_DETAIL_NOINLINE bool Grow() noexcept {
    const std::size_t room = Max(2 * room_, 32);
    auto* items = static_cast<T*>(AllocBookkeeping(Product(room, sizeof(T))));
    if (items == nullptr) return false;
    std::copy_n(items_, size_, items);
    FreeBookkeeping(std::exchange(items_, items), std::exchange(room_, room) * sizeof(T));
    return true;
  }

  T* items_ = nullptr;
  std::size_t size_ = 0;
  std::size_t room_ = 0;
  bool whole_ = true;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
