// Finding a caller's registers, and whether `exit` is among the callers.
#include <dlfcn.h>

#include <cstdlib>

#include "../posix/frames.hpp"
#include "../stack.hpp"
#include "strata/base/sizes.hpp"

#define STRATA_DETAIL_HAS_CALLER

namespace STRATA_DETAIL_NAMESPACE::detail::os {

// If a program that is not position-independent takes the address of `exit`, every module gets the address of
// its stub in that program.
static std::uintptr_t AddressOfExit() noexcept {
  const auto named = reinterpret_cast<std::uintptr_t>(&std::exit);
#if defined(__GLIBC__)
  if (Address(_Unwind_FindEnclosingFunction(Pointer(named + 2))) != named)
    return Address(dlsym(RTLD_NEXT, "exit"));
#endif
  return named;
}

CallerState FindCaller(const void* return_address) noexcept {
  // DWARF's numbers for the registers that a call preserves.
#if defined(__x86_64__)
  constexpr int kPreserved[] = {3, 6, 12, 13, 14, 15};
#elif defined(__aarch64__)
  constexpr int kPreserved[] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29};
#elif defined(__i386__)
  constexpr int kPreserved[] = {3, 5, 6, 7};
#else
  constexpr std::span<const int> kPreserved;
#endif
  CallerState state;
  const std::uintptr_t exit = return_address == nullptr ? AddressOfExit() : 0;
  bool after_exit = false;
  VisitFrames([&](_Unwind_Context* frame) {
    if (return_address != nullptr ? _Unwind_GetIP(frame) != Address(return_address) : !after_exit) {
      after_exit = _Unwind_GetRegionStart(frame) == exit;
      return true;
    }
    state.stack_pointer = _Unwind_GetCFA(frame);
    std::uintptr_t* value = state.registers;
    for (const int number : kPreserved) *value++ = _Unwind_GetGR(frame, number);
    return false;
  });
  return state;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
