// This thread's call stack.
#pragma once

#include <span>

#include "modules.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {

/// Fills `frames` with return addresses, innermost first, and returns how many.
[[nodiscard]] std::size_t Unwind(std::span<std::uintptr_t> frames) noexcept;

/// What a function has kept across a call that it made.
struct CallerState {
  std::uintptr_t stack_pointer = 0;  ///< 0 if the function was not found.
  std::uintptr_t registers[12] = {};
};

/// Of the function that `return_address` leads back into or, where that is null, of the caller of `exit`.
[[nodiscard]] CallerState FindCaller(const void* return_address) noexcept;

/// False where the stack cannot tell, which is everywhere but with glibc.
[[nodiscard]] inline bool IsInsideExit() noexcept { return FindCaller(nullptr).stack_pointer != 0; }
/// Whether `exit` is what destroys `object`. Without glibc, the answer is whether it has static storage.
[[nodiscard]] inline bool IsEndingAtExit([[maybe_unused]] const void* object) noexcept {
#if defined(__GLIBC__) && !defined(__arm__)
  return IsInsideExit();
#else
  return IsStatic(object);
#endif
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
