#pragma once

#include "strata/allocators/detail/assembled.hpp"
#include "strata/allocators/detail/fixed_engine.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// Blocks for objects of one type, growing up to its budget. O(1), no header. One thread at a time. Its
/// pages go back on `Reset`, and on `Trim` when it is empty.
template <detail::Storable T>
class Pool : public detail::Assembled<detail::FixedEngine, detail::PointerApi> {
  using Shared = detail::Assembled<detail::FixedEngine, detail::PointerApi>;

 public:
  explicit Pool(const Options& options = {})
      : Shared(options, {.traits = {.kind = "Pool"}}, ShapeFor(sizeof(T), SIZE_MAX, alignof(T))) {}

  /// `New(args...)` makes a `T`, and `New<U>(args...)` any other type that fits a block.
  STRATA_DETAIL_WITH_SITE(detail::Storable U = T, U*, New, MakeHere<U>)

  /// As for any allocator, but the default alignment is that of its blocks.
  [[nodiscard]] void* TryAlloc(std::size_t size, std::size_t align = kAlign, Site site = Here()) {
    return Shared::TryAlloc(size, align, site);
  }
  [[nodiscard]] void* Alloc(std::size_t size, std::size_t align = kAlign, Site site = Here()) {
    return Shared::Alloc(size, align, site);
  }
  [[nodiscard]] void* TryAllocZeroed(std::size_t size, std::size_t align = kAlign, Site site = Here()) {
    return Shared::TryAllocZeroed(size, align, site);
  }
  [[nodiscard]] void* AllocZeroed(std::size_t size, std::size_t align = kAlign, Site site = Here()) {
    return Shared::AllocZeroed(size, align, site);
  }

  /// Enough bytes, at any address, for `count` objects. A smaller size or alignment than `T`'s saves nothing.
  [[nodiscard]] static constexpr std::size_t BufferSize(std::size_t size, std::size_t count,
                                                        std::size_t align = alignof(T)) noexcept {
    return ShapeFor(detail::Max(size, sizeof(T)), count, detail::Max(align, alignof(T))).BufferSize();
  }

 private:
  static constexpr std::size_t kAlign = detail::Max(
      alignof(T), sizeof(T) % detail::kDefaultAlign == 0 ? detail::kDefaultAlign : alignof(void*));

  [[nodiscard]] static constexpr detail::FixedEngine::Shape ShapeFor(std::size_t size, std::size_t count,
                                                                     std::size_t align) noexcept {
    return {size, detail::Max(align, kAlign), count};
  }

  // Skips the test of size and alignment, which is settled at compile time.
  struct FittingSource : Shared::OwnSource {
    [[nodiscard]] STRATA_DETAIL_INLINE void* Take(std::size_t size, std::size_t align,
                                                  detail::Origin origin) const {
      if (!kDebug && size <= sizeof(T) && align <= kAlign && !detail::IsDetoured()) [[likely]] {
        if (void* p = detail::Access::EngineOf(*this->self).PopFast()) [[likely]] {
          return p;
        }
      }
      return detail::NotNull(
          detail::AllocSlow<&detail::AllocatorBase::Alloc>(*this->Checker(), size, align, origin));
    }
  };

  template <detail::Storable U, class... Args>
  [[nodiscard]] STRATA_DETAIL_INLINE U* MakeHere(Site site, Args&&... args) {
    return detail::NewIn<U>(FittingSource{this->AsSource()}, detail::OriginOf<U>(site),
                            std::forward<Args>(args)...);
  }
};

}  // namespace STRATA_DETAIL_NAMESPACE
