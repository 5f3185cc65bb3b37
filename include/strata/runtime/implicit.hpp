// The implicit API: calls that go to the innermost level or scope of the calling thread.
#pragma once

#include <memory>

#include "strata/allocators/heap.hpp"
#include "strata/runtime/frames.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {

// They take an `Origin` in parts, which fit registers, so that the inline path prepares nothing.
[[nodiscard]] void* AllocMiss(std::size_t size, std::size_t align, const char* file, int line,
                              const void* caller, Origin::Kept contents);
[[nodiscard]] void* TryAllocMiss(std::size_t size, std::size_t align, const char* file, int line,
                                 const void* caller, Origin::Kept contents);
/// `page` is that of `p`, or null if that is not known.
void FreeMiss(void* p, const char* file = "", int line = 0, Page* page = nullptr);

/// Null where the request has to take the long way.
[[nodiscard]] STRATA_DETAIL_INLINE void* PopCurrent(std::size_t size, std::size_t align) noexcept {
  if constexpr (kDebug) return nullptr;
  ThreadState* thread = ThisThread();
  if (const std::size_t request = BucketRequest(size, align); request < thread->shortcut.bucket_limit)
      [[likely]] {
    Assume(request <= kLargestBucket);
    return PopSmall(thread, thread->shortcut.cache, request);
  }
  return IsDetoured() ? nullptr : thread->shortcut.window->Bump(size, align);
}

struct ImplicitSource {
  [[nodiscard]] STRATA_DETAIL_INLINE static void* Take(std::size_t size, std::size_t align, Origin origin) {
    if (void* p = PopCurrent(size, align)) [[likely]] {
      return p;
    }
    return NotNull(
        AllocMiss(size, align, origin.site.file, origin.site.line, origin.caller, origin.KeptContents()));
  }
  [[nodiscard]] STRATA_DETAIL_INLINE static void* TryTake(std::size_t size, std::size_t align,
                                                          Origin origin) {
    void* p = PopCurrent(size, align);
    return p != nullptr ? p
                        : TryAllocMiss(size, align, origin.site.file, origin.site.line, origin.caller,
                                       origin.KeptContents());
  }
  STRATA_DETAIL_INLINE static void Give(void* p, Site site) {
    Page* page = nullptr;
    if (kDebug || !FindNearPage(p, page) || !PushLocal(page, p)) [[unlikely]] {
      FreeMiss(p, site.file, site.line, page);
    }
  }
  [[nodiscard]] static bool MayDelete(const void* p, bool maybe_base, Site site) {
    if constexpr (kDebug) return tracking::MayDelete(nullptr, p, maybe_base, site);
    return true;
  }
  [[nodiscard]] static AllocatorBase* Checker() noexcept { return nullptr; }
};

template <Storable T, class... Args>
[[nodiscard]] STRATA_DETAIL_INLINE T* NewImplicit(Site site, Args&&... args) {
  return NewIn<T>(ImplicitSource{}, OriginOf<T>(site), std::forward<Args>(args)...);
}

template <Storable T, class... Args>
[[nodiscard]] STRATA_DETAIL_INLINE T* TryNewImplicit(Site site, Args&&... args) {
  return TryNewIn<T>(ImplicitSource{}, OriginOf<T>(site), std::forward<Args>(args)...);
}

/// A report of misuse names where the object was made; where its `UniquePtr` died is not known.
struct ImplicitDelete {
  template <Storable T>
  void operator()(T* object) const {
    DeleteIn(ImplicitSource{}, object, {});
  }
};

template <Storable T, class... Args>
[[nodiscard]] std::unique_ptr<T, ImplicitDelete> NewUnique(Site site, Args&&... args) {
  return std::unique_ptr<T, ImplicitDelete>(NewImplicit<T>(site, std::forward<Args>(args)...));
}

template <Relocatable T, class... Args>
[[nodiscard]] Handle<T> NewInArena(Site site, Args&&... args) {
  return HandleAccess::New<T>(Arena(), site, std::forward<Args>(args)...);
}

}  // namespace detail

/// Never null: a failure goes to the error handler. Size 0 gives a distinct block.
[[nodiscard]] STRATA_DETAIL_INLINE void* Alloc(std::size_t size, std::size_t align = detail::kDefaultAlign,
                                               Site site = Here()) {
  return detail::ImplicitSource::Take(size, align, site);
}

/// Null on exhaustion, on an impossible size and on an alignment that is no power of two.
[[nodiscard]] STRATA_DETAIL_INLINE void* TryAlloc(std::size_t size, std::size_t align = detail::kDefaultAlign,
                                                  Site site = Here()) {
  return detail::ImplicitSource::TryTake(size, align, site);
}

/// As `Alloc` and `TryAlloc`, with `size` bytes of zeros. A large block's fresh pages are not touched.
[[nodiscard]] void* AllocZeroed(std::size_t size, std::size_t align = detail::kDefaultAlign,
                                Site site = Here());
[[nodiscard]] void* TryAllocZeroed(std::size_t size, std::size_t align = detail::kDefaultAlign,
                                   Site site = Here());

/// Finds the owner from the address, in O(1), and follows its rule for threads. Null is ignored; a foreign
/// pointer is an error.
STRATA_DETAIL_INLINE void Free(void* p, Site site = Here()) { detail::ImplicitSource::Give(p, site); }

/// Resizes within the block's own allocator, which must be a general one. A null `p` allocates. A failure
/// goes to the error handler, with the block as it was.
[[nodiscard]] void* Realloc(void* p, std::size_t size, std::size_t align = detail::kDefaultAlign,
                            Site site = Here());

/// As `Realloc`, but null on failure.
[[nodiscard]] void* TryRealloc(void* p, std::size_t size, std::size_t align = detail::kDefaultAlign,
                               Site site = Here());

/// The bytes that may be used at `p`, a block of a general allocator. 0 for null.
[[nodiscard]] std::size_t UsableSize(const void* p, Site site = Here());

/// Whether `p` lies in the pages of any allocator. Safe on any address.
[[nodiscard]] inline bool Owns(const void* p) noexcept { return detail::OwnerOf(p) != nullptr; }

/// `New<T>(args...)` allocates and constructs, and frees again if the constructor throws.
STRATA_DETAIL_WITH_SITE(detail::Storable T, T*, New, detail::NewImplicit<T>)
/// `TryNew<T>(args...)` is null on exhaustion, and then leaves its arguments alone.
STRATA_DETAIL_WITH_SITE(detail::Storable T, T*, TryNew, detail::TryNewImplicit<T>)

/// Destroys and frees, through any base with a virtual destructor. Null is ignored.
template <detail::Storable T>
STRATA_DETAIL_INLINE void Delete(T* object, Site site = Here()) {
  detail::DeleteIn(detail::ImplicitSource{}, object, site);
}

/// Value-initialises `count` elements. If one throws, the earlier ones are destroyed in reverse.
template <detail::Storable T>
[[nodiscard]] std::span<T> NewArray(std::size_t count, Site site = Here()) {
  return detail::NewArrayIn<T>(detail::ImplicitSource{}, count, site);
}

/// Takes the very span that `NewArray` returned.
template <detail::Storable T>
void DeleteArray(std::span<T> array, Site site = Here()) {
  detail::DeleteArrayIn(detail::ImplicitSource{}, array, site);
}

/// `NewHandle<T>(args...)` makes a movable object in `Arena()`.
STRATA_DETAIL_WITH_SITE(detail::Relocatable T, Handle<T>, NewHandle, detail::NewInArena<T>)

/// Deletes an object or an array of any arena. An empty handle is ignored; a stale or pinned one is an error.
template <class T>
void Delete(Handle<T> handle, Site site = Here()) {
  detail::DeleteHandle(handle, nullptr, site);
}

/// One pointer wide. It must die before the level of its object does.
template <detail::Storable T>
using UniquePtr = std::unique_ptr<T, detail::ImplicitDelete>;

/// `MakeUnique<T>(args...)` is `New<T>` with an owner.
STRATA_DETAIL_WITH_SITE(detail::Storable T, UniquePtr<T>, MakeUnique, detail::NewUnique<T>)

}  // namespace STRATA_DETAIL_NAMESPACE
