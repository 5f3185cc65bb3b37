// Call stacks on Windows.
#include "../stack.hpp"
#include "windows.hpp"

#define STRATA_DETAIL_HAS_UNWIND

namespace STRATA_DETAIL_NAMESPACE::detail::os {

std::size_t Unwind(std::span<std::uintptr_t> frames) noexcept {
  return RtlCaptureStackBackTrace(0, static_cast<DWORD>(frames.size()),
                                  reinterpret_cast<void**>(frames.data()), nullptr);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
