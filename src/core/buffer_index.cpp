#include "core/buffer_index.hpp"

#include <utility>

STRATA_DETAIL_BEGIN
namespace detail {
namespace {

using Tree = AllocatorBase*;

std::uintptr_t StartOf(const AllocatorBase& allocator) noexcept { return Address(allocator.buffer.data()); }

bool IsBefore(const AllocatorBase& a, const AllocatorBase& b) noexcept {
  return StartOf(a) != StartOf(b) ? StartOf(a) < StartOf(b) : a.id < b.id;
}

std::uint64_t PriorityOf(const AllocatorBase& allocator) noexcept {
  const std::uint64_t mixed = allocator.id * 0x9E3779B97F4A7C15U;
  return (mixed ^ (mixed >> 32)) * 0x9E3779B97F4A7C15U;
}

std::uintptr_t ReachOf(Tree tree) noexcept { return tree != nullptr ? tree->buffer_node.reach : 0; }

Tree Link(Tree lower, AllocatorBase& root, Tree upper) noexcept {
  const std::uintptr_t end = StartOf(root) + root.buffer.size();
  root.buffer_node = {lower, upper, Max(end, Max(ReachOf(lower), ReachOf(upper)))};
  return &root;
}

// All of `lower` is before all of `upper`.
Tree Join(Tree lower, Tree upper) noexcept {
  if (lower == nullptr || upper == nullptr) return lower != nullptr ? lower : upper;
  return PriorityOf(*lower) > PriorityOf(*upper)
             ? Link(lower->buffer_node.lower, *lower, Join(lower->buffer_node.upper, upper))
             : Link(Join(lower, upper->buffer_node.lower), *upper, upper->buffer_node.upper);
}

// What is before `pivot` and what is after it. `pivot` itself is in neither.
std::pair<Tree, Tree> Split(Tree tree, const AllocatorBase& pivot) noexcept {
  if (tree == nullptr) return {};
  CountStep();
  const BufferNode node = tree->buffer_node;
  if (tree == &pivot) return {node.lower, node.upper};
  if (IsBefore(*tree, pivot)) {
    const auto [lower, upper] = Split(node.upper, pivot);
    return {Link(node.lower, *tree, lower), upper};
  }
  const auto [lower, upper] = Split(node.lower, pivot);
  return {lower, Link(upper, *tree, node.upper)};
}

void Search(Tree tree, const void* p, FunctionRef<void(AllocatorBase&)> visit) noexcept {
  for (; ReachOf(tree) > Address(p); tree = tree->buffer_node.upper) {
    CountStep();
    Search(tree->buffer_node.lower, p, visit);
    if (StartOf(*tree) > Address(p)) return;
    if (tree->InBuffer(p)) visit(*tree);
  }
}

}  // namespace

void BufferIndex::Insert(AllocatorBase& allocator) noexcept {
  const auto [lower, upper] = Split(root_, allocator);
  root_ = Join(Join(lower, Link(nullptr, allocator, nullptr)), upper);
}

void BufferIndex::Remove(AllocatorBase& allocator) noexcept {
  const auto [lower, upper] = Split(root_, allocator);
  root_ = Join(lower, upper);
}

void BufferIndex::VisitAround(const void* p, FunctionRef<void(AllocatorBase&)> visit) const noexcept {
  Search(root_, p, visit);
}

}  // namespace detail
STRATA_DETAIL_END
