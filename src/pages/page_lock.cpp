#include "page_lock.hpp"

#include "../platform/os.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

constinit Mutex g_system_lock{LockRank::kSystem};

namespace {

constinit Mutex g_page_lock{LockRank::kPages};
constinit std::atomic<unsigned> g_waiting{0};
// The thread inside a `TryPageLock`, or 0. Only that thread can find its own id here.
constinit Relaxed<std::uintptr_t> g_trier;

STRATA_DETAIL_NOINLINE void WaitForPageLock() noexcept {
  if (g_trier.Get() == os::ThreadId() || g_page_lock.TryLockSoon()) return;
  g_waiting.fetch_add(1, std::memory_order_relaxed);
  g_page_lock.Lock();
  g_waiting.fetch_sub(1, std::memory_order_relaxed);
}

}  // namespace

PageLock::PageLock() noexcept {
  if (!g_page_lock.TryLock()) WaitForPageLock();
}

PageLock::~PageLock() {
  if (g_trier.Get() == 0) g_page_lock.Unlock();
}

TryPageLock::TryPageLock() noexcept : held_(g_page_lock.TryLockSoon()) {
  if (held_) g_trier.Set(os::ThreadId());
}

TryPageLock::~TryPageLock() {
  if (!held_) return;
  g_trier.Set(0);
  g_page_lock.Unlock();
}

PagesUnlocked::PagesUnlocked() noexcept {
  STRATA_DETAIL_ASSERT(g_trier.Get() == 0);
  g_page_lock.Unlock();
}

PagesUnlocked::~PagesUnlocked() {
  if (!g_page_lock.TryLock()) WaitForPageLock();
}

// The lock is not fair, and a waiter that has begun to sleep would never find it free.
void YieldPageLock() noexcept {
  const PagesUnlocked unlocked;
  for (unsigned attempt = 0;
       attempt != tune::kLongJobWaits && g_waiting.load(std::memory_order_relaxed) != 0;)
    Backoff(attempt++);
}

void FreezePageLocks() noexcept {
  g_system_lock.Lock();
  g_page_lock.Lock();
}

void ThawPageLocks(bool in_child) noexcept {
  if (in_child) g_waiting.store(0);
  g_page_lock.Unlock();
  g_system_lock.Unlock();
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
