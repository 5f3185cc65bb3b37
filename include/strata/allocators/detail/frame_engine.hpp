// Bump allocation from any thread, in one generation or in two that take turns.
#pragma once

#include "strata/allocators/detail/bump_core.hpp"
#include "strata/allocators/detail/scoped_api.hpp"
#include "strata/core/cache_list.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Each thread bumps in a window of its own, and takes the lock to get the next from the current generation.
/// Windows are emptied only at the user's sync points, when no other thread is inside, so they need no gate.
class FrameEngine final : public Engine {
 public:
  static constexpr Traits kTraits{
      .kind = "FrameAllocator", .thread_safe = true, .bump = true, .one_frame = true};

  struct alignas(64) Lane : ThreadCache {
    Window window;
    Lane* next_open = nullptr;
    bool open = false;  ///< It has had a window since they were last closed.
  };

  FrameEngine(AllocatorBase& owner, bool two_generations) noexcept;

  [[nodiscard]] STRATA_DETAIL_INLINE void* AllocFast(std::size_t size, std::size_t align) noexcept override {
    ThreadCache* lane = caches_.Cached(ThisThread());
    return lane != nullptr ? static_cast<Lane*>(lane)->window.Bump(size, align) : nullptr;
  }
  [[nodiscard]] STRATA_DETAIL_INLINE bool FreeFast(void* p) noexcept override {
    return owner_.MayHoldBlockAt(p);
  }
  void FillShortcut(Shortcut& shortcut) noexcept override {
    if (ThreadCache* lane = caches_.Cached(ThisThread())) shortcut.window = &static_cast<Lane*>(lane)->window;
  }

  /// Releases the older generation and allocates in it from now on.
  void Swap();
  /// For the built-in ones, which `EndFrame` ends: see `BumpCore::ClearWithoutWaiting`.
  void NeverWaitToClear() noexcept { never_waits_ = true; }
  void Remember(Finalizer* finalizer) noexcept;

  /// The size of a buffer for one generation. In a buffer, a window is at most a 512th of it, so an eighth
  /// more covers the unfinished windows of 56 threads.
  [[nodiscard]] static constexpr std::size_t BufferFor(std::size_t size, std::size_t count,
                                                       std::size_t align) noexcept {
    const std::size_t packed = BumpCore::BufferFor(size, count, align);
    return Sum(packed, packed / 8);
  }

  Result<void> Alloc(std::size_t size, std::size_t align) noexcept override;
  [[nodiscard]] bool Free(void* p) noexcept override;
  void Clear() noexcept override;
  [[nodiscard]] Usage Count() noexcept override;
  [[nodiscard]] STRATA_DETAIL_COLD bool Validate() noexcept override;
  void Trim(Tidy tidy) noexcept override;
  void Finalize() noexcept override;
  void Destroy() noexcept override;
  void Orphaned(ThreadCache& cache) noexcept override;
  void Detach() noexcept override;
  STRATA_DETAIL_COLD void Freeze() noexcept override;
  STRATA_DETAIL_COLD void Thaw() noexcept override;

 private:
  struct Generation {
    Generation(Account& account, std::span<std::byte> buffer) noexcept : core(account, buffer) {}
    BumpCore core;
    std::size_t unused = 0;  ///< The ends of windows that were given up.
    Finalizer* newest = nullptr;
  };

  void Finalize(Generation& generation) noexcept;
  Result<void> AllocLocked(Lane* lane, std::size_t size, std::size_t align, bool may_call) noexcept;
  void CloseWindows() noexcept;
  void Clear(Generation& generation) noexcept;

  CacheList caches_;  ///< Its lock covers all that follows.
  AllocatorBase& owner_;
  std::size_t window_bytes_;
  Generation generations_[2];
  std::size_t current_ = 0;
  Lane* open_lanes_ = nullptr;
  bool never_waits_ = false;
  std::size_t older_blocks_ = 0;  ///< Counted only in the debug variant.
  std::size_t older_samples_ = 0;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
