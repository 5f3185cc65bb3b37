#include "housekeeping.hpp"
#include "../pages/clock.hpp"
#include "../pages/page_return.hpp"
#include "events.hpp"
#include "threads.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// The caches get at most half, so that what they give up also goes on to the OS.
void KeepHouse() noexcept {
  constexpr std::size_t kHalf = tune::kAllowance / 2;
  Allowance for_caches(kHalf);
  Announce(&Listener::keep_house, for_caches);
  Allowance for_pages(kHalf + for_caches.Left());
  ReturnSomeIdlePages(for_pages);
}

}  // namespace

void KeepHouseAfterFrame() noexcept {
  clock::CountFrame();
  KeepHouse();
}

void KeepHouseAfterMisses() noexcept {
  ThreadState* thread = ThisThread();
  if (thread->rule != nullptr) return;  // It may make system calls, so it waits for the rule's end.
  thread->misses.Set(0);
  const std::size_t owed = thread->owed.Get();
  thread->owed.Set(0);
  if (owed != 0) ReturnSurplus(owed);
  clock::Advance();
  const bool without_frames = !clock::FramesAreRunning();
  if (without_frames) KeepHouse();
  // With a state of its own, the thread stops sharing its counts.
  if ((thread = StartThread()) != nullptr) {
    const bool soon = without_frames && HasPagesToReturn();
    thread->inline_allocs_left = soon ? tune::kCallsPerReturn : tune::kInlineAllocsPerHousekeeping;
    if (soon) thread->misses.Set(tune::kMissesPerHousekeeping - tune::kCallsPerReturn);
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
