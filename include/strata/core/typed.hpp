// Typed construction and destruction, written once for every allocator and for the implicit API.
#pragma once

#include <initializer_list>
#include <new>

#include "strata/core/allocator_base.hpp"
#include "strata/core/free_words.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Where typed calls get their memory. `Checker()` is the allocator that must own a block, or null for any.
template <class S>
concept Source = requires(S source, std::size_t n, void* p, Origin origin, Site site) {
  { source.Take(n, n, origin) } -> std::same_as<void*>;
  { source.TryTake(n, n, origin) } -> std::same_as<void*>;
  source.Give(p, site);
  { source.MayDelete(p, true, site) } -> std::same_as<bool>;
  { source.Checker() } -> std::same_as<AllocatorBase*>;
};

template <class T>
concept Storable = std::is_object_v<T> && !std::is_array_v<T>;

template <Storable T>
[[nodiscard]] STRATA_DETAIL_INLINE void* Untyped(T* p) noexcept {
  return const_cast<std::remove_cv_t<T>*>(p);
}

/// Parentheses where they work; braces for an aggregate on a compiler that cannot yet use parentheses.
template <Storable T, class... Args>
STRATA_DETAIL_INLINE T* ConstructAt(void* memory, Args&&... args) {
  if constexpr (std::is_aggregate_v<T> && !std::is_constructible_v<T, Args...>) {
    return ::new (memory) T{std::forward<Args>(args)...};
  } else {
    return ::new (memory) T(std::forward<Args>(args)...);
  }
}

template <Storable T>
void DestroyBackwards(T* first, std::size_t count) {
  if constexpr (!std::is_trivially_destructible_v<T>) {
    while (count != 0) first[--count].~T();
  }
}

template <Storable T>
T* ConstructArrayAt(void* memory, std::size_t count) {
  T* first = static_cast<T*>(memory);
  std::size_t built = 0;
  Undo undo([&] { DestroyBackwards(first, built); });
  for (; built != count; ++built) ::new (Untyped(first + built)) T();
  undo.Cancel();
  return first;
}

/// A stack, which frees nothing, takes back a block whose constructor has thrown, if none came after it. A
/// null `allocator` is "whichever owns it".
[[nodiscard]] bool TakeBackLast(AllocatorBase* allocator, void* p, std::size_t size, std::size_t align);

template <Storable T, Source S>
void Abandon(S source, void* memory, std::size_t count, Site site) {
  if (!TakeBackLast(source.Checker(), memory, count * sizeof(T), alignof(T))) source.Give(memory, site);
}

template <Storable T, Source S, class... Args>
[[nodiscard]] STRATA_DETAIL_INLINE T* ConstructOrAbandon(S source, void* memory, Site site, Args&&... args) {
  Undo undo([&] { Abandon<T>(source, memory, 1, site); });
  T* object = ConstructAt<T>(memory, std::forward<Args>(args)...);
  undo.Cancel();
  return object;
}

template <Storable T, Source S, class... Args>
[[nodiscard]] STRATA_DETAIL_INLINE T* NewIn(S source, Origin origin, Args&&... args) {
  return ConstructOrAbandon<T>(source, source.Take(sizeof(T), alignof(T), origin), origin.site,
                               std::forward<Args>(args)...);
}

template <Storable T, Source S, class... Args>
[[nodiscard]] STRATA_DETAIL_INLINE T* TryNewIn(S source, Origin origin, Args&&... args) {
  void* memory = source.TryTake(sizeof(T), alignof(T), origin);
  return memory != nullptr ? ConstructOrAbandon<T>(source, memory, origin.site, std::forward<Args>(args)...)
                           : nullptr;
}

template <Storable T, Source S>
[[nodiscard]] std::span<T> NewArrayIn(S source, std::size_t count, Site site) {
  void* memory = source.Take(Product(count, sizeof(T)), alignof(T), OriginOf<T>(site));
  Undo undo([&] { Abandon<T>(source, memory, count, site); });
  T* first = ConstructArrayAt<T>(memory, count);
  undo.Cancel();
  return {first, count};
}

/// The start of the block that `p` points into. A null `allocator` is "whichever owns it". For what is no
/// live block, it gives something that `Free` will refuse or ignore as it would `p`.
[[nodiscard]] void* BlockAround(AllocatorBase* allocator, void* p);

/// The object that `base` is part of.
template <Storable T>
[[nodiscard]] STRATA_DETAIL_INLINE void* WholeObject([[maybe_unused]] AllocatorBase* allocator, T* base) {
#if defined(_MSC_VER) && !defined(_CPPRTTI)
  // Microsoft's ABI keeps the offset with the type information, which /GR- leaves out.
  return BlockAround(allocator, Untyped(base));
#else
  // Any other keeps it in the vtable, so this needs no RTTI.
  return dynamic_cast<void*>(const_cast<std::remove_cv_t<T>*>(base));
#endif
}

template <Storable T, Source S>
STRATA_DETAIL_INLINE void DeleteIn(S source, T* object, Site site) {
  if (object == nullptr) return;
  void* memory = Untyped(object);
  if constexpr (kDebug) {
    if (!source.MayDelete(memory, std::is_polymorphic_v<T>, site)) return;
  } else if constexpr (!std::is_trivially_destructible_v<T> && sizeof(T) >= 8 && alignof(T) >= 2) {
    // A second run of the destructor would crash on the link, before `Give` could say why.
    if (link::LooksFree(memory) && ReportIfFreed(source.Checker(), memory, {site.file, site.line}))
        [[unlikely]] {
      return;
    }
  }
  if constexpr (std::is_polymorphic_v<T> && !std::is_final_v<T>)
    memory = WholeObject(source.Checker(), object);
  object->~T();
  source.Give(memory, site);
}

template <Storable T, Source S>
void DeleteArrayIn(S source, std::span<T> array, Site site) {
  if (array.data() == nullptr) return;
  if constexpr (kDebug) {
    if (!source.MayDelete(Untyped(array.data()), false, site)) return;
  }
  DestroyBackwards(array.data(), array.size());
  source.Give(Untyped(array.data()), site);
}

/// Only a call with a braced argument comes to the overload that takes these, and it fails in a few lines
/// that show this name. With no overload at all, a compiler would list every other.
struct BracesNeedATypeName {
  template <class A>
  BracesNeedATypeName(A&& /*plain*/) noexcept;  // NOLINT(bugprone-forwarding-reference-overload)
  BracesNeedATypeName() = delete;
  BracesNeedATypeName(std::initializer_list<BracesNeedATypeName> /*braces*/) = delete;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail

// Declares `Name(args...)` so that it knows its caller's site. No default argument can follow a parameter
// pack, so there is an overload for each count of arguments up to eight, then a variadic one with no site.
// `Head` is the first template parameter, and `Make(site, args...)` does the work.
// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define STRATA_DETAIL_EACH_0(F)
#define STRATA_DETAIL_EACH_1(F) F(1)
#define STRATA_DETAIL_EACH_2(F) STRATA_DETAIL_EACH_1(F) F(2)
#define STRATA_DETAIL_EACH_3(F) STRATA_DETAIL_EACH_2(F) F(3)
#define STRATA_DETAIL_EACH_4(F) STRATA_DETAIL_EACH_3(F) F(4)
#define STRATA_DETAIL_EACH_5(F) STRATA_DETAIL_EACH_4(F) F(5)
#define STRATA_DETAIL_EACH_6(F) STRATA_DETAIL_EACH_5(F) F(6)
#define STRATA_DETAIL_EACH_7(F) STRATA_DETAIL_EACH_6(F) F(7)
#define STRATA_DETAIL_EACH_8(F) STRATA_DETAIL_EACH_7(F) F(8)
#define STRATA_DETAIL_TYPE(i) , class A##i
#define STRATA_DETAIL_PARAMETER(i) A##i&& a##i,
#define STRATA_DETAIL_ARGUMENT(i) , std::forward<A##i>(a##i)
#define STRATA_DETAIL_BRACED(i) , ::strata::detail::BracesNeedATypeName = i
#define STRATA_DETAIL_OVERLOAD(Each, Head, Result, Name, Make)                                     \
  template <Head Each(STRATA_DETAIL_TYPE)>                                                         \
  [[nodiscard]] Result Name(Each(STRATA_DETAIL_PARAMETER)                                          \
                            ::strata::detail::CallSite site = ::strata::detail::CallSite::Capture()) { \
    return Make(site Each(STRATA_DETAIL_ARGUMENT));                                                \
  }
#define STRATA_DETAIL_WITH_SITE(Head, Result, Name, Make)                \
  STRATA_DETAIL_OVERLOAD(STRATA_DETAIL_EACH_0, Head, Result, Name, Make) \
  STRATA_DETAIL_OVERLOAD(STRATA_DETAIL_EACH_1, Head, Result, Name, Make) \
  STRATA_DETAIL_OVERLOAD(STRATA_DETAIL_EACH_2, Head, Result, Name, Make) \
  STRATA_DETAIL_OVERLOAD(STRATA_DETAIL_EACH_3, Head, Result, Name, Make) \
  STRATA_DETAIL_OVERLOAD(STRATA_DETAIL_EACH_4, Head, Result, Name, Make) \
  STRATA_DETAIL_OVERLOAD(STRATA_DETAIL_EACH_5, Head, Result, Name, Make) \
  STRATA_DETAIL_OVERLOAD(STRATA_DETAIL_EACH_6, Head, Result, Name, Make) \
  STRATA_DETAIL_OVERLOAD(STRATA_DETAIL_EACH_7, Head, Result, Name, Make) \
  STRATA_DETAIL_OVERLOAD(STRATA_DETAIL_EACH_8, Head, Result, Name, Make) \
  template <Head>                                                        \
  Result Name(::strata::detail::BracesNeedATypeName STRATA_DETAIL_EACH_7(STRATA_DETAIL_BRACED)); \
  template <Head, class... Args>                                         \
    requires(sizeof...(Args) > 8)                                        \
  [[nodiscard]] Result Name(Args&&... args) {                            \
    return Make(::strata::Site(), std::forward<Args>(args)...);          \
  }
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
