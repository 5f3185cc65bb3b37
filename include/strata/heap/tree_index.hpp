// Finds the first or the best free block in O(log n), by an AVL tree that lives in the free blocks.
#pragma once

#include "strata/heap/block.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// Which free block a `FreeListAllocator` takes.
enum class Fit {
  kFirst,  ///< The lowest address that fits.
  kBest,   ///< The smallest block that fits; the lowest address on a tie.
};

namespace detail {

struct TreeNode;

/// For first fit the tree is sorted by address, and for best fit by size and then address. Each node knows
/// the largest block beneath it, so in both cases the answer is the leftmost node that fits.
class TreeIndex {
 public:
  static constexpr std::size_t kMinBlock = 48;

  explicit TreeIndex(Fit fit) noexcept : fit_(fit) {}

  void Insert(Block* block, std::size_t size) noexcept;
  void Remove(Block* block) noexcept;
  [[nodiscard]] Block* Find(std::size_t size) const noexcept;
  [[nodiscard]] Block* FindHarder(std::size_t size) const noexcept { return Find(size); }
  void Clear() noexcept { root_ = nullptr; }
  /// How many blocks it holds, or SIZE_MAX if it is damaged.
  [[nodiscard]] std::size_t CheckedCount(std::size_t most) const noexcept;

 private:
  Fit fit_;
  Overlay<TreeNode*> root_{};
};

}  // namespace detail
}  // namespace STRATA_DETAIL_NAMESPACE
