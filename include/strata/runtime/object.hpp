#pragma once

#include "strata/runtime/implicit.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {

/// For `new` expressions. A null `allocator` is the current one. In the debug variant, `caller` stands in
/// for a missing site.
[[nodiscard]] void* NewObject(AllocatorBase* allocator, std::size_t size, std::size_t align, Site site,
                              bool may_fail, const void* caller = STRATA_DETAIL_DEBUG_CALLER());

}  // namespace detail

/// A base class whose `new` and `delete` go through the implicit API. `new (heap) Enemy` names the
/// allocator, which must be one that takes pages. `new (strata::Here()) Enemy` gives leak reports the file
/// and line; without it they have the calling code's address.
class Object {
 public:
// Each form of new, the delete that undoes it when a constructor throws, and both again for over-aligned
// types.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define STRATA_DETAIL_PLACEMENT(New, Delete, Parameter, allocator, site, may_fail)                   \
  [[nodiscard]] STRATA_DETAIL_KNOWS_CALLER static void* operator New(std::size_t size,               \
                                                                     Parameter) noexcept(may_fail) { \
    return detail::NewObject(allocator, size, AlignFor(size), site, may_fail);                       \
  }                                                                                                  \
  [[nodiscard]] STRATA_DETAIL_KNOWS_CALLER static void* operator New(                                \
      std::size_t size, std::align_val_t align, Parameter) noexcept(may_fail) {                      \
    return detail::NewObject(allocator, size, static_cast<std::size_t>(align), site, may_fail);      \
  }                                                                                                  \
  static void operator Delete(void* p, [[maybe_unused]] Parameter) noexcept { Free(p, {}); }         \
  static void operator Delete(void* p, std::align_val_t, [[maybe_unused]] Parameter) noexcept { Free(p, {}); }
  // NOLINTEND(bugprone-macro-parentheses)

#define STRATA_DETAIL_FORMS(New, Delete)                                                       \
  [[nodiscard]] STRATA_DETAIL_KNOWS_CALLER static void* operator New(std::size_t size) {       \
    void* p = detail::PopCurrent(size, detail::kDefaultAlign);                                 \
    return p != nullptr ? p : detail::NewObject(nullptr, size, AlignFor(size), {}, false);     \
  }                                                                                            \
  [[nodiscard]] STRATA_DETAIL_KNOWS_CALLER static void* operator New(std::size_t size,         \
                                                                     std::align_val_t align) { \
    return detail::NewObject(nullptr, size, static_cast<std::size_t>(align), {}, false);       \
  }                                                                                            \
  [[nodiscard]] static void* operator New(std::size_t, void* place) noexcept { return place; } \
  static void operator Delete(void* p) noexcept { Free(p, {}); }                               \
  static void operator Delete(void* p, std::align_val_t) noexcept { Free(p, {}); }             \
  static void operator Delete(void*, void*) noexcept {}                                        \
  STRATA_DETAIL_PLACEMENT(New, Delete, const std::nothrow_t&, nullptr, {}, true)               \
  STRATA_DETAIL_PLACEMENT(New, Delete, Site site, nullptr, site, false)                        \
  STRATA_DETAIL_PLACEMENT(New, Delete, AllocatorRef in, &detail::Access::Base(in), {}, false)

  STRATA_DETAIL_FORMS(new, delete)
  STRATA_DETAIL_FORMS(new[], delete[])
#undef STRATA_DETAIL_FORMS
#undef STRATA_DETAIL_PLACEMENT

 private:
  // A type's alignment divides its size. Asking for no more lets a `Pool` of the type serve it.
  [[nodiscard]] static constexpr std::size_t AlignFor(std::size_t size) noexcept {
    return size % detail::kDefaultAlign == 0 ? detail::kDefaultAlign : size % 8 == 0 ? 8 : 4;
  }
};

}  // namespace STRATA_DETAIL_NAMESPACE
