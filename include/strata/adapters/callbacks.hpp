// Allocation callbacks for C libraries, in the usual shapes. Sizes may be of any integer type, which is
// deduced from the function pointer that a callback is assigned to. Blocks are aligned to 16 unless the shape
// has an alignment. A callback follows its allocator's rule for threads, and never follows the level.
#pragma once

#include <atomic>
#include <concepts>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "strata/adapters/detail/requests.hpp"
#include "strata/runtime/level.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// What a callback does when its allocator cannot serve it.
enum class OnFailure {
  kReturnNull,   ///< For a library that checks for null. A failed realloc leaves the block as it was.
  kCallHandler,  ///< For one that does not: the error handler runs, and null is never returned.
};

/// The user pointer that makes `UserFirstCallbacks` and `UserLastCallbacks` use `allocator`, which must
/// outlive the library's last block. A null user pointer stands for `Resident()`.
template <detail::Lasting A>
requires GeneralAllocator<std::remove_cvref_t<A>>
[[nodiscard]] void* UserPointer(A&& allocator) noexcept { return &detail::Access::Base(allocator); }

namespace detail {

template <class T>
concept Enum = std::is_enum_v<T>;

/// What is negative or too wide becomes a size that every allocator refuses.
template <std::integral N>
[[nodiscard]] constexpr std::size_t ToSize(N n) noexcept {
  return std::in_range<std::size_t>(n) ? static_cast<std::size_t>(n) : SIZE_MAX;
}

[[nodiscard]] inline AllocatorBase& FromUser(void* user) noexcept {
  return user != nullptr ? *static_cast<AllocatorBase*>(user) : Access::Base(Resident());
}

/// One call from a library. A default argument is evaluated in the callback, so the return address is the
/// library's even where nothing is inlined.
class HostCall {
 public:
  STRATA_DETAIL_INLINE HostCall(void* user, OnFailure on_failure, Site site = {},
                                const void* caller = STRATA_DETAIL_DEBUG_CALLER()) noexcept
      : allocator_(FromUser(user)),
        may_fail_(on_failure == OnFailure::kReturnNull),
        origin_(site, {}, caller) {}

  [[nodiscard]] STRATA_DETAIL_INLINE void* Alloc(std::size_t size, std::size_t align = kDefaultAlign) const {
    AllocatorRef allocator(allocator_);
    const auto source = Access::SourceOf(allocator);
    return may_fail_ ? source.TryTake(size, align, origin_) : source.Take(size, align, origin_);
  }
  [[nodiscard]] void* Calloc(std::size_t count, std::size_t size) const {
    size = Product(count, size);
    if (size >= tune::kLeastSparse)
      return may_fail_ ? allocator_.TryAllocZeroed(size, kDefaultAlign, origin_)
                       : allocator_.AllocZeroed(size, kDefaultAlign, origin_);
    void* p = Alloc(size);
    return p != nullptr ? std::memset(p, 0, size) : nullptr;
  }
  [[nodiscard]] void* Realloc(void* p, std::size_t size, std::size_t align = kDefaultAlign) const {
    return may_fail_ ? allocator_.TryRealloc(p, size, align, origin_)
                     : allocator_.Realloc(p, size, align, origin_);
  }
  [[nodiscard]] void* ReallocOrFree(void* p, std::size_t size, std::size_t align = kDefaultAlign) const {
    if (size != 0) return Realloc(p, size, align);
    AllocatorRef(allocator_).Free(p, origin_.site);
    return nullptr;
  }

 private:
  AllocatorBase& allocator_;
  bool may_fail_;
  Origin origin_;
};

/// Null does not touch the allocator, which may be gone by the time that a static destructor frees nothing.
inline void FreeForHost(void* user, void* p, Site site = {}) {
  if (p != nullptr) AllocatorRef(FromUser(user)).Free(p, site);
}

}  // namespace detail

/// Callbacks whose first parameter is a `UserPointer`, as in zlib, Lua and Vulkan.
template <OnFailure kOnFailure = OnFailure::kReturnNull>
struct UserFirstCallbacks {
  /// Size 0, in `Realloc` too, gives a distinct block. `Calloc` zeroes, and refuses a product that overflows.
  template <std::integral N>
  [[nodiscard]] static void* Alloc(void* user, N size) {
    return detail::HostCall(user, kOnFailure).Alloc(detail::ToSize(size));
  }
  template <std::integral N, std::integral M>
  [[nodiscard]] static void* Calloc(void* user, N count, M size) {
    return detail::HostCall(user, kOnFailure).Calloc(detail::ToSize(count), detail::ToSize(size));
  }
  template <std::integral N>
  [[nodiscard]] static void* AllocZeroed(void* user, N size) {
    return detail::HostCall(user, kOnFailure).Calloc(1, detail::ToSize(size));
  }
  template <std::integral N>
  [[nodiscard]] static void* Realloc(void* user, void* p, N size) {
    return detail::HostCall(user, kOnFailure).Realloc(p, detail::ToSize(size));
  }
  static void Free(void* user, void* p) { detail::FreeForHost(user, p); }
  /// For a library that passes the block's size, which is ignored.
  template <std::integral N>
  static void SizedFree(void* user, void* p, N /*size*/) {
    detail::FreeForHost(user, p);
  }

  /// Any power-of-two alignment. `AlignedRealloc` to size 0 frees and returns null. A trailing enum, such as
  /// Vulkan's allocation scope, is ignored.
  template <std::integral N, std::integral M, detail::Enum... Ignored>
  [[nodiscard]] static void* AlignedAlloc(void* user, N size, M align, Ignored... /*ignored*/) {
    return detail::HostCall(user, kOnFailure).Alloc(detail::ToSize(size), detail::ToSize(align));
  }
  template <std::integral N, std::integral M, detail::Enum... Ignored>
  [[nodiscard]] static void* AlignedRealloc(void* user, void* p, N size, M align, Ignored... /*ignored*/) {
    return detail::HostCall(user, kOnFailure).ReallocOrFree(p, detail::ToSize(size), detail::ToSize(align));
  }

  /// The library's file and line reach errors and leak reports. `file` may be null.
  template <std::integral N, std::integral L>
  [[nodiscard]] static void* AllocAt(void* user, N size, const char* file, L line) {
    return detail::HostCall(user, kOnFailure, {file, static_cast<int>(line)}).Alloc(detail::ToSize(size));
  }
  template <std::integral N, std::integral L>
  [[nodiscard]] static void* ReallocAt(void* user, void* p, N size, const char* file, L line) {
    return detail::HostCall(user, kOnFailure, {file, static_cast<int>(line)})
        .Realloc(p, detail::ToSize(size));
  }
  template <std::integral L>
  static void FreeAt(void* user, void* p, const char* file, L line) {
    detail::FreeForHost(user, p, {file, static_cast<int>(line)});
  }

  /// For a library that asks without its user pointer. 0 for null. While a general allocator with a `.buffer`
  /// exists it takes a lock, which that of `BoundCallbacks` does not.
  [[nodiscard]] static std::size_t UsableSize(const void* p) { return detail::UsableSizeAnywhere(p); }

  /// A `lua_Alloc`: size 0 frees and returns null, and shrinking never fails.
  [[nodiscard]] static void* Lua(void* user, void* p, std::size_t /*old_size*/, std::size_t size) {
    return detail::HostCall(user, kOnFailure).ReallocOrFree(p, size);
  }
};

/// The plain calls of `UserFirstCallbacks`, with the `UserPointer` last.
template <OnFailure kOnFailure = OnFailure::kReturnNull>
struct UserLastCallbacks {
  template <std::integral N>
  [[nodiscard]] static void* Alloc(N size, void* user) {
    return detail::HostCall(user, kOnFailure).Alloc(detail::ToSize(size));
  }
  template <std::integral N>
  [[nodiscard]] static void* Realloc(void* p, N size, void* user) {
    return detail::HostCall(user, kOnFailure).Realloc(p, detail::ToSize(size));
  }
  static void Free(void* p, void* user) { detail::FreeForHost(user, p); }
  template <std::integral N>
  static void SizedFree(void* p, N /*size*/, void* user) {
    detail::FreeForHost(user, p);
  }
};

namespace detail {

template <class S>
concept QuickJsState = requires(S state) {
  { state.opaque } -> std::convertible_to<void*>;
  state.malloc_count += state.malloc_size + state.malloc_limit;
};

}  // namespace detail

/// For `JSMallocFunctions` in the original QuickJS, whose hooks keep the counts that drive its garbage
/// collector and its limit. The runtime's opaque pointer is a `UserPointer`. QuickJS-ng takes
/// `UserFirstCallbacks`.
struct QuickJsCallbacks {
  template <detail::QuickJsState S>
  [[nodiscard]] static void* Alloc(S* state, std::size_t size) {
    return Realloc(state, nullptr, detail::Max(size, 1));
  }
  template <detail::QuickJsState S>
  static void Free(S* state, void* p) {
    if (p != nullptr) static_cast<void>(Realloc(state, p, 0));
  }
  /// Size 0 frees and returns null.
  template <detail::QuickJsState S>
  [[nodiscard]] static void* Realloc(S* state, void* p, std::size_t size) {
    detail::AllocatorBase& allocator = detail::FromUser(state->opaque);
    const std::size_t old_size = allocator.UsableSize(p, {});
    if (size > old_size && detail::Sum(state->malloc_size, size - old_size) > state->malloc_limit)
      return nullptr;
    const detail::HostCall call(state->opaque, OnFailure::kReturnNull);
    void* moved = p == nullptr && size != 0 ? call.Alloc(size) : call.ReallocOrFree(p, size);
    if (moved == nullptr && size != 0) return nullptr;
    state->malloc_count += std::size_t{moved != nullptr} - std::size_t{p != nullptr};
    state->malloc_size += allocator.UsableSize(moved, {}) - old_size;
    return moved;
  }
  [[nodiscard]] static std::size_t UsableSize(const void* p) { return UserFirstCallbacks<>::UsableSize(p); }
};

/// The calls of `UserFirstCallbacks` for a library that has no user pointer, as SDL, SQLite and Bullet have
/// none. `Tag` is any type, and gives each library a binding of its own.
template <class Tag, OnFailure kOnFailure = OnFailure::kReturnNull>
class BoundCallbacks {
 public:
  /// Chooses the allocator, which is `Resident()` until then. Call it while the library holds no block, and
  /// in the module that hands over the callbacks.
  template <detail::Lasting A>
  requires GeneralAllocator<std::remove_cvref_t<A>> STRATA_DETAIL_PER_MODULE static void Bind(
      A&& allocator) noexcept {
    user_.store(UserPointer(std::forward<A>(allocator)), std::memory_order_release);
  }

  template <std::integral N>
  [[nodiscard]] STRATA_DETAIL_PER_MODULE static void* Alloc(N size) {
    return Call().Alloc(detail::ToSize(size));
  }
  template <std::integral N, std::integral M>
  [[nodiscard]] STRATA_DETAIL_PER_MODULE static void* Calloc(N count, M size) {
    return Call().Calloc(detail::ToSize(count), detail::ToSize(size));
  }
  template <std::integral N>
  [[nodiscard]] STRATA_DETAIL_PER_MODULE static void* AllocZeroed(N size) {
    return Call().Calloc(1, detail::ToSize(size));
  }
  template <std::integral N>
  [[nodiscard]] STRATA_DETAIL_PER_MODULE static void* Realloc(void* p, N size) {
    return Call().Realloc(p, detail::ToSize(size));
  }
  STRATA_DETAIL_PER_MODULE static void Free(void* p) { detail::FreeForHost(User(), p); }
  template <std::integral N>
  STRATA_DETAIL_PER_MODULE static void SizedFree(void* p, N /*size*/) {
    detail::FreeForHost(User(), p);
  }

  template <std::integral N, std::integral M>
  [[nodiscard]] STRATA_DETAIL_PER_MODULE static void* AlignedAlloc(N size, M align) {
    return Call().Alloc(detail::ToSize(size), detail::ToSize(align));
  }
  template <std::integral N, std::integral M>
  [[nodiscard]] STRATA_DETAIL_PER_MODULE static void* AlignedRealloc(void* p, N size, M align) {
    return Call().ReallocOrFree(p, detail::ToSize(size), detail::ToSize(align));
  }

  template <std::integral N, std::integral L>
  [[nodiscard]] STRATA_DETAIL_PER_MODULE static void* AllocAt(N size, const char* file, L line) {
    return Call({file, static_cast<int>(line)}).Alloc(detail::ToSize(size));
  }
  template <std::integral N, std::integral L>
  [[nodiscard]] STRATA_DETAIL_PER_MODULE static void* ReallocAt(void* p, N size, const char* file, L line) {
    return Call({file, static_cast<int>(line)}).Realloc(p, detail::ToSize(size));
  }
  template <std::integral L>
  STRATA_DETAIL_PER_MODULE static void FreeAt(void* p, const char* file, L line) {
    detail::FreeForHost(User(), p, {file, static_cast<int>(line)});
  }

  /// The bytes that may be used at `p`, or the most that `N` holds if that is less. 0 for null.
  template <std::integral N = std::size_t>
  [[nodiscard]] STRATA_DETAIL_PER_MODULE static N UsableSize(void* p) {
    const std::size_t size = detail::FromUser(User()).UsableSize(p, {});
    return std::in_range<N>(size) ? static_cast<N>(size) : (std::numeric_limits<N>::max)();
  }
  template <std::integral N = std::size_t, std::same_as<const void> Block>
  [[nodiscard]] STRATA_DETAIL_PER_MODULE static N UsableSize(Block* p) {
    return UsableSize<N>(const_cast<void*>(p));
  }

 private:
  [[nodiscard]] STRATA_DETAIL_PER_MODULE static void* User() noexcept {
    return user_.load(std::memory_order_acquire);
  }
  [[nodiscard]] STRATA_DETAIL_PER_MODULE STRATA_DETAIL_INLINE static detail::HostCall Call(
      Site site = {}, const void* caller = STRATA_DETAIL_DEBUG_CALLER()) noexcept {
    return {User(), kOnFailure, site, caller};
  }

  STRATA_DETAIL_PER_MODULE static constinit inline std::atomic<void*> user_{nullptr};
};

}  // namespace STRATA_DETAIL_NAMESPACE
