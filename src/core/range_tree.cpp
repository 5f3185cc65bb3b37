#include "strata/core/range_tree.hpp"

#include <tuple>

#include "../base/hash.hpp"
#include "strata/core/allocator_base.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

using Node = RangeTree::Node;

bool IsBefore(const Node& a, const Node& b) noexcept {
  return std::tie(a.group, a.begin, a.allocator->id) < std::tie(b.group, b.begin, b.allocator->id);
}

std::uint64_t PriorityOf(const Node& node) noexcept { return Mix(0, node.allocator->id) * kGolden; }

std::uintptr_t ReachOf(const Node* tree) noexcept { return tree != nullptr ? tree->reach : 0; }

Node* Link(Node* lower, Node& root, Node* upper) noexcept {
  root.lower = lower;
  root.upper = upper;
  root.reach = Max(root.end, Max(ReachOf(lower), ReachOf(upper)));
  return &root;
}

// All of `lower` is before all of `upper`.
Node* Join(Node* lower, Node* upper) noexcept {
  if (lower == nullptr || upper == nullptr) return lower != nullptr ? lower : upper;
  return PriorityOf(*lower) > PriorityOf(*upper) ? Link(lower->lower, *lower, Join(lower->upper, upper))
                                                 : Link(Join(lower, upper->lower), *upper, upper->upper);
}

// What is before `pivot` and what is after it. `pivot` itself is in neither.
std::pair<Node*, Node*> Split(Node* tree, const Node& pivot) noexcept {
  if (tree == nullptr) return {};
  CountStep();
  if (tree == &pivot) return {tree->lower, tree->upper};
  if (IsBefore(*tree, pivot)) {
    const auto [lower, upper] = Split(tree->upper, pivot);
    return {Link(tree->lower, *tree, lower), upper};
  }
  const auto [lower, upper] = Split(tree->lower, pivot);
  return {lower, Link(upper, *tree, tree->upper)};
}

void Search(const Node* tree, std::uintptr_t p, FunctionRef<void(AllocatorBase&)> visit) noexcept {
  for (; ReachOf(tree) > p; tree = tree->upper) {
    CountStep();
    Search(tree->lower, p, visit);
    if (tree->begin > p) return;
    if (p < tree->end) visit(*tree->allocator);
  }
}

}  // namespace

void RangeTree::Insert(Node& node) noexcept {
  const auto [lower, upper] = Split(root_, node);
  root_ = Join(Join(lower, Link(nullptr, node, nullptr)), upper);
}

void RangeTree::Remove(Node& node) noexcept {
  const auto [lower, upper] = Split(root_, node);
  root_ = Join(lower, upper);
}

AllocatorBase* RangeTree::First(std::uint64_t group, std::uintptr_t begin,
                                std::uintptr_t end) const noexcept {
  const Node* found = nullptr;
  for (const Node* node = root_; node != nullptr;) {
    CountStep();
    const bool below = std::tie(node->group, node->begin) < std::tie(group, begin);
    if (!below) found = node;
    node = below ? node->upper : node->lower;
  }
  return found != nullptr && found->group == group && found->begin < end ? found->allocator : nullptr;
}

void RangeTree::VisitAround(const void* p, FunctionRef<void(AllocatorBase&)> visit) const noexcept {
  Search(root_, Address(p), visit);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
