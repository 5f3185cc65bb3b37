#pragma once

#include "strata/allocators/detail/assembled.hpp"
#include "strata/allocators/handle.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {

template <class T>
concept Relocatable = Storable<T> &&
    (std::is_trivially_copyable_v<T> || std::is_nothrow_move_constructible_v<std::remove_cv_t<T>>);

/// A move constructor never sees overlap: where two places overlap, the object goes by way of the call stack.
/// One too large for that moves only where they do not.
template <Relocatable T>
struct RelocatorOf {
  static constexpr bool kFitsStack = sizeof(T) <= 16 * kKiB;

  static void MoveOne(void* to, T* from) noexcept {
    ::new (to) T(std::move(*from));
    from->~T();
  }

  static void MoveAll(void* to, void* from, std::size_t bytes) noexcept {
    const bool overlap = Address(from) - Address(to) < sizeof(T);
    for (std::size_t offset = 0; offset != bytes; offset += sizeof(T)) {
      T* source = std::launder(Pointer<T>(Address(from) + offset));
      alignas(T) std::byte detour[kFitsStack ? sizeof(T) : 1];
      if constexpr (kFitsStack) {
        if (overlap) {
          MoveOne(detour, source);
          source = std::launder(reinterpret_cast<T*>(detour));
        }
      }
      MoveOne(Pointer(Address(to) + offset), source);
    }
  }

  STRATA_DETAIL_PER_MODULE static constexpr Relocator kValue{MoveAll, kFitsStack ? 0 : sizeof(T)};
};

template <Relocatable T>
[[nodiscard]] constexpr const Relocator* RelocatorFor() noexcept {
  if constexpr (std::is_trivially_copyable_v<T>) {
    return nullptr;
  } else {
    return &RelocatorOf<std::remove_cv_t<T>>::kValue;
  }
}

/// Destroys and frees. A null `arena` is whichever the handle names.
template <class T>
void DeleteHandle(Handle<T> handle, const ArenaEngine* arena, Site site) {
  using Element = std::remove_extent_t<T>;
  const HandleId id = HandleAccess::IdOf(handle);
  const Slot slot = ArenaEngine::BeginDelete(id, arena, site);
  if (slot.object == nullptr) return;
  DestroyBackwards(static_cast<Element*>(slot.object), slot.size / sizeof(Element));
  ArenaEngine::Release(id, site);
}

}  // namespace detail

/// Movable objects and arrays behind handles, so that holes can be closed. O(1) apart from moves. One thread
/// at a time. A type must be trivially copyable or have a `noexcept` move constructor. An allocation that
/// fails only because of holes compacts and tries again. Under a `Scope`, it gives blocks that never move.
class HandleArena : public detail::Assembled<detail::ArenaEngine, detail::CommonApi> {
 public:
  explicit HandleArena(const Options& options = {}) : Assembled(options, Role{}) {}

  /// Raw bytes. Empty on exhaustion, on an impossible size and on an alignment that is no power of two.
  [[nodiscard]] Handle<std::byte[]> TryAlloc(std::size_t size, std::size_t align = detail::kDefaultAlign,
                                             Site site = Here()) {
    void* memory = base_.TryAlloc(size, align, site);
    return memory != nullptr ? Adopt<std::byte[]>(memory, size, align, site, [] {}) : Handle<std::byte[]>();
  }
  /// Never empty: a failure goes to the error handler.
  [[nodiscard]] Handle<std::byte[]> Alloc(std::size_t size, std::size_t align = detail::kDefaultAlign,
                                          Site site = Here()) {
    return Adopt<std::byte[]>(base_.Alloc(size, align, site), size, align, site, [] {});
  }
  void Free(Handle<std::byte[]> handle, Site site = Here()) { Delete(handle, site); }

  /// `New<T>(args...)`. The object is pinned while it is built. The allocation may move other objects, so
  /// pin any that an argument refers to.
  STRATA_DETAIL_WITH_SITE(detail::Relocatable T, Handle<T>, New, Make<T>)
  /// `TryNew<T>(args...)` is empty on exhaustion.
  STRATA_DETAIL_WITH_SITE(detail::Relocatable T, Handle<T>, TryNew, TryMake<T>)

  /// Value-initialises `count` elements. If one throws, the earlier ones are destroyed in reverse.
  template <detail::Relocatable T>
  [[nodiscard]] Handle<T[]> NewArray(std::size_t count, Site site = Here()) {
    const std::size_t size = detail::Product(count, sizeof(T));
    void* memory = base_.Alloc(size, alignof(T), detail::OriginOf<T>(site));
    return Adopt<T[]>(memory, size, alignof(T), site, [&] { detail::ConstructArrayAt<T>(memory, count); });
  }

  /// An empty handle is ignored. One that is stale, pinned or another arena's is an error.
  template <class T>
  void Delete(Handle<T> handle, Site site = Here()) {
    detail::DeleteHandle(handle, &engine_, site);
  }
  template <class T>
  void DeleteArray(Handle<T[]> handle, Site site = Here()) {
    Delete(handle, site);
  }

  /// Whether the handle is live and this arena's.
  template <class T>
  [[nodiscard]] bool Owns(Handle<T> handle) const noexcept {
    return detail::ArenaOf(detail::HandleAccess::IdOf(handle)) == &engine_ && handle.Get() != nullptr;
  }
  /// Whether `p` lies in this arena's pages or buffer.
  [[nodiscard]] bool Owns(const void* p) const noexcept { return base_.Owns(p); }

  /// Moves objects down until `max_bytes` have moved, passing that by at most one object, releases the pages
  /// that this empties, and returns the bytes moved. It also stops after looking at `max_bytes / 16` objects
  /// (16,384 at least), so 0 means "compact" unless that many in a row had no hole to move into.
  std::size_t Compact(std::size_t max_bytes = SIZE_MAX) { return engine_.Compact(max_bytes); }

  /// Enough bytes, at any address, for `count` objects of `size` and their slots.
  [[nodiscard]] static constexpr std::size_t BufferSize(std::size_t size, std::size_t count,
                                                        std::size_t align = detail::kDefaultAlign) noexcept {
    return detail::ArenaEngine::BufferFor(size, count, align);
  }

 private:
  friend detail::HandleAccess;

  template <class T, std::invocable Build>
  [[nodiscard]] Handle<T> Adopt(void* memory, std::size_t size, std::size_t align, Site site, Build build) {
    const detail::HandleId id =
        engine_.Bind(memory, size, align, detail::RelocatorFor<std::remove_extent_t<T>>());
    detail::Undo undo([&] { detail::ArenaEngine::Release(id, site); });
    build();
    undo.Cancel();
    static_cast<void>(detail::ArenaEngine::Touch(id, -1));
    return detail::HandleAccess::Make<T>(id);
  }

  template <detail::Relocatable T, class... Args>
  [[nodiscard]] Handle<T> Make(Site site, Args&&... args) {
    return Construct<T>(base_.Alloc(sizeof(T), alignof(T), detail::OriginOf<T>(site)), site,
                        std::forward<Args>(args)...);
  }
  template <detail::Relocatable T, class... Args>
  [[nodiscard]] Handle<T> TryMake(Site site, Args&&... args) {
    void* memory = base_.TryAlloc(sizeof(T), alignof(T), detail::OriginOf<T>(site));
    return memory != nullptr ? Construct<T>(memory, site, std::forward<Args>(args)...) : Handle<T>();
  }
  template <detail::Relocatable T, class... Args>
  [[nodiscard]] Handle<T> Construct(void* memory, Site site, Args&&... args) {
    return Adopt<T>(memory, sizeof(T), alignof(T), site,
                    [&] { detail::ConstructAt<T>(memory, std::forward<Args>(args)...); });
  }
};

}  // namespace STRATA_DETAIL_NAMESPACE
