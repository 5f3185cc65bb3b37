// An intrusive set of addresses that needs no memory of its own, and never reads what they point to.
#pragma once

#include "hash.hpp"
#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// A digital search tree: the path to a node spells the first bits of its key's hash. So it needs no
/// balancing, and an operation takes about log n steps, and never more than 65. One thread at a time.
class AddressTree {
 public:
  struct Node {
    const void* key = nullptr;
    Node* children[2] = {};
  };

  /// Its key is not in the tree yet.
  void Insert(Node& node) noexcept { *LinkTo(node.key) = &node; }

  /// Removes the node with this key and returns it, or null.
  [[nodiscard]] Node* Take(const void* key) noexcept {
    Node** link = LinkTo(key);
    Node* node = *link;
    if (node == nullptr) return nullptr;
    // Any leaf beneath it has the same path so far, and can take its place.
    Node** last = link;
    while ((*last)->children[0] != nullptr || (*last)->children[1] != nullptr)
      last = &(*last)->children[(*last)->children[0] != nullptr ? 0 : 1];
    Node* leaf = *last;
    *last = nullptr;
    if (leaf != node) {
      *leaf = {leaf->key, {node->children[0], node->children[1]}};
      *link = leaf;
    }
    return node;
  }

 private:
  [[nodiscard]] Node** LinkTo(const void* key) noexcept {
    // The factor is odd, so no two keys have one hash.
    std::uint64_t path = std::uint64_t{Address(key)} * kGolden;
    Node** link = &root_;
    for (; *link != nullptr && (*link)->key != key; path <<= 1) link = &(*link)->children[path >> 63];
    return link;
  }

  Node* root_ = nullptr;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
