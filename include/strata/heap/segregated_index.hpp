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
    if (break_ != 0) [[unlikely]] {
      return;
    }
    const std::size_t bin = BinOf(size);
    Node* node = NodeOf(block);
    Node* const next = heads_[bin].first;
    node->next.Set(Address(next));
    node->previous.Set(Address(&heads_[bin]));
    if (next != nullptr) next->previous.Set(Address(node));
    heads_[bin].first = node;
    occupied_.Set(bin);
  }

  STRATA_DETAIL_INLINE void Remove(Block* block) noexcept {
    const Node* node = NodeOf(block);
    if (break_ != 0 || !Check(node)) [[unlikely]] {
      return;
    }
    Node* const next = Follow(node->next);
    Node* const previous = Follow(node->previous);
    if (next != nullptr) next->previous = node->previous;
    if (const std::size_t offset = Address(previous) - Address(heads_); offset >= sizeof heads_) {
      previous->next = node->next;
    } else {
      heads_[offset / sizeof(Head)].first = next;
      if (next == nullptr) occupied_.Clear(offset / sizeof(Head));
    }
  }

  /// The newest block of the request's own bin if it is large enough, else one of the next occupied bin.
  [[nodiscard]] STRATA_DETAIL_INLINE Block* Find(std::size_t size) noexcept {
    const std::size_t own = BinOf(size);
    Node* node = heads_[own].first;
    if (node == nullptr || BlockOf(node)->Size() < size) {
      const std::size_t bin = occupied_.FindAbove(own);
      if (bin == SizeBins::kCount) return nullptr;
      node = heads_[bin].first;
    }
    return Check(node) ? BlockOf(node) : nullptr;
  }

  /// As `Find`, but it also searches the whole of the request's own bin. For when the only other answer is
  /// to fail.
  [[nodiscard]] Block* FindHarder(std::size_t size) noexcept;

  /// The first block that passes `test`, from the bin of `size` up, or null.
  [[nodiscard]] Block* Search(std::size_t size, FunctionRef<bool(const Block*)> test) noexcept;

  [[nodiscard]] std::uintptr_t Break() const noexcept { return break_; }
  void Clear() noexcept;
  /// How many blocks it holds, or SIZE_MAX if it is damaged.
  [[nodiscard]] std::size_t CheckedCount(std::size_t most) const noexcept;

 private:
  using SizeBins = Bins<4, sizeof(void*) >= 8 ? 33 : 28>;

  struct Node {
    Sealed next;
    Sealed previous;  ///< In the first node, its `Head`.
  };
  struct alignas(8) Head {
    Node* first = nullptr;
  };

  [[nodiscard]] static bool IsSound(const Node* node) noexcept {
    return Sealed::IsSound(node->next.Open() | node->previous.Open());
  }
  [[nodiscard]] STRATA_DETAIL_INLINE bool Check(const Node* node) noexcept {
    if (IsSound(node)) [[likely]] {
      return true;
    }
    BreakAt(node);
    return false;
  }
  void BreakAt(const Node* node) noexcept;
  [[nodiscard]] static Node* Follow(const Sealed& link) noexcept {
    return Pointer<Node>(static_cast<std::uintptr_t>(link.Open()));
  }

  [[nodiscard]] static std::size_t BinOf(std::size_t size) noexcept {
    return SizeBins::Of(size / Block::kGrain);
  }
  [[nodiscard]] static Node* NodeOf(Block* block) noexcept { return reinterpret_cast<Node*>(block); }
  [[nodiscard]] static Block* BlockOf(Node* node) noexcept { return reinterpret_cast<Block*>(node); }

  std::uintptr_t break_ = 0;
  SizeBins occupied_;
  Head heads_[SizeBins::kCount];
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
