// Finds the first or the best free block in O(log n), by an AVL tree that lives in the free blocks.
#pragma once

#include <bit>

#include "strata/heap/block.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// Which free block a `FreeListAllocator` takes.
enum class Fit {
  kFirst,  ///< The lowest address that fits.
  kBest,   ///< The smallest block that fits; the lowest address on a tie.
};

namespace detail {

struct TreeNode;

/// A pointer or a size in a node. One that has been written to is noted as damage, and reads as 0.
template <class T>
requires std::is_pointer_v<T> || std::same_as<T, std::size_t>
class TreeField {
 public:
  [[nodiscard]] operator T() const noexcept {
    std::uint64_t value = word_.Open();
    if (!Sealed::IsSound(value)) [[unlikely]] {
      NoteDamage(Address(this));
      value = 0;
    }
    return std::bit_cast<T>(static_cast<std::size_t>(std::is_pointer_v<T> ? value : value / 8));
  }
  TreeField& operator=(T value) noexcept {
    word_.Set(std::uint64_t{std::bit_cast<std::size_t>(value)} * (std::is_pointer_v<T> ? 1 : 8));
    return *this;
  }
  TreeField& operator=(const TreeField& other) noexcept {  // NOLINT(*-self-assignment)
    return *this = other.operator T();
  }
  [[nodiscard]] bool IsSound() const noexcept { return Sealed::IsSound(word_.Open()); }
  [[nodiscard]] T operator->() const noexcept { return *this; }

 private:
  Sealed word_;
};

/// For first fit the tree is sorted by address, and for best fit by size and then address. Each node knows
/// the largest block beneath it, so in both cases the answer is the leftmost node that fits.
class TreeIndex {
 public:
  static constexpr std::size_t kMinBlock = 48;

  explicit TreeIndex(Fit fit) noexcept : fit_(fit) { Clear(); }

  void Insert(Block* block, std::size_t size) noexcept;
  void Remove(Block* block) noexcept;
  [[nodiscard]] Block* Find(std::size_t size) noexcept;
  [[nodiscard]] Block* FindHarder(std::size_t size) noexcept { return Find(size); }
  [[nodiscard]] std::uintptr_t Break() const noexcept { return break_; }
  void Clear() noexcept {
    root_ = nullptr;
    break_ = 0;
  }
  /// How many blocks it holds, or SIZE_MAX if it is damaged.
  [[nodiscard]] std::size_t CheckedCount(std::size_t most) const noexcept;

 private:
  class Walk;

  Fit fit_;
  std::uintptr_t break_ = 0;
  TreeField<TreeNode*> root_;
};

}  // namespace detail
}  // namespace STRATA_DETAIL_NAMESPACE
