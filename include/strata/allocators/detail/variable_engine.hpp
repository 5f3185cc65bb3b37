// The engine of `VariableHeap` and `FreeListAllocator`, which differ in how they find a free block.
#pragma once

#include "strata/allocators/detail/assembled.hpp"
#include "strata/heap/chunked_heap.hpp"
#include "strata/heap/segregated_index.hpp"
#include "strata/heap/tree_index.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

template <FreeIndex Index>
class VariableEngine final : public Engine {
 public:
  static constexpr bool kSorted = std::same_as<Index, TreeIndex>;
  static constexpr Traits kTraits{.kind = kSorted ? "FreeListAllocator" : "VariableHeap", .general = true};

  /// `fit` matters only to a sorted index.
  VariableEngine(AllocatorBase& owner, Fit fit) noexcept;

  // Too long to be inline, but they skip the layers of `AllocatorBase`.
  [[nodiscard]] void* AllocFast(std::size_t size, std::size_t align) noexcept override;
  [[nodiscard]] bool FreeFast(void* p) noexcept override;
  void DisableFastPaths() noexcept { fast_ = false; }

  Result<void> Alloc(std::size_t size, std::size_t align) noexcept override;
  [[nodiscard]] bool Free(void* p) noexcept override;
  [[nodiscard]] STRATA_DETAIL_COLD bool IsFreed(const void* p) noexcept override;
  [[nodiscard]] std::size_t SizeOf(const void* p) noexcept override;
  [[nodiscard]] bool Resize(void* p, std::size_t size) noexcept override;
  [[nodiscard]] void* Relocate(void* p, std::size_t size) noexcept override;
  STRATA_DETAIL_COLD void VisitBlocks(BlockVisitor visit) noexcept override;
  [[nodiscard]] void* BlockAround(void* p) noexcept override;
  void Clear() noexcept override;
  [[nodiscard]] Usage Count() noexcept override;
  [[nodiscard]] STRATA_DETAIL_COLD bool Validate() noexcept override;
  void Trim(Tidy tidy) noexcept override;

 private:
  [[nodiscard]] static ChunkedHeap<Index> MakeHeap(AllocatorBase& owner, Fit fit) noexcept;
  [[nodiscard]] Page* HugePage(const void* p) const noexcept;

  AllocatorBase& owner_;
  bool fast_ = true;
  Relaxed<std::size_t> huge_bytes_;
  Relaxed<std::size_t> huge_blocks_;
  ChunkedHeap<Index> heap_;
};

extern template class VariableEngine<SegregatedIndex>;
extern template class VariableEngine<TreeIndex>;

template <FreeIndex Index>
class VariableAllocator : public Assembled<VariableEngine<Index>, GeneralApi> {
 public:
  /// Enough bytes, at any address, for `count` blocks of `size`.
  [[nodiscard]] static constexpr std::size_t BufferSize(std::size_t size, std::size_t count,
                                                        std::size_t align = kDefaultAlign) noexcept {
    return BlockHeap<Index>::BufferFor(GrossSize(size, align), count, align);
  }

 protected:
  VariableAllocator(const Options& options, Fit fit)
      : Assembled<VariableEngine<Index>, GeneralApi>(options, {}, fit) {}
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
