#include "strata/base/key_tree.hpp"

#include "hash.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

KeyTree::Node* KeyTree::Take(std::uint64_t key) noexcept {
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

KeyTree::Node** KeyTree::LinkTo(std::uint64_t key) noexcept {
  // The factor is odd, so no two keys have one hash.
  std::uint64_t path = key * kGolden;
  Node** link = &root_;
  for (; *link != nullptr && (*link)->key != key; path <<= 1) link = &(*link)->children[path >> 63];
  return link;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
