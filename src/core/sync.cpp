#include "strata/core/sync.hpp"

#include "core/system.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

void Backoff(unsigned attempt) noexcept {
  if (attempt >= 128) {
    os::SleepBriefly();
  } else if (attempt >= 96) {
    os::YieldThread();
  } else {
#if defined(__GNUC__) && (defined(__x86_64__) || defined(__i386__))
    __builtin_ia32_pause();
#elif defined(__GNUC__) && (defined(__aarch64__) || __ARM_ARCH >= 7)
    __asm__ volatile("yield");
#elif defined(_M_ARM64) || defined(_M_ARM64EC)
    __yield();
#elif defined(_M_X64) || defined(_M_IX86)
    _mm_pause();
#endif
  }
}

bool SpinLock::Spin() noexcept {
  for (unsigned attempt = 0; attempt != kBriefSpins; Backoff(attempt++)) {
    if (!held_.load(std::memory_order_relaxed) && TryLock()) return true;
  }
  return false;
}

void SpinLock::Wait() noexcept {
  for (unsigned attempt = 0; held_.load(std::memory_order_relaxed) || !TryLock(); ++attempt) Backoff(attempt);
}

}  // namespace detail
STRATA_DETAIL_END
