// The built-in allocators of the game loop, and its sync points.
#pragma once

#include "strata/allocators/double_frame_allocator.hpp"
#include "strata/allocators/frame_allocator.hpp"
#include "strata/allocators/handle_arena.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {

/// Null until first use; stored with release.
extern STRATA_DETAIL_DATA std::atomic<FrameAllocator*> g_frame;
extern STRATA_DETAIL_DATA std::atomic<DoubleFrameAllocator*> g_double_frame;
[[nodiscard]] FrameAllocator& MakeFrame() noexcept;
[[nodiscard]] DoubleFrameAllocator& MakeDoubleFrame() noexcept;

}  // namespace detail

/// Memory that lasts until the next `EndFrame`, named "frame". Any thread.
[[nodiscard]] STRATA_DETAIL_INLINE FrameAllocator& Frame() noexcept {
  FrameAllocator* frame = detail::g_frame.load(std::memory_order_acquire);
  return frame != nullptr ? *frame : detail::MakeFrame();
}

/// Memory that survives exactly one `EndFrame`, named "double_frame". Any thread.
[[nodiscard]] STRATA_DETAIL_INLINE DoubleFrameAllocator& DoubleFrame() noexcept {
  DoubleFrameAllocator* frame = detail::g_double_frame.load(std::memory_order_acquire);
  return frame != nullptr ? *frame : detail::MakeDoubleFrame();
}

/// The arena of `NewHandle`, named "arena". It outlives levels, and belongs to the thread that calls
/// `EndFrame`.
[[nodiscard]] HandleArena& Arena() noexcept;

/// Resets `Frame()`, swaps `DoubleFrame()`, compacts `Arena()` a little, and gives back a bounded amount of
/// the memory that has not been needed for about three seconds. No other thread may be using those three
/// allocators.
void EndFrame();

/// Has the OS back `bytes` of idle pages now, so that later requests take no page fault. Any thread, and no
/// lock is held while the OS works. The pages stay until they are used, until `Trim`, or for 30 seconds, and
/// those that are still there count towards the next call. It stays within the total budget, and does nothing
/// if the OS refuses or Strata was given its memory.
void Prefault(std::size_t bytes) noexcept;

/// Returns every idle page to the OS now, those that other threads hold included. Any thread. It cannot
/// reach into a one-thread allocator that is not `Locked`: call that one's own `Trim` first. It skips
/// a `Locked` one that another thread does not let go of within about 50 ms.
void Trim();

}  // namespace STRATA_DETAIL_NAMESPACE
