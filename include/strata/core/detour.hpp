// The one switch of the inline paths. While anything needs to see calls, they all take the slow paths.
#pragma once

#include "strata/base/damage.hpp"
#include "strata/base/folded.hpp"
#include "strata/core/watcher.hpp"
#include "strata/threads/thread_state.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

[[nodiscard]] STRATA_DETAIL_INLINE bool IsDetoured() noexcept { return folded::IsSet(g_detours); }

[[nodiscard]] STRATA_DETAIL_INLINE bool HasDetour(Detour reason) noexcept {
  return (g_detours.load(std::memory_order_relaxed) & reason) != 0;
}

/// Gives the block of `alloc`, an engine's inline path, unless this request is one that the detour is for.
template <std::invocable F>
[[nodiscard]] STRATA_DETAIL_INLINE void* AllocPastDetour(std::size_t size, F alloc) noexcept {
  const std::uint32_t reasons = g_detours.load(std::memory_order_relaxed);
  ThreadState* thread = ThisThread();
  const std::size_t bytes_left = thread->sampler.bytes_left.Get();
  const std::size_t blocks_left = thread->blocks_to_guard.Get();
  if (reasons == 0 || (reasons & kDamage) != 0 || thread->rule != nullptr ||
      ((reasons & kProfiling) != 0 && bytes_left <= Max(size, 1)) ||
      ((reasons & kGuarding) != 0 && blocks_left <= 1)) {
    return nullptr;
  }
  void* p = alloc();
  if (p != nullptr && (reasons & kProfiling) != 0) thread->sampler.Pass(bytes_left, size);
  if (p != nullptr && (reasons & kGuarding) != 0) thread->blocks_to_guard.Set(blocks_left - 1);
  return p;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
