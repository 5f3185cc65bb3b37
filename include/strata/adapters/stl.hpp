// A standard allocator over any of Strata's.
#pragma once

#include <concepts>
#include <type_traits>

#include "strata/adapters/detail/requests.hpp"
#include "strata/runtime/level.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {

template <class B, class A>
concept BindsAs = Lasting<B> &&
    (std::same_as<A, AllocatorRef> || std::derived_from<std::remove_reference_t<B>, A>);

}  // namespace detail

/// Binds a container to one allocator, which must outlive it and whose rule for threads it follows. An
/// assigned container keeps its own allocator, a copied or moved one starts with its source's, and `swap`
/// exchanges the two. Naming the class as `A`, as in `StlAllocator<int, Heap>`, inlines its fast path.
template <class T, Allocator A = AllocatorRef>
class StlAllocator {
  static constexpr bool kErased = std::same_as<A, AllocatorRef>;

 public:
  using value_type = T;
  // Were these true, assigning a level's container to a resident one would leave it in the level's memory.
  using propagate_on_container_copy_assignment = std::false_type;
  using propagate_on_container_move_assignment = std::false_type;
  using propagate_on_container_swap = std::true_type;
  using is_always_equal = std::false_type;

  /// Binds `Resident()`, even inside a level or a scope.
  StlAllocator() noexcept requires(kErased || std::derived_from<Level, A>) : StlAllocator(Resident()) {}

  /// Implicit, so that a container can be built straight from an allocator.
  template <detail::BindsAs<A> B>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): the concept rules out copies.
  StlAllocator(B&& allocator) noexcept : target_(Keep(allocator)) {}

  template <class U>
  StlAllocator(const StlAllocator<U, A>& other) noexcept : target_(other.target_) {}

  /// Throws `std::bad_alloc` on failure or, where exceptions are off, calls the error handler.
  [[nodiscard]] T* allocate(std::size_t count) {
    const detail::Origin origin({}, {.signature = kDebug ? detail::SignatureOf<T>() : nullptr});
    return static_cast<T*>(
        detail::AllocOrThrow(Target(), detail::Product(count, sizeof(T)), alignof(T), origin));
  }

  void deallocate(T* p, std::size_t /*count*/) noexcept { Target().Free(p, {}); }

  /// True when both are bound to the same allocator.
  template <class U>
  [[nodiscard]] bool operator==(const StlAllocator<U, A>& other) const noexcept {
    return target_ == other.target_;
  }

 private:
  template <class U, Allocator B>
  friend class StlAllocator;

  using Kept = std::conditional_t<kErased, AllocatorRef, A*>;

  template <detail::HasBase B>
  [[nodiscard]] static Kept Keep(B& allocator) noexcept {
    if constexpr (kErased) {
      return allocator;
    } else {
      return &allocator;
    }
  }

  [[nodiscard]] A& Target() noexcept {
    if constexpr (kErased) {
      return target_;
    } else {
      return *target_;
    }
  }

  Kept target_;
};

}  // namespace STRATA_DETAIL_NAMESPACE
