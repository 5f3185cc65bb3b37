#pragma once

#include "strata/allocators/detail/assembled.hpp"
#include "strata/allocators/detail/frame_engine.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// Two frame allocators that take turns, so that a block survives exactly one `Swap`. Any thread may
/// allocate. O(1), no header. The two share its budget, or get half of its buffer each.
class DoubleFrameAllocator : public detail::Assembled<detail::FrameEngine, detail::ScopedApi> {
 public:
  explicit DoubleFrameAllocator(const Options& options = {})
      : Assembled(options,
                  Role{.traits = {.kind = "DoubleFrameAllocator", .thread_safe = true, .bump = true}}, true) {
  }

  /// Releases the blocks from before the last swap, running their scoped destructors newest first. No other
  /// thread may be using the allocator.
  void Swap() { engine_.Swap(); }

  /// Enough bytes, at any address, for `count` blocks of `size` in each frame, from up to 56 threads.
  [[nodiscard]] static constexpr std::size_t BufferSize(std::size_t size, std::size_t count,
                                                        std::size_t align = detail::kDefaultAlign) noexcept {
    return detail::Product(detail::FrameEngine::BufferFor(size, count, align), 2);
  }
};

}  // namespace STRATA_DETAIL_NAMESPACE
