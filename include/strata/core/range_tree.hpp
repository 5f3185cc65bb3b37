// Allocators by a range of addresses, so that those in a place are found without a search of them all.
#pragma once

#include "strata/base/function_ref.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

class AllocatorBase;

/// An interval tree, since one range may lie in another. It is balanced as a treap, so a change or a search
/// takes O(log n) on average. The caller locks.
class RangeTree {
 public:
  struct Node {
    AllocatorBase* allocator = nullptr;
    std::uint64_t group = 0;  ///< Nodes are sorted by this, and then by `begin`.
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;

    Node* lower = nullptr;
    Node* upper = nullptr;
    std::uintptr_t reach = 0;  ///< The highest `end` in this subtree.
  };

  void Insert(Node& node) noexcept;
  void Remove(Node& node) noexcept;
  /// The lowest of `group` that begins from `begin` up to `end`, or null.
  [[nodiscard]] AllocatorBase* First(std::uint64_t group, std::uintptr_t begin,
                                     std::uintptr_t end) const noexcept;
  /// In a tree of one group: visits those whose ranges hold `p`, in O(log n) for each.
  void VisitAround(const void* p, FunctionRef<void(AllocatorBase&)> visit) const noexcept;

 private:
  Node* root_ = nullptr;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
