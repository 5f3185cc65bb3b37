#include "strata/heap/segregated_index.hpp"
#include "strata/base/assert.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

// Bounded, so that even a request that fails is O(1).
Block* SegregatedIndex::FindHarder(std::size_t size) const noexcept {
  int tries = 64;
  for (Node* node = heads_[BinOf(size)]; node != nullptr && tries-- != 0; node = node->next) {
    if (BlockOf(node)->Size() >= size) return BlockOf(node);
  }
  return Find(size);
}

Block* SegregatedIndex::Search(std::size_t size, FunctionRef<bool(const Block*)> test) const noexcept {
  for (std::size_t bin = BinOf(size); bin != SizeBins::kCount; bin = occupied_.FindAbove(bin)) {
    for (Node* node = heads_[bin]; node != nullptr; node = node->next) {
      CountStep();
      if (test(BlockOf(node))) return BlockOf(node);
    }
  }
  return nullptr;
}

void SegregatedIndex::Clear() noexcept {
  for (std::size_t bin = 0; (bin = occupied_.FindAbove(bin)) != SizeBins::kCount;) heads_[bin] = nullptr;
  occupied_ = {};
}

std::size_t SegregatedIndex::CheckedCount(std::size_t most) const noexcept {
  std::size_t count = 0;
  for (std::size_t bin = 0; bin != SizeBins::kCount; ++bin) {
    if (occupied_.Test(bin) != (heads_[bin] != nullptr)) return SIZE_MAX;
    for (const Overlay<Node*>* link = &heads_[bin]; *link != nullptr; link = &(*link)->next) {
      const Block* block = BlockOf(*link);
      if (++count > most || (*link)->link != link || !block->Has(Block::kFree) ||
          BinOf(block->Size()) != bin) {
        return SIZE_MAX;
      }
    }
  }
  return count;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
