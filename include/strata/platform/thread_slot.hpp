// Windows keeps a thread's state in a TLS slot. The inline paths read that without a call.
#pragma once

#include "strata/base/sizes.hpp"
#include "strata/platform.hpp"

#if defined(STRATA_DETAIL_NO_THREAD_LOCAL)
namespace STRATA_DETAIL_NAMESPACE::detail::os {

/// The slot's index. It holds null until a thread is watched, and `kExited` once its TLS callback has run.
extern STRATA_DETAIL_DATA std::atomic<std::uint32_t> g_slot;
inline constexpr std::uintptr_t kExited = 1;

/// As `WatchedThread`, but also null where that needs a call. Each use reads afresh, so no caller keeps a
/// thread's state across a fiber switch.
[[nodiscard]] STRATA_DETAIL_INLINE platform::ThreadExit* WatchedThreadAtHand() noexcept {
  // The first 64 slots lie in the thread's environment block, 0x1480 bytes from where `gs` points.
  const std::uintptr_t slot = g_slot.load(std::memory_order_relaxed);
  if (slot >= 64) [[unlikely]] {
    return nullptr;
  }
  std::uintptr_t value = 0;
#if defined(__x86_64__)
  __asm__ volatile("mov {%%gs:0x1480(,%1,8), %0|%0, gs:[0x1480+%1*8]}" : "=r"(value) : "r"(slot) : "memory");
#elif defined(_M_X64) && !defined(_M_ARM64EC)
  value = __readgsqword(static_cast<unsigned long>(0x1480 + slot * 8));
#endif
  return value > kExited ? Pointer<platform::ThreadExit>(value) : nullptr;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
#endif
