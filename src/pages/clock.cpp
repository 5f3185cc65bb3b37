// Threads race on these, and may count a few milliseconds twice or not at all. Only ages depend on that.
#include "clock.hpp"

#include "../platform/os.hpp"
#include "strata/base/atomics.hpp"
#include "strata/base/tunables.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::clock {
namespace {

constinit std::atomic<Time> g_now{0};
constinit std::atomic<Time> g_real{0};  // When `g_now` was last brought up to date; 0 before that.
constinit Relaxed<Time> g_last_frame{0 - tune::kColdAfter};
constinit Relaxed<Time> g_returned_at;  // By the real clock; 0 if it has been accounted for.
constinit Relaxed<unsigned> g_halvings;

}  // namespace

Time Real() noexcept { return static_cast<Time>(platform::Milliseconds()) | 1U; }

Time Advance() noexcept {
  Time last = g_real.load(std::memory_order_relaxed);
  const Time real = Real();
  if (real != last && g_real.compare_exchange_strong(last, real, std::memory_order_relaxed) && last != 0) {
    // More than this would change nothing, and after weeks of sleep would make old times look new.
    g_now.fetch_add(real - last < 4 * tune::kColdAfter ? real - last : 4 * tune::kColdAfter,
                    std::memory_order_relaxed);
  }
  return Now();
}

void CountFrame() noexcept {
  const Time length = Advance() - g_last_frame.Get();
  if (const Time least = tune::kFrame >> g_halvings.Get(); length < least)
    g_now.fetch_add(least - length, std::memory_order_relaxed);
  g_last_frame.Set(Now());
}

Time Now() noexcept { return g_now.load(std::memory_order_relaxed); }

bool FramesAreRunning() noexcept { return Now() - g_last_frame.Get() < 32 * tune::kFrame; }

void NoteColdPagesReturned() noexcept { g_returned_at.Set(Real()); }

void NoteFreshPagesTaken() noexcept {
  if (g_returned_at.Get() == 0) return;
  if (Real() - g_returned_at.Get() < tune::kColdAfter && g_halvings.Get() < tune::kMostFrameHalvings)
    g_halvings.Set(g_halvings.Get() == 0 ? 1 : tune::kMostFrameHalvings);
  g_returned_at.Set(0);
}

void Forget() noexcept {
  g_returned_at.Set(0);
  g_halvings.Set(0);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::clock
