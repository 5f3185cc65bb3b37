#include "strata/heap/tree_index.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

struct TreeNode {
  [[nodiscard]] bool IsSound() const noexcept {
    return child[0].IsSound() && child[1].IsSound() && largest.IsSound() && height.IsSound();
  }

  TreeField<TreeNode*> child[2];
  TreeField<std::size_t> largest;  ///< The largest block here or beneath.
  TreeField<std::size_t> height;
};
static_assert(sizeof(TreeNode) + 2 * Block::kHeader <= TreeIndex::kMinBlock);

namespace {

std::size_t SizeOf(const TreeNode* node) noexcept { return Block::At(Address(node))->Size(); }
std::size_t Height(const TreeNode* node) noexcept { return node != nullptr ? std::size_t{node->height} : 0; }
std::size_t Largest(const TreeNode* node) noexcept {
  return node != nullptr ? std::size_t{node->largest} : 0;
}

std::size_t HeightFromChildren(const TreeNode* node) noexcept {
  return 1 + Max(Height(node->child[0]), Height(node->child[1]));
}
std::size_t LargestFromChildren(const TreeNode* node) noexcept {
  return Max(SizeOf(node), Max(Largest(node->child[0]), Largest(node->child[1])));
}

// Whether `a` sorts after `b`.
bool After(Fit fit, const TreeNode* a, const TreeNode* b) noexcept {
  if (fit == Fit::kBest && SizeOf(a) != SizeOf(b)) return SizeOf(a) > SizeOf(b);
  return Address(a) > Address(b);
}

TreeNode* Refresh(TreeNode* node) noexcept {
  node->height = HeightFromChildren(node);
  node->largest = LargestFromChildren(node);
  return node;
}

// Lifts the child on `side` above `node`.
TreeNode* Rotate(TreeNode* node, bool side) noexcept {
  TreeNode* lifted = node->child[side];
  node->child[side] = lifted->child[!side];
  lifted->child[!side] = Refresh(node);
  return Refresh(lifted);
}

TreeNode* Balance(TreeNode* node) noexcept {
  const bool side = Height(node->child[1]) > Height(node->child[0]);
  TreeNode* taller = node->child[side];
  if (Height(taller) <= Height(node->child[!side]) + 1) return Refresh(node);
  if (Height(taller->child[!side]) > Height(taller->child[side])) node->child[side] = Rotate(taller, !side);
  return Rotate(node, side);
}

// The links from the root down to a node. An AVL tree of 2^59 nodes is under 90 high.
class Path {
 public:
  void Push(TreeField<TreeNode*>* link) noexcept { links_[length_++] = link; }
  [[nodiscard]] std::size_t Length() const noexcept { return length_; }
  void Replace(std::size_t at, TreeField<TreeNode*>* link) noexcept { links_[at] = link; }

  // Rebalances upwards. From `settled` up, it stops at the first node that is as it was.
  void Repair(std::size_t settled) noexcept {
    while (length_ != 0) {
      TreeField<TreeNode*>& node = *links_[--length_];
      const std::size_t height = node->height;
      const std::size_t largest = node->largest;
      node = Balance(node);
      if (length_ < settled && node->height == height && node->largest == largest) return;
    }
  }

 private:
  TreeField<TreeNode*>* links_[90];
  std::size_t length_ = 0;
};

// Counts the nodes in order. `previous` is the last one seen.
bool Check(Fit fit, const TreeNode* node, const TreeNode*& previous, std::size_t& left,
           std::size_t depth) noexcept {
  if (node == nullptr) return true;
  if (!node->IsSound()) return Unsound("the tree of free blocks is broken", Address(node));
  if (depth == 0 || !Check(fit, node->child[0], previous, left, depth - 1) || left-- == 0) return false;
  if (previous != nullptr && !After(fit, node, previous)) return false;
  previous = node;

  return Check(fit, node->child[1], previous, left, depth - 1) &&
         Block::At(Address(node))->Has(Block::kFree) && node->height == HeightFromChildren(node) &&
         node->height <= Min(Height(node->child[0]), Height(node->child[1])) + 2 &&
         node->largest == LargestFromChildren(node);
}

}  // namespace

// One operation. A damaged field cuts it short or misleads it, but never out of the tree's nodes.
class [[nodiscard]] TreeIndex::Walk : Immovable {
 public:
  explicit Walk(TreeIndex& tree) noexcept : tree_(tree) {}
  ~Walk() {
    if (!MetDamage()) return;
    tree_.Clear();
    tree_.break_ = LastDamage();
  }
  [[nodiscard]] bool MetDamage() const noexcept { return DamageCount() != before_; }

 private:
  TreeIndex& tree_;
  unsigned before_ = DamageCount();
};

void TreeIndex::Insert(Block* block, std::size_t size) noexcept {
  if (break_ != 0) return;
  const Walk walk(*this);
  auto* node = reinterpret_cast<TreeNode*>(block);
  node->child[0] = node->child[1] = nullptr;
  node->largest = size;
  node->height = 1;
  Path path;
  TreeField<TreeNode*>* link = &root_;
  for (; *link != nullptr; link = &(*link)->child[After(fit_, node, *link)]) path.Push(link);
  *link = node;
  path.Repair(SIZE_MAX);
}

void TreeIndex::Remove(Block* block) noexcept {
  if (break_ != 0) return;
  const Walk walk(*this);
  auto* node = reinterpret_cast<TreeNode*>(block);
  Path path;
  TreeField<TreeNode*>* link = &root_;
  for (; *link != node; link = &(*link)->child[After(fit_, node, *link)]) {
    if (*link == nullptr) return;
    path.Push(link);
  }
  const std::size_t above = path.Length();
  if (node->child[0] == nullptr || node->child[1] == nullptr) {
    *link = node->child[node->child[0] == nullptr];
  } else {
    // The next node in order takes its place.
    path.Push(link);
    TreeField<TreeNode*>* next_link = &node->child[1];
    for (; (*next_link)->child[0] != nullptr; next_link = &(*next_link)->child[0]) path.Push(next_link);
    TreeNode* next = *next_link;
    *next_link = next->child[1];
    next->child[0] = node->child[0];
    next->child[1] = node->child[1];
    *link = next;
    if (path.Length() > above + 1) path.Replace(above + 1, &next->child[1]);
  }
  path.Repair(above);
}

Block* TreeIndex::Find(std::size_t size) noexcept {
  const Walk walk(*this);
  if (Largest(root_) < size) return nullptr;
  for (TreeNode* node = root_; node != nullptr;) {
    if (Largest(node->child[0]) >= size) {
      node = node->child[0];
    } else if (SizeOf(node) >= size) {
      // This reads the fields that the search has not.
      return Height(node) > Height(node->child[1]) && !walk.MetDamage() ? Block::At(Address(node)) : nullptr;
    } else {
      node = node->child[1];
    }
  }
  return nullptr;
}

std::size_t TreeIndex::CheckedCount(std::size_t most) const noexcept {
  const TreeNode* previous = nullptr;
  std::size_t left = most;
  return Check(fit_, root_, previous, left, 90) ? most - left : SIZE_MAX;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
