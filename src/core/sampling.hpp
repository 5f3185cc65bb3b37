// What the slow paths do on the detour, and tell the watcher.
#pragma once

#include "../base/hash.hpp"
#include "rules.hpp"
#include "strata/core/allocator_base.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// For a function that the user's code calls, where `origin` has no caller yet. In the debug variant a caller
/// without a file would stand in for the site, which is for those who make the `Origin` to decide.
[[nodiscard]] STRATA_DETAIL_INLINE Origin FromCaller(Origin origin) noexcept {
  if (origin.caller == nullptr && (!kDebug || origin.site.file[0] != '\0'))
    origin.caller = STRATA_DETAIL_CALLER();
  return origin;
}

/// False while this thread's count of bytes has not reached the next sample.
[[nodiscard]] STRATA_DETAIL_INLINE bool CountsDownToSample(std::size_t size) noexcept {
  Sampler& sampler = ThisThread()->sampler;
  const std::size_t left = sampler.bytes_left.Get();  // Once, since a profile's start clears it.
  if (left <= Max(size, 1)) return true;
  sampler.Pass(left, size);
  return false;
}

[[nodiscard]] STRATA_DETAIL_INLINE Relaxed<std::uint8_t>& FilterOf(Watcher::Filter& filter,
                                                                   const void* p) noexcept {
  return filter[static_cast<std::size_t>(Address(p) * kGolden >> (64 - Watcher::kFilterBits))];
}

/// Shows a new block to the profile and the guards, and reports any damage that was found on the way.
[[nodiscard]] void* FinishOnDetour(void* p, AllocatorBase* allocator, std::size_t size, std::size_t align,
                                   const Origin& origin);

/// After an allocation that succeeded. Returns the block for the user. A null allocator is whichever owns
/// `p`.
[[nodiscard]] STRATA_DETAIL_INLINE void* FinishAlloc(void* p, AllocatorBase* allocator, std::size_t size,
                                                     std::size_t align, const Origin& origin) {
  if (!IsDetoured() || AllocPastDetour(size, [p] { return p; }) != nullptr) [[likely]] {
    return p;
  }
  return FinishOnDetour(p, allocator, size, align, origin);
}

/// The watcher, if it needs to hear of this free.
[[nodiscard]] STRATA_DETAIL_INLINE const Watcher* WatcherOfFree(const void* p) noexcept {
  const Watcher* watcher = g_watcher.Get();
  if (watcher == nullptr) [[likely]] {
    return nullptr;
  }
  return FilterOf(watcher->filter, p).Get() != 0 || ThisThread()->sampler.newest_site != 0 ? watcher
                                                                                           : nullptr;
}

STRATA_DETAIL_INLINE void ShowFree(AllocatorBase& allocator, void* p) {
  if (const Watcher* watcher = WatcherOfFree(p)) watcher->freeing(allocator, p);
}

inline void ShowRelease(AllocatorBase& allocator, Watcher::Blocks which, std::size_t taken = 0) noexcept {
  if (const Watcher* watcher = g_watcher.Get()) watcher->releasing(allocator, which, taken);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
