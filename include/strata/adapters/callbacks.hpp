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
    void* p = Alloc(Product(count, size));
    return p != nullptr ? std::memset(p, 0, count * size) : nullptr;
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

/// The calls of `UserFirstCallbacks` for a library that has no user pointer, as SDL, SQLite and Bullet have
/// none. `Tag` is any type, and gives each library a binding of its own.
template <class Tag, OnFailure kOnFailure = OnFailure::kReturnNull>
class BoundCallbacks {
 public:
  /// Chooses the allocator, which is `Resident()` until then. Call it while the library holds no block, and
  /// in the module that hands over the callbacks.
  template <detail::Lasting A>
  requires GeneralAllocator<std::remove_cvref_t<A>>
  static void Bind(A&& allocator) noexcept {
    user_.store(UserPointer(std::forward<A>(allocator)), std::memory_order_release);
  }

  template <std::integral N>
  [[nodiscard]] static void* Alloc(N size) {
    return Call().Alloc(detail::ToSize(size));
  }
  template <std::integral N, std::integral M>
  [[nodiscard]] static void* Calloc(N count, M size) {
    return Call().Calloc(detail::ToSize(count), detail::ToSize(size));
  }
  template <std::integral N>
  [[nodiscard]] static void* Realloc(void* p, N size) {
    return Call().Realloc(p, detail::ToSize(size));
  }
  static void Free(void* p) { detail::FreeForHost(User(), p); }
  template <std::integral N>
  static void SizedFree(void* p, N /*size*/) {
    detail::FreeForHost(User(), p);
  }

  template <std::integral N, std::integral M>
  [[nodiscard]] static void* AlignedAlloc(N size, M align) {
    return Call().Alloc(detail::ToSize(size), detail::ToSize(align));
  }
  template <std::integral N, std::integral M>
  [[nodiscard]] static void* AlignedRealloc(void* p, N size, M align) {
    return Call().ReallocOrFree(p, detail::ToSize(size), detail::ToSize(align));
  }

  template <std::integral N, std::integral L>
  [[nodiscard]] static void* AllocAt(N size, const char* file, L line) {
    return Call({file, static_cast<int>(line)}).Alloc(detail::ToSize(size));
  }
  template <std::integral N, std::integral L>
  [[nodiscard]] static void* ReallocAt(void* p, N size, const char* file, L line) {
    return Call({file, static_cast<int>(line)}).Realloc(p, detail::ToSize(size));
  }
  template <std::integral L>
  static void FreeAt(void* p, const char* file, L line) {
    detail::FreeForHost(User(), p, {file, static_cast<int>(line)});
  }

  /// The bytes that may be used at `p`, or the most that `N` holds if that is less. 0 for null.
  template <std::integral N = std::size_t>
  [[nodiscard]] static N UsableSize(void* p) {
    const std::size_t size = detail::FromUser(User()).UsableSize(p, {});
    return std::in_range<N>(size) ? static_cast<N>(size) : (std::numeric_limits<N>::max)();
  }

 private:
  [[nodiscard]] static void* User() noexcept { return user_.load(std::memory_order_acquire); }
  [[nodiscard]] STRATA_DETAIL_INLINE static detail::HostCall Call(
      Site site = {}, const void* caller = STRATA_DETAIL_DEBUG_CALLER()) noexcept {
    return {User(), kOnFailure, site, caller};
  }

  static constinit inline std::atomic<void*> user_{nullptr};
};

}  // namespace STRATA_DETAIL_NAMESPACE
