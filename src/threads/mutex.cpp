#include "strata/threads/mutex.hpp"

#include "../platform/os.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

constinit Relaxed<std::uintptr_t> g_holder_of_every_lock;

bool IsHolderOfEveryLock() noexcept { return g_holder_of_every_lock.Get() == os::ThreadId(); }

void Backoff(unsigned attempt) noexcept {
  if (attempt >= tune::kSleepFrom) {
    platform::Sleep(tune::kSleepMicroseconds);
  } else if (attempt >= tune::kYieldFrom) {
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

STRATA_DETAIL_NOINLINE bool Mutex::TryLock() noexcept {
  if (HoldsEveryLock()) [[unlikely]] {
    return true;
  }
  std::uint32_t free = kFree;
  if (!state_.compare_exchange_strong(free, kHeld, std::memory_order_acquire, std::memory_order_relaxed))
    return false;
  if constexpr (kAssertions) NoteLocked(rank_);
  return true;
}

bool Mutex::Spin() noexcept {
  for (unsigned attempt = 0; attempt != tune::kBriefSpins; Backoff(attempt++)) {
    if (state_.load(std::memory_order_relaxed) == kFree && TryLock()) return true;
  }
  return false;
}

// A thread that has slept cannot know whether others still do, so it takes the lock as awaited.
STRATA_DETAIL_NOINLINE void Mutex::Lock() noexcept {
  STRATA_DETAIL_ASSERT(HoldsEveryLock() || MayWaitFor(rank_));
  if (TryLockSoon()) return;
  while (state_.exchange(kAwaited, std::memory_order_acquire) != kFree) platform::Wait(state_, kAwaited);
  if constexpr (kAssertions) NoteLocked(rank_);
}

STRATA_DETAIL_NOINLINE void Mutex::Unlock() noexcept {
  if (HoldsEveryLock()) [[unlikely]] {
    return;
  }
  // One that a handler of a fork has made was never locked.
  if constexpr (kAssertions) {
    if (state_.load(std::memory_order_relaxed) != kFree) NoteUnlocked(rank_);
  }
  if (state_.exchange(kFree, std::memory_order_release) == kAwaited) platform::Wake(state_);
}

#if defined(STRATA_DETAIL_ASSERTIONS)
static constexpr auto kRanks = static_cast<std::size_t>(LockRank::kPages) + 1;
static constinit thread_local unsigned g_held_locks[kRanks] STRATA_DETAIL_TLS_MODEL = {};

bool HoldsLock(LockRank rank) noexcept { return g_held_locks[static_cast<std::size_t>(rank)] != 0; }

// Only `fork` and the search for leaks hold the first two locks together. They then take one engine's locks
// after another's, which is safe since nobody else holds those of two engines.
bool MayWaitFor(LockRank rank) noexcept {
  if (HoldsLock(LockRank::kBuiltIn) && HoldsLock(LockRank::kAllocators)) return rank > LockRank::kAllocators;
  const bool nests = rank == LockRank::kCache || rank == LockRank::kDebugTable;
  for (std::size_t later = static_cast<std::size_t>(rank) + (nests ? 1 : 0); later != kRanks; ++later) {
    if (g_held_locks[later] != 0) return false;
  }
  return true;
}

void NoteLocked(LockRank rank) noexcept {
  ++g_held_locks[static_cast<std::size_t>(rank)];
  CountStep();
}

void NoteUnlocked(LockRank rank) noexcept {
  STRATA_DETAIL_ASSERT(HoldsLock(rank));
  --g_held_locks[static_cast<std::size_t>(rank)];
}
#endif

}  // namespace STRATA_DETAIL_NAMESPACE::detail
