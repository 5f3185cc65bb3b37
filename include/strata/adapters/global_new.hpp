// Include this in exactly one source file of the executable. Every form of the global `new` and `delete` then
// uses `Resident()`, whatever level or scope is open. On failure `new` runs the `std::new_handler`, then
// throws `std::bad_alloc` or, where exceptions are off, calls the error handler; the nothrow forms return
// null.
#pragma once

#include <new>

#include "strata/adapters/detail/requests.hpp"
#include "strata/runtime/implicit.hpp"
#include "strata/runtime/level.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

inline constexpr std::align_val_t kNewAlign{Max(__STDCPP_DEFAULT_NEW_ALIGNMENT__, kDefaultAlign)};

/// Null once there is no new handler left to ask.
[[nodiscard]] STRATA_DETAIL_NOINLINE inline void* AskNewHandler(std::size_t size, std::size_t align,
                                                                Origin origin) {
  while (const std::new_handler handler = std::get_new_handler()) {
    handler();
    if (void* p = TryAllocFor(Resident(), size, align, origin)) return p;
  }
  return nullptr;
}

[[nodiscard]] STRATA_DETAIL_INLINE void* GlobalNew(std::size_t size, std::align_val_t alignment,
                                                   const void* caller) {
  const auto align = static_cast<std::size_t>(alignment);
  const Origin origin({}, {}, caller);
  if (void* p = TryAllocFor(Resident(), size, align, origin)) [[likely]] {
    return p;
  }
  void* p = AskNewHandler(size, align, origin);
  return p != nullptr ? p : ThrowOrReport(Access::Base(Resident()), size, align, origin);
}

[[nodiscard]] inline void* GlobalNewOrNull(std::size_t size, std::align_val_t alignment,
                                           const void* caller) noexcept {
  const auto align = static_cast<std::size_t>(alignment);
  const Origin origin({}, {}, caller);
  if (void* p = TryAllocFor(Resident(), size, align, origin)) return p;
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
  try {
    return AskNewHandler(size, align, origin);
  } catch (const std::bad_alloc&) {  // A new handler's way of giving up.
    return nullptr;
  }
#else
  return AskNewHandler(size, align, origin);
#endif
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail

// The standard forbids `inline` on these. Kept out of line, each has its real caller as its return address.
// NOLINTBEGIN(misc-definitions-in-headers, bugprone-macro-parentheses)
#define STRATA_DETAIL_REPLACE(New, Delete)                                                                 \
  STRATA_DETAIL_NOINLINE void* operator New(std::size_t size) {                                            \
    return strata::detail::GlobalNew(size, strata::detail::kNewAlign, STRATA_DETAIL_CALLER());             \
  }                                                                                                        \
  STRATA_DETAIL_NOINLINE void* operator New(std::size_t size, std::align_val_t align) {                    \
    return strata::detail::GlobalNew(size, align, STRATA_DETAIL_CALLER());                                 \
  }                                                                                                        \
  STRATA_DETAIL_NOINLINE void* operator New(std::size_t size, const std::nothrow_t&) noexcept {            \
    return strata::detail::GlobalNewOrNull(size, strata::detail::kNewAlign, STRATA_DETAIL_CALLER());       \
  }                                                                                                        \
  STRATA_DETAIL_NOINLINE void* operator New(std::size_t size, std::align_val_t align,                      \
                                            const std::nothrow_t&) noexcept {                              \
    return strata::detail::GlobalNewOrNull(size, align, STRATA_DETAIL_CALLER());                           \
  }                                                                                                        \
  STRATA_DETAIL_NOINLINE void operator Delete(void* p) noexcept { strata::Free(p, {}); }                   \
  STRATA_DETAIL_NOINLINE void operator Delete(void* p, std::size_t) noexcept { strata::Free(p, {}); }      \
  STRATA_DETAIL_NOINLINE void operator Delete(void* p, std::align_val_t) noexcept { strata::Free(p, {}); } \
  STRATA_DETAIL_NOINLINE void operator Delete(void* p, std::size_t, std::align_val_t) noexcept {           \
    strata::Free(p, {});                                                                                   \
  }                                                                                                        \
  STRATA_DETAIL_NOINLINE void operator Delete(void* p, const std::nothrow_t&) noexcept {                   \
    strata::Free(p, {});                                                                                   \
  }                                                                                                        \
  STRATA_DETAIL_NOINLINE void operator Delete(void* p, std::align_val_t, const std::nothrow_t&) noexcept { \
    strata::Free(p, {});                                                                                   \
  }

STRATA_DETAIL_REPLACE(new, delete)
STRATA_DETAIL_REPLACE(new[], delete[])
#undef STRATA_DETAIL_REPLACE
// NOLINTEND(misc-definitions-in-headers, bugprone-macro-parentheses)
