// Which of the C library's functions a block was asked of. Suppressions may name it, as it tops
// LeakSanitizer's stacks.
#pragma once

#include "strata/core/site.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

enum class MallocName : int { kMalloc, kCalloc, kRealloc, kAlignedAlloc, kPosixMemalign, kMemalign, kValloc };

/// Such a call has no file, so its line is free to tell.
[[nodiscard]] constexpr Site SiteOfMalloc(MallocName name) noexcept {
  return {"", kDebug ? -static_cast<int>(name) : 0};
}

[[nodiscard]] constexpr const char* MallocNameAt(int line) noexcept {
  constexpr const char* kNames[] = {"malloc",         "calloc",   "realloc", "aligned_alloc",
                                    "posix_memalign", "memalign", "valloc"};
  return kNames[line <= 0 && line >= -static_cast<int>(MallocName::kValloc) ? -line : 0];
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
