// Call stacks on Windows.
#include "../stack.hpp"
#include "windows.hpp"

#define STRATA_DETAIL_HAS_UNWIND

namespace STRATA_DETAIL_NAMESPACE::detail::os {

std::size_t Unwind(std::span<std::uintptr_t> frames) noexcept {
  const std::size_t count = RtlCaptureStackBackTrace(0, static_cast<DWORD>(frames.size()),
                                                     reinterpret_cast<void**>(frames.data()), nullptr);
  // Wine reads on past the null address that ends a thread's stack.
  std::size_t whole = 0;
  while (whole != count && frames[whole] != 0) ++whole;
  return whole;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
