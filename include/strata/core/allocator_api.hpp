// The members that all allocators share.
#pragma once

#include <cstring>

#include "strata/core/typed.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {

/// `AllocatorBase`'s `Alloc` or `TryAlloc`.
using SlowPath = void* (AllocatorBase::*)(std::size_t, std::size_t, Origin);

/// The fast variant's way from an inline path to `kSlow`. Its arguments fit registers.
template <SlowPath kSlow>
[[nodiscard]] STRATA_DETAIL_NOINLINE void* AllocAfterMiss(AllocatorBase& base, std::size_t size,
                                                          std::size_t align, const char* file, int line,
                                                          const void* caller) {
  if (void* p = AllocPastDetour(size, [&] { return base.engine->AllocFast(size, align); })) return p;
  return (base.*kSlow)(size, align, {{file, line}, {}, caller != nullptr ? caller : STRATA_DETAIL_CALLER()});
}

template <SlowPath kSlow>
[[nodiscard]] STRATA_DETAIL_INLINE void* AllocSlow(AllocatorBase& base, std::size_t size, std::size_t align,
                                                   Origin origin) {
  if constexpr (kDebug) return (base.*kSlow)(size, align, origin);
  return AllocAfterMiss<kSlow>(base, size, align, origin.site.file, origin.site.line, origin.caller);
}

/// The members that need no block. `Self` provides `Base()`.
template <class Self>
class CommonApi {
 public:
  /// Releases every block at once, in time that grows with the pages. It runs no destructor but those of
  /// `NewScoped`. No other thread may be using the allocator.
  void Reset(Site site = Here()) { Shared().Reset(site); }

  /// Gives the pages that hold no block back to the page source, for other allocators.
  void Trim() { Shared().TrimAlone(Tidy::kIdle); }

  /// Followed by a null character. Lives as long as the allocator.
  [[nodiscard]] std::string_view Name() const noexcept { return Shared().name; }

  /// Any thread. O(pages) for `Heap`, `BucketAllocator` and `SnapshotHeap`, else O(1).
  [[nodiscard]] Stats GetStats() const noexcept { return Shared().GetStats(); }

  /// True when every invariant holds. O(blocks); follows the allocator's rule for threads.
  [[nodiscard]] bool Validate() const { return Shared().Validate(); }

 protected:
  [[nodiscard]] AllocatorBase& Shared() const noexcept {
    return Access::Base(static_cast<const Self&>(*this));
  }
};

/// The members of every allocator that hands out pointers. `Self` also provides `AllocFast` and `FreeFast`.
template <class Self>
class PointerApi : public CommonApi<Self> {
 public:
  /// Null on exhaustion, on an impossible size and on an alignment that is no power of two.
  [[nodiscard]] STRATA_DETAIL_INLINE void* TryAlloc(std::size_t size, std::size_t align = kDefaultAlign,
                                                    Site site = Here()) {
    return AsSource().TryTake(size, align, site);
  }

  /// Never null: a failure goes to the error handler. Size 0 gives a distinct block.
  [[nodiscard]] STRATA_DETAIL_INLINE void* Alloc(std::size_t size, std::size_t align = kDefaultAlign,
                                                 Site site = Here()) {
    return AsSource().Take(size, align, site);
  }

  /// As `TryAlloc` and `Alloc`, with `size` bytes of zeros. A large block's fresh pages are not touched.
  [[nodiscard]] void* TryAllocZeroed(std::size_t size, std::size_t align = kDefaultAlign,
                                     Site site = Here()) {
    void* p = PopZeroed(size, align);
    return p != nullptr ? p : this->Shared().TryAllocZeroed(size, align, site);
  }
  [[nodiscard]] void* AllocZeroed(std::size_t size, std::size_t align = kDefaultAlign, Site site = Here()) {
    void* p = PopZeroed(size, align);
    return p != nullptr ? p : this->Shared().AllocZeroed(size, align, site);
  }

  /// Null is ignored. A block of another allocator is an error.
  STRATA_DETAIL_INLINE void Free(void* p, Site site = Here()) { AsSource().Give(p, site); }

  /// `New<T>(args...)` allocates and constructs, and frees again if the constructor throws.
  STRATA_DETAIL_WITH_SITE(Storable T, T*, New, Make<T>)
  /// `TryNew<T>(args...)` is null on exhaustion, and then leaves its arguments alone.
  STRATA_DETAIL_WITH_SITE(Storable T, T*, TryNew, TryMake<T>)

  /// Destroys and frees, through any base with a virtual destructor. Null is ignored.
  template <Storable T>
  STRATA_DETAIL_INLINE void Delete(T* object, Site site = Here()) {
    DeleteIn(AsSource(), object, site);
  }

  /// Value-initialises `count` elements. If one throws, the earlier ones are destroyed in reverse.
  template <Storable T>
  [[nodiscard]] std::span<T> NewArray(std::size_t count, Site site = Here()) {
    return NewArrayIn<T>(AsSource(), count, site);
  }

  /// Takes the very span that `NewArray` returned.
  template <Storable T>
  void DeleteArray(std::span<T> array, Site site = Here()) {
    DeleteArrayIn(AsSource(), array, site);
  }

  /// Whether `p` lies in this allocator's pages or buffer. Safe on any address and any thread.
  [[nodiscard]] bool Owns(const void* p) const noexcept { return this->Shared().Owns(p); }

 protected:
  friend Access;

  struct OwnSource {
    [[nodiscard]] STRATA_DETAIL_INLINE void* Take(std::size_t size, std::size_t align, Origin origin) const {
      if constexpr (!kDebug) {
        if (void* p = self->AllocFast(size, align)) [[likely]] {
          return p;
        }
      }
      return NotNull(AllocSlow<&AllocatorBase::Alloc>(*Checker(), size, align, origin));
    }
    [[nodiscard]] STRATA_DETAIL_INLINE void* TryTake(std::size_t size, std::size_t align,
                                                     Origin origin) const {
      if constexpr (!kDebug) {
        if (void* p = self->AllocFast(size, align)) [[likely]] {
          return p;
        }
      }
      return AllocSlow<&AllocatorBase::TryAlloc>(*Checker(), size, align, origin);
    }
    STRATA_DETAIL_INLINE void Give(void* p, Site site) const {
      if constexpr (!kDebug) {
        if (self->FreeFast(p)) [[likely]] {
          return;
        }
      }
      Checker()->Free(p, {site.file, site.line});
    }
    [[nodiscard]] bool MayDelete(const void* p, bool maybe_base, Site site) const {
      return Checker()->MayDelete(p, maybe_base, site);
    }
    [[nodiscard]] AllocatorBase* Checker() const noexcept { return &Access::Base(*self); }
    Self* self;
  };

  [[nodiscard]] STRATA_DETAIL_INLINE void* PopZeroed(std::size_t size, std::size_t align) noexcept {
    void* p = kDebug ? nullptr : static_cast<Self*>(this)->AllocFast(size, align);
    return p != nullptr ? std::memset(p, 0, size) : nullptr;
  }

  [[nodiscard]] STRATA_DETAIL_INLINE OwnSource AsSource() noexcept { return {static_cast<Self*>(this)}; }

  template <Storable T, class... Args>
  [[nodiscard]] STRATA_DETAIL_INLINE T* Make(Site site, Args&&... args) {
    return NewIn<T>(AsSource(), OriginOf<T>(site), std::forward<Args>(args)...);
  }
  template <Storable T, class... Args>
  [[nodiscard]] STRATA_DETAIL_INLINE T* TryMake(Site site, Args&&... args) {
    return TryNewIn<T>(AsSource(), OriginOf<T>(site), std::forward<Args>(args)...);
  }
};

/// The members of the general allocators.
template <class Self>
class GeneralApi : public PointerApi<Self> {
 public:
  /// Resizes, in place where it can. Null on failure, with the block as it was. A null `p` allocates.
  [[nodiscard]] void* TryRealloc(void* p, std::size_t size, std::size_t align = kDefaultAlign,
                                 Site site = Here()) {
    return this->Shared().TryRealloc(p, size, align, site);
  }

  /// As `TryRealloc`, but a failure goes to the error handler.
  [[nodiscard]] void* Realloc(void* p, std::size_t size, std::size_t align = kDefaultAlign,
                              Site site = Here()) {
    return this->Shared().Realloc(p, size, align, site);
  }

  /// The bytes that may be used at `p`: at least what was asked for. 0 for null. O(1).
  [[nodiscard]] std::size_t UsableSize(const void* p, Site site = Here()) const {
    return this->Shared().UsableSize(p, site);
  }
};

template <class A>
concept HasBase = requires(A& allocator) {
  { Access::Base(allocator) } -> std::same_as<AllocatorBase&>;
};

}  // namespace detail

/// Any allocator, by reference: one pointer, which must not outlive it. It has the members of a general
/// allocator; `Realloc` and `UsableSize` are errors where the allocator is not one.
class AllocatorRef : public detail::GeneralApi<AllocatorRef> {
 public:
  template <detail::HasBase A>
  requires(!std::same_as<std::remove_const_t<A>, AllocatorRef>) AllocatorRef(A& allocator)
  noexcept : base_(&detail::Access::Base(allocator)) {}
  explicit AllocatorRef(detail::AllocatorBase& base) noexcept : base_(&base) {}

  [[nodiscard]] friend bool operator==(AllocatorRef a, AllocatorRef b) noexcept { return a.base_ == b.base_; }

 private:
  friend detail::Access;
  friend detail::PointerApi<AllocatorRef>;

  [[nodiscard]] detail::AllocatorBase& Base() const noexcept { return *base_; }
  [[nodiscard]] STRATA_DETAIL_INLINE void* AllocFast(std::size_t size, std::size_t align) const noexcept {
    return detail::IsDetoured() ? nullptr : base_->engine->AllocFast(size, align);
  }
  [[nodiscard]] STRATA_DETAIL_INLINE bool FreeFast(void* p) const noexcept {
    return !detail::IsDetoured() && base_->engine->FreeFast(p);
  }

  detail::AllocatorBase* base_;
};

}  // namespace STRATA_DETAIL_NAMESPACE
