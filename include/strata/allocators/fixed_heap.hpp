#pragma once

#include "strata/allocators/detail/assembled.hpp"
#include "strata/allocators/detail/fixed_engine.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// Exactly `block_count` equal blocks, or as many as its budget or buffer holds. O(1), no header. One thread
/// at a time. Under a `Scope`, a request that does not fit a block goes to the enclosing allocator.
class FixedHeap : public detail::Assembled<detail::FixedEngine, detail::PointerApi> {
 public:
  /// Blocks are aligned to `block_align` and at least to 16; to 32 or 64 where that costs no block.
  FixedHeap(const Options& options, std::size_t block_size, std::size_t block_count,
            std::size_t block_align = detail::kDefaultAlign)
      : Assembled(options, Role{}, ShapeFor(options, block_size, block_count, block_align)) {}

  /// Enough bytes, at any address, for `count` blocks of `size`.
  [[nodiscard]] static constexpr std::size_t BufferSize(std::size_t size, std::size_t count,
                                                        std::size_t align = detail::kDefaultAlign) noexcept {
    return detail::FixedEngine::Shape{size, detail::Max(align, detail::kDefaultAlign), count}.BufferSize();
  }

 private:
  [[nodiscard]] static detail::FixedEngine::Shape ShapeFor(const Options& options, std::size_t size,
                                                           std::size_t count, std::size_t align);
};

}  // namespace STRATA_DETAIL_NAMESPACE
