// An intrusive set of numbers that needs no memory of its own.
#pragma once

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// A digital search tree: the path to a node spells the first bits of its key's hash. So it needs no
/// balancing, and an operation takes about log n steps, and never more than 65. One thread at a time.
class KeyTree {
 public:
  struct Node {
    std::uint64_t key = 0;
    Node* children[2] = {};
  };

  /// Its key is not in the tree yet.
  void Insert(Node& node) noexcept { *LinkTo(node.key) = &node; }
  [[nodiscard]] bool Has(std::uint64_t key) noexcept { return *LinkTo(key) != nullptr; }
  /// Removes the node with this key and returns it, or null.
  [[nodiscard]] Node* Take(std::uint64_t key) noexcept;
  [[nodiscard]] Node* TakeAny() noexcept { return root_ != nullptr ? Take(root_->key) : nullptr; }

 private:
  [[nodiscard]] Node** LinkTo(std::uint64_t key) noexcept;

  Node* root_ = nullptr;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
