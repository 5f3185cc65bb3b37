// How the adapters ask an allocator for memory, and what they do when it has none.
#pragma once

#include <cstdio>
#include <new>
#include <type_traits>

#include "strata/core/allocator_api.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// What a forwarding reference deduces for an allocator that is no temporary, or for any `AllocatorRef`.
template <class A>
concept Lasting = std::same_as<std::remove_cvref_t<A>, AllocatorRef> ||
    (std::is_lvalue_reference_v<A>&& Allocator<std::remove_reference_t<A>>);

/// An adapter's own file and line would mislead, so `origin` holds whatever is known of the real caller.
template <Allocator A>
[[nodiscard]] STRATA_DETAIL_INLINE void* TryAllocFor(A& allocator, std::size_t size, std::size_t align,
                                                     Origin origin) {
  return Access::SourceOf(allocator).TryTake(size, align, origin);
}

/// As the implicit `UsableSize`, but it also finds a block in a buffer.
[[nodiscard]] std::size_t UsableSizeAnywhere(const void* p);

/// A number for the name of an allocator that an adapter makes. No number is given twice in a process.
[[nodiscard]] unsigned TakeChildNumber() noexcept;

class BadAlloc final : public std::bad_alloc {
 public:
  BadAlloc(const AllocatorBase& allocator, std::size_t size, std::size_t align) noexcept {
    std::snprintf(text_, sizeof text_, "strata: \"%.100s\" cannot give %llu bytes aligned to %llu. %s",
                  allocator.name, static_cast<unsigned long long>(size),
                  static_cast<unsigned long long>(align),
                  !IsSaneRequest(size, align)       ? "Check for a negative or unset count."
                  : !allocator.Accepts(size, align) ? "Its blocks are smaller; use another allocator."
                                                    : "Free some memory, or raise its budget.");
  }
  [[nodiscard]] const char* what() const noexcept override { return text_; }

 private:
  char text_[256];
};

/// Fails as the standard library expects: throws where exceptions are on. Where they are off it goes to the
/// error handler, and returns a block if the handler made room for one.
[[nodiscard]] STRATA_DETAIL_NOINLINE inline void* ThrowOrReport(AllocatorBase& allocator, std::size_t size,
                                                                std::size_t align,
                                                                [[maybe_unused]] Origin origin) {
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
  throw BadAlloc(allocator, size, align);
#else
  return allocator.Alloc(size, align, origin);
#endif
}

template <Allocator A>
[[nodiscard]] STRATA_DETAIL_INLINE void* AllocOrThrow(A& allocator, std::size_t size, std::size_t align,
                                                      Origin origin) {
  if (void* p = TryAllocFor(allocator, size, align, origin)) [[likely]] {
    return p;
  }
  return ThrowOrReport(Access::Base(allocator), size, align, origin);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
