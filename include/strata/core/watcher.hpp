// While a watcher is set, the inline paths take the detour, and it is shown the blocks that it asks for.
// The profile is the only watcher.
#pragma once

#include "strata/base/atomics.hpp"
#include "strata/base/function_ref.hpp"
#include "strata/core/site.hpp"
#include "strata/pages/refusal.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

class AllocatorBase;
struct Sample;

/// What the watcher keeps in each allocator. Under the watcher's lock, but for reading what is `Relaxed`.
struct SampledBlocks {
  Sample* newest = nullptr;
  Sample* oldest = nullptr;
  const char* name = nullptr;  ///< As the profile keeps it.
  std::uint32_t run = 0;       ///< The profile that the two samples belong to.
  Relaxed<bool> any;           ///< There may be samples.
  Relaxed<std::size_t>
      taken;  ///< In all profiles. It numbers them, so that a marker can tell the later ones.
  mutable std::uint32_t noted_in =
      0;  ///< The last profile that recorded the allocator, and what it had committed then.
  std::size_t committed = 0;
};

/// Its functions are called with no lock held but an `AllocatorLock`.
struct Watcher {
  enum class Blocks { kAll, kNewer, kOlder };
  static constexpr unsigned kFilterBits = kDebug ? 1 : sizeof(void*) >= 8 ? 18 : 16;
  using Filter = ZeroedTable<Relaxed<std::uint8_t>, std::size_t{1} << kFilterBits>;

  /// A new block has used up its thread's `Sampler`. A null allocator is whichever owns it. Returns `p`.
  void* (*sample)(void* p, AllocatorBase* allocator, std::size_t size, Origin origin) noexcept;
  void (*freeing)(AllocatorBase& allocator, void* p);
  /// Runs `resize`, which is a `Realloc` of `p`, and returns its result.
  Result<void> (*resizing)(AllocatorBase& allocator, void* p, std::size_t old_size, std::size_t size,
                           const Origin& origin, FunctionRef<Result<void>()> resize);
  /// Compaction is about to move a block.
  void (*moving)(AllocatorBase& allocator, const void* from, const void* to) noexcept;
  /// Blocks are about to go with their lifetime. `taken` is an earlier value of `SampledBlocks::taken`.
  void (*releasing)(AllocatorBase& allocator, Blocks which, std::size_t taken) noexcept;
  /// How many samples' addresses hash to each entry, so that most frees need no call.
  Filter& filter;
};

extern STRATA_DETAIL_DATA Relaxed<const Watcher*> g_watcher;

[[nodiscard]] STRATA_DETAIL_INLINE bool IsWatched() noexcept { return g_watcher.Get() != nullptr; }

}  // namespace STRATA_DETAIL_NAMESPACE::detail
