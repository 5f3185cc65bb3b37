#pragma once

#include "strata/allocators/detail/assembled.hpp"
#include "strata/allocators/detail/bump_core.hpp"
#include "strata/allocators/detail/scoped_api.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {

class StackEngine final : public Engine {
 public:
  static constexpr Traits kTraits{.kind = "StackAllocator", .bump = true};

  class Marker {
    friend StackEngine;
    std::uint64_t allocator_id_ = 0;
    std::size_t position_ = 0;
    const Finalizer* newest_ = nullptr;
    std::size_t finalizers_ = 0;
    std::size_t blocks_ = 0;  ///< Counted only in the debug variant.
    std::size_t samples_ = 0;
  };

  explicit StackEngine(AllocatorBase& owner, std::size_t least_growth = tune::kLeastStackGrowth) noexcept;

  [[nodiscard]] STRATA_DETAIL_INLINE void* AllocFast(std::size_t size, std::size_t align) noexcept override {
    return core_.AllocFast(size, align);
  }
  [[nodiscard]] STRATA_DETAIL_INLINE bool FreeFast(void* p) noexcept override {
    return owner_.MayHoldBlockAt(p);
  }
  void FillShortcut(Shortcut& shortcut) noexcept override { shortcut.window = &core_.OpenWindow(); }
  void DisableFastPaths() noexcept { core_.DisableFastPaths(); }

  [[nodiscard]] Marker Mark();
  void Rewind(const Marker& marker, Site site);
  /// Releases every block if moving the top is all that it takes. Otherwise false, with nothing done.
  [[nodiscard]] STRATA_DETAIL_INLINE bool EmptyFast() noexcept {
    if (kDebug || finalizers_ != 0 || core_.HasSeveralChunks() || owner_.has_guests.Get() ||
        owner_.has_guarded.Get() || (owner_.sampled.any.Get() && IsDetoured())) {
      return false;
    }
    core_.RewindOnlyChunk();
    return true;
  }
  [[nodiscard]] bool HasSeveralChunks() const noexcept { return core_.HasSeveralChunks(); }
  void Remember(Finalizer* finalizer);

  Result<void> Alloc(std::size_t size, std::size_t align) noexcept override;
  [[nodiscard]] bool Free(void* p) noexcept override;
  [[nodiscard]] bool TakeBackLast(void* p, std::size_t size, std::size_t align) noexcept override;
  void Clear() noexcept override;
  [[nodiscard]] Usage Count() noexcept override;
  [[nodiscard]] STRATA_DETAIL_COLD bool Validate() noexcept override;
  void Trim(Tidy tidy) noexcept override;
  void Finalize() noexcept override;

 private:
  [[nodiscard]] bool IsOutdated(const Marker& marker);
  void FinalizeDownTo(std::size_t count);

  BumpCore core_;
  AllocatorBase& owner_;
  Finalizer* newest_ = nullptr;
  std::size_t finalizers_ = 0;
};

}  // namespace detail

class Level;

/// Allocates by moving a pointer, and releases back to a marker. `Free` does nothing. O(1), no header. One
/// thread at a time.
class StackAllocator : public detail::Assembled<detail::StackEngine, detail::ScopedApi> {
 public:
  /// A place in one stack. Cheap to copy.
  using Marker = detail::StackEngine::Marker;

  explicit StackAllocator(const Options& options = {}) : Assembled(options, Role{}) {}

  /// The present top.
  [[nodiscard]] Marker Mark() const { return engine_.Mark(); }

  /// Releases every block allocated since `marker` was taken, running scoped destructors newest first.
  /// O(1) without such destructors. A marker above the top, or of another stack, is an error. One that was
  /// once above the top must not be used again, and that is not always caught.
  void Rewind(const Marker& marker, Site site = Here()) { engine_.Rewind(marker, site); }

  /// Enough bytes, at any address, for `count` blocks of `size`.
  [[nodiscard]] static constexpr std::size_t BufferSize(std::size_t size, std::size_t count,
                                                        std::size_t align = detail::kDefaultAlign) noexcept {
    return detail::BumpCore::BufferFor(size, count, align);
  }

 private:
  friend Level;
  explicit StackAllocator(detail::AllocatorBase& level)
      : Assembled({.name = level.name}, Role{.level = &level}) {}
};

}  // namespace STRATA_DETAIL_NAMESPACE
