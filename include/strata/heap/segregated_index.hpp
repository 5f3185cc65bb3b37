// Finds a free block in O(1): two-level segregated fit.
#pragma once

#include "strata/base/bins.hpp"
#include "strata/base/function_ref.hpp"
#include "strata/heap/block.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

class SegregatedIndex {
 public:
  static constexpr std::size_t kMinBlock = 32;

  STRATA_DETAIL_INLINE void Insert(Block* block, std::size_t size) noexcept {
    const std::size_t bin = BinOf(size);
    Node* node = NodeOf(block);
    Node* const next = heads_[bin];
    node->next = next;
    node->link = &heads_[bin];
    if (next != nullptr) next->link = &node->next;
    heads_[bin] = node;
    occupied_.Set(bin);
  }

  STRATA_DETAIL_INLINE void Remove(Block* block) noexcept {
    Node* const next = NodeOf(block)->next;
    Overlay<Node*>* const link = NodeOf(block)->link;
    *link = next;
    if (next != nullptr) {
      next->link = link;
    } else if (const std::size_t offset = Address(link) - Address(heads_); offset < sizeof heads_) {
      occupied_.Clear(offset / sizeof(Node*));
    }
  }

  /// The newest block of the request's own bin if it is large enough, else one of the next occupied bin.
  [[nodiscard]] STRATA_DETAIL_INLINE Block* Find(std::size_t size) const noexcept {
    const std::size_t own = BinOf(size);
    if (Block* block = BlockOf(heads_[own]); block != nullptr && block->Size() >= size) return block;
    const std::size_t bin = occupied_.FindAbove(own);
    return bin != SizeBins::kCount ? BlockOf(heads_[bin]) : nullptr;
  }

  /// As `Find`, but it also searches the whole of the request's own bin. For when the only other answer is
  /// to fail.
  [[nodiscard]] Block* FindHarder(std::size_t size) const noexcept;

  /// The first block that passes `test`, from the bin of `size` up, or null.
  [[nodiscard]] Block* Search(std::size_t size, FunctionRef<bool(const Block*)> test) const noexcept;

  void Clear() noexcept;
  /// How many blocks it holds, or SIZE_MAX if it is damaged.
  [[nodiscard]] std::size_t CheckedCount(std::size_t most) const noexcept;

 private:
  using SizeBins = Bins<4, sizeof(void*) >= 8 ? 33 : 28>;

  struct Node {
    Overlay<Node*> next;
    Overlay<Overlay<Node*>*> link;  ///< What points to this node.
  };

  [[nodiscard]] static std::size_t BinOf(std::size_t size) noexcept {
    return SizeBins::Of(size / Block::kGrain);
  }
  [[nodiscard]] static Node* NodeOf(Block* block) noexcept { return reinterpret_cast<Node*>(block); }
  [[nodiscard]] static Block* BlockOf(Node* node) noexcept { return reinterpret_cast<Block*>(node); }

  SizeBins occupied_;
  Overlay<Node*> heads_[SizeBins::kCount] = {};
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
