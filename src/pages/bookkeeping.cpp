// Memory for the library's own records. Small ones are recycled by size; large ones are whole pages.
#include "core/system.hpp"
#include "pages/page_source.hpp"

STRATA_DETAIL_BEGIN
namespace detail {
namespace {

constexpr std::size_t kStep = 64;
constexpr std::size_t kLargestSmall = 8 * kKiB;

// The first records need no page, so a program can make allocators before it gives Strata its memory.
alignas(kStep) constinit std::byte g_first[32 * kKiB] = {};

constinit SpinLock g_lock{LockRank::kBookkeeping};
constinit FreeNode* g_free[kLargestSmall / kStep + 1] = {};
constinit std::byte* g_next = g_first;
constinit std::size_t g_left = sizeof g_first;

void Recycle(void* p, std::size_t bytes) noexcept {
  g_free[bytes / kStep] = ::new (p) FreeNode{g_free[bytes / kStep]};
}

}  // namespace

void* AllocBookkeeping(std::size_t bytes) noexcept {
  if (bytes > kLargestSmall) return bytes <= kMaxSize ? TakeBookkeepingPages(PagesFor(bytes)) : nullptr;
  bytes = AlignUp(Max(bytes, 1), kStep);
  const Hold hold(g_lock);
  if (FreeNode*& recycled = g_free[bytes / kStep]; recycled != nullptr) {
    return std::exchange(recycled, recycled->next);
  }
  if (bytes > g_left) {
    void* page = TakeBookkeepingPages(1);
    if (page == nullptr) return nullptr;
    if (g_left != 0) Recycle(g_next, g_left);
    g_next = static_cast<std::byte*>(page);
    g_left = kPageSize;
  }
  g_left -= bytes;
  return std::exchange(g_next, g_next + bytes);
}

void FreeBookkeeping(void* p, std::size_t bytes) noexcept {
  if (p == nullptr) return;
  if (bytes > kLargestSmall) {
    ReleaseBookkeepingPages(p);
    return;
  }
  const Hold hold(g_lock);
  Recycle(p, AlignUp(Max(bytes, 1), kStep));
}

void FreezeBookkeeping() noexcept { g_lock.Lock(); }

void ThawBookkeeping() noexcept { g_lock.Unlock(); }

}  // namespace detail
STRATA_DETAIL_END
