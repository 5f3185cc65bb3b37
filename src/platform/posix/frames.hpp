// Walking the call stack with the C++ runtime's unwinder.
#pragma once

#include <unwind.h>

#include <concepts>

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {

// A program that is linked statically with glibc drops its unwind tables late in `exit`, and the runtime's
// unwinder then aborts.
[[nodiscard]] STRATA_DETAIL_NOINLINE inline bool CallerHasTables() noexcept {
#if defined(__GLIBC__) && !defined(__arm__)
  return _Unwind_FindEnclosingFunction(__builtin_return_address(0)) != nullptr;
#else
  return true;
#endif
}

// Innermost first, until `visit` returns false.
template <std::predicate<_Unwind_Context*> F>
void VisitFrames(F visit) noexcept {
  if (!CallerHasTables()) return;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* call) -> _Unwind_Reason_Code {
        return _Unwind_GetIP(frame) != 0 && (*static_cast<F*>(call))(frame) ? _URC_NO_REASON
                                                                            : _URC_END_OF_STACK;
      },
      &visit);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
