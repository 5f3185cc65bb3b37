// Writing to memory with regard to which of its OS pages that makes resident. No lock is needed.
#pragma once

#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// As `memset` with 0 and `memcpy`, but an OS page that holds zeros and is to get zeros is only read.
void ZeroSparsely(std::uintptr_t address, std::size_t bytes) noexcept;
void CopySparsely(std::uintptr_t to, std::uintptr_t from, std::size_t bytes) noexcept;

/// Has the OS back pages that the caller has taken and that hold no block. Those that hold zeros still do.
void TouchFreePages(std::uintptr_t address, std::size_t bytes) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
