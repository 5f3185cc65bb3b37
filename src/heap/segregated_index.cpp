#include "strata/heap/segregated_index.hpp"
#include "strata/base/assert.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

// Bounded, so that even a request that fails is O(1).
Block* SegregatedIndex::FindHarder(std::size_t size) noexcept {
  int tries = 64;
  for (Node* node = heads_[BinOf(size)].first; node != nullptr && tries-- != 0 && Check(node);
       node = Follow(node->next)) {
    if (BlockOf(node)->Size() >= size) return BlockOf(node);
  }
  return Find(size);
}

Block* SegregatedIndex::Search(std::size_t size, FunctionRef<bool(const Block*)> test) noexcept {
  for (std::size_t bin = BinOf(size); bin != SizeBins::kCount; bin = occupied_.FindAbove(bin)) {
    for (Node* node = heads_[bin].first; node != nullptr && Check(node); node = Follow(node->next)) {
      CountStep();
      if (test(BlockOf(node))) return BlockOf(node);
    }
  }
  return nullptr;
}

void SegregatedIndex::BreakAt(const Node* node) noexcept {
  NoteDamage(Address(node));
  Clear();
  break_ = Address(node);
}

void SegregatedIndex::Clear() noexcept {
  for (std::size_t bin = 0; (bin = occupied_.FindAbove(bin)) != SizeBins::kCount;) heads_[bin] = {};
  occupied_ = {};
  break_ = 0;
}

std::size_t SegregatedIndex::CheckedCount(std::size_t most) const noexcept {
  std::size_t count = 0;
  for (std::size_t bin = 0; bin != SizeBins::kCount; ++bin) {
    if (occupied_.Test(bin) != (heads_[bin].first != nullptr)) return SIZE_MAX;
    std::uintptr_t previous = Address(&heads_[bin]);
    for (Node* node = heads_[bin].first; node != nullptr;
         previous = Address(node), node = Follow(node->next)) {
      const Block* block = BlockOf(node);
      if (++count > most || !IsSound(node) || node->previous.Open() != previous ||
          !block->Has(Block::kFree) || BinOf(block->Size()) != bin) {
        static_cast<void>(Unsound("a list of free blocks is broken", Address(node)));
        return SIZE_MAX;
      }
    }
  }
  return count;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
