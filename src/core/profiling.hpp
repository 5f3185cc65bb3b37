// The points at which the profile steps in, in both variants. `debug/profile/` implements them. While a
// profile runs, the inline paths are closed, so every call passes one of these.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/hash.hpp"
#include "core/lists.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

/// For a function that the user's code calls, where `origin` has no caller yet. In the debug variant a caller
/// without a file would stand in for the site, which is for those who make the `Origin` to decide.
[[nodiscard]] STRATA_DETAIL_INLINE Origin FromCaller(Origin origin) noexcept {
  if (origin.caller == nullptr && (!kDebug || origin.site.file[0] != '\0'))
    origin.caller = STRATA_DETAIL_CALLER();
  return origin;
}

struct ProfileSite;

namespace profile {

/// How many samples' addresses hash to each entry, so that most frees need no lock. Written under the
/// profile's.
inline constexpr unsigned kFilterBits = kDebug ? 1 : sizeof(void*) >= 8 ? 18 : 16;
/// Plain bytes, since constructing so many atomics passes a compiler's limit for one constant expression.
/// They are reached only by way of `FilterEntry`.
extern std::byte g_filter[std::size_t{1} << kFilterBits];

[[nodiscard]] STRATA_DETAIL_INLINE Relaxed<std::uint8_t>& FilterEntry(std::size_t index) noexcept {
  static_assert(sizeof(Relaxed<std::uint8_t>) == 1);
  return reinterpret_cast<Relaxed<std::uint8_t>&>(g_filter[index]);
}
[[nodiscard]] STRATA_DETAIL_INLINE Relaxed<std::uint8_t>& FilterOf(const void* p) noexcept {
  return FilterEntry(static_cast<std::size_t>(Address(p) * kGolden >> (64 - kFilterBits)));
}
[[nodiscard]] STRATA_DETAIL_INLINE bool MayBeSampled(const void* p) noexcept {
  return g_profiling.Get() && FilterOf(p).Get() != 0;
}

/// False while this thread's count of bytes has not reached the next sample.
[[nodiscard]] STRATA_DETAIL_INLINE bool CountsDownToSample(std::size_t size) noexcept {
  Sampler& sampler = ThisThread()->sampler;
  const std::size_t left = sampler.bytes_left.Get();  // Once, since a profile's start clears it.
  if (left <= Max(size, 1)) return true;
  sampler.Pass(left, size);
  return false;
}

/// A null `allocator` is whichever owns the block. Returns `p`.
void* TakeSample(void* p, AllocatorBase* allocator, std::size_t size, Origin origin) noexcept;
void EndSample(AllocatorBase& allocator, void* p);

/// After an allocation, which may have failed. The caller holds no lock but an `AllocatorLock`, here and
/// below.
[[nodiscard]] STRATA_DETAIL_INLINE void* Seen(void* p, AllocatorBase* allocator, std::size_t size,
                                              const Origin& origin) noexcept {
  if (IsSet(g_profiling) && p != nullptr && CountsDownToSample(size)) [[unlikely]] {
    return TakeSample(p, allocator, size, origin);
  }
  return p;
}

[[nodiscard]] STRATA_DETAIL_INLINE bool WatchesFreeOf(const void* p) noexcept {
  return IsSet(g_profiling) && (FilterOf(p).Get() != 0 || ThisThread()->sampler.newest_site != nullptr);
}
/// Before a free.
STRATA_DETAIL_INLINE void SeeFree(AllocatorBase* allocator, void* p) {
  if (WatchesFreeOf(p)) [[unlikely]] {
    EndSample(*allocator, p);
  }
}

/// A block's life so far, which goes on through a realloc.
struct Life {
  ProfileSite* site = nullptr;  ///< Null if it was not sampled.
  std::uint32_t first_frame = 0;
  std::uint32_t level = 0;
};

struct Resize {
  void* block;
  std::size_t size;
  Life life{};
  std::uint64_t weight = 0;
  std::uint32_t run = 0;
};
[[nodiscard]] Resize BeginResize(AllocatorBase& allocator, void* p, std::size_t size) noexcept;
/// `moved` is null after a failure.
void EndResize(const Resize& resize, AllocatorBase& allocator, void* moved, std::size_t size,
               const Origin& origin) noexcept;
/// Before compaction moves a block.
void Moved(AllocatorBase& allocator, const void* from, const void* to) noexcept;

// Before blocks go with their lifetime. `taken` is an earlier value of `SampledBlocks::taken`.
void EndAll(AllocatorBase& allocator) noexcept;
void EndNewest(AllocatorBase& allocator, std::size_t taken) noexcept;
void EndOldest(AllocatorBase& allocator, std::size_t taken) noexcept;

/// These two ignore an allocator that is no level.
void LevelBegan(const AllocatorBase& allocator) noexcept;
void LevelEnded(const AllocatorBase& allocator) noexcept;
/// O(1), and with no observer it does not take the profile's lock.
void FrameEnded(bool by_end_frame) noexcept;
/// Counts a frame, unless the program calls `EndFrame`.
void FramePresented() noexcept;

// Around `fork`. The profile's own lock comes first, and those of the names and the timeline after the
// engines'.
void Freeze() noexcept;
void Thaw() noexcept;
void FreezeTables() noexcept;
void ThawTables() noexcept;

}  // namespace profile
}  // namespace detail
STRATA_DETAIL_END
