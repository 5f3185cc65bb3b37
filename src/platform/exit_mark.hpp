// What a thread leaves in its thread-local data as it exits.
#pragma once

#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {

/// The C library keeps an exited thread's stack, with that data at its top, and clears the data for the next
/// thread. So a search for pointers can tell a stack that nobody uses.
struct alignas(2 * sizeof(std::uintptr_t)) ExitMark {
  [[nodiscard]] static constexpr std::uintptr_t SealAt(std::uintptr_t address) noexcept {
    return address ^ static_cast<std::uintptr_t>(0xA5C396E1D2B4870FU);
  }
  [[nodiscard]] bool IsSet() const noexcept { return seal != 0; }

  std::uintptr_t seal = 0;
  std::uintptr_t top = 0;  ///< In the stack's last page.
};

extern constinit thread_local ExitMark g_exit_mark STRATA_DETAIL_TLS_MODEL;

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
