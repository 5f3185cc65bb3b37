#pragma once

#include "strata/allocators/detail/assembled.hpp"
#include "strata/allocators/detail/frame_engine.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// Allocates by moving a pointer, from any thread, until `Reset` releases everything. `Free` does nothing.
/// O(1), no header.
class FrameAllocator : public detail::Assembled<detail::FrameEngine, detail::ScopedApi> {
 public:
  explicit FrameAllocator(const Options& options = {}) : Assembled(options, Role{}, false) {}

  /// Enough bytes, at any address, for `count` blocks of `size`, from up to 56 threads.
  [[nodiscard]] static constexpr std::size_t BufferSize(std::size_t size, std::size_t count,
                                                        std::size_t align = detail::kDefaultAlign) noexcept {
    return detail::FrameEngine::BufferFor(size, count, align);
  }
};

}  // namespace STRATA_DETAIL_NAMESPACE
