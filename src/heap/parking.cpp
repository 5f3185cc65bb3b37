// A thread's fast path leaves no trace, so housekeeping finds an idle cache by closing its gate. A thread
// that still uses it opens the gate again, and costs nobody a system call. If the gate is still closed at the
// next visit, one fence proves that the thread is outside, and the cache is parked and emptied.
#include "parking.hpp"

#include "../core/events.hpp"
#include "../core/threads.hpp"
#include "../pages/clock.hpp"
#include "../pages/page_lock.hpp"
#include "../platform/os.hpp"
#include "../platform/sanitizers.hpp"
#include "strata/core/cache_list.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

using Rest = ThreadCache::Rest;

// Caches that wait equally long for their next visit, so that the first is the first to be due.
class Queue {
 public:
  constexpr explicit Queue(clock::Time wait) noexcept : wait_(wait) {}

  void Push(HeapCache& cache) noexcept {
    cache.watch.since = clock::Now();
    cache.watch.queue.store(this);
    caches_.PushBack(&cache);
    Publish();
  }
  void Remove(HeapCache& cache) noexcept {
    caches_.Remove(&cache);
    Publish();
  }
  [[nodiscard]] HeapCache& Front() const noexcept { return *caches_.Front(); }
  // Also without the lock.
  [[nodiscard]] bool IsDue() const noexcept { return any_.Get() && clock::HasPassed(since_.Get(), wait_); }

 private:
  void Publish() noexcept {
    any_.Set(caches_.Front() != nullptr);
    if (any_.Get()) since_.Set(Front().watch.since);
  }

  List<HeapCache, &HeapCache::watch_links> caches_;
  Relaxed<bool> any_;
  Relaxed<clock::Time> since_;
  clock::Time wait_;
};

// A cache whose thread has come back once waits longer, since that thread may be working at every spike.
constinit Queue g_soon(tune::kParkNewCacheAfter);
constinit Queue g_later(tune::kColdAfter);

// Under `g_caches_lock`. The queues take turns, so that a backlog in one does not starve the other.
constinit bool g_soon_had_turn = false;
constinit std::uint32_t g_fences_begun = 0;  // Under `g_caches_lock`.
constinit std::atomic<std::uint32_t> g_last_fence_done{0};
// The thread inside `VisitCache`, which may forward a block to another cache while it holds `g_caches_lock`.
constinit Relaxed<std::uintptr_t> g_visitor;

enum class Next { kSoon, kLater, kAtOnce, kAfterFence, kNever };

// Under the lock of its list.
Next VisitCache(HeapCache& cache, Allowance& allowance) noexcept {
  if (cache.rest == Rest::kAwake) {
    cache.gate.store(nullptr, std::memory_order_seq_cst);
    cache.rest = Rest::kProbed;
    cache.watch.fences = g_fences_begun;
    return std::exchange(cache.watch.probed_before, true) ? Next::kLater : Next::kSoon;
  }
  if (cache.rest == Rest::kProbed) {
    const ThreadState* thread = cache.thread.Get();
    const bool fenced = static_cast<std::int32_t>(g_last_fence_done.load() - cache.watch.fences) > 0;
    if (thread == ThisThread() || (fenced && !thread->busy.load(std::memory_order_acquire))) {
      cache.list->Park(cache);
    } else if (fenced || CanFenceThreads()) {
      return fenced ? Next::kSoon : Next::kAfterFence;
    } else if (cache.sharing.load() != ThreadCache::Sharing::kShared) {
      return Next::kLater;
    }
  }
  const TryHold hold(cache.lock);
  if (!hold) return Next::kSoon;
  const TryPageLock pages;
  if (!pages) return Next::kSoon;
  const EngineWork work;
  if (cache.rest != Rest::kParked) return cache.TidyAroundOwner(allowance) ? Next::kLater : Next::kAtOnce;
  return cache.Tidy(allowance) ? Next::kNever : Next::kAtOnce;
}

// Returns the number of the fence that the first cache is waiting for, if it is.
std::uint32_t VisitDue(Allowance& allowance) noexcept {
  const TryHold hold(g_caches_lock);
  while (hold && allowance && (g_soon.IsDue() || g_later.IsDue())) {
    g_soon_had_turn = g_soon.IsDue() && !(g_soon_had_turn && g_later.IsDue());
    Queue& queue = g_soon_had_turn ? g_soon : g_later;
    HeapCache& cache = queue.Front();
    const TryHold list(cache.list->lock);
    g_visitor.Set(os::ThreadId());
    const Next next = list ? VisitCache(cache, allowance) : Next::kSoon;
    g_visitor.Set(0);
    allowance.Spend(list ? tune::kCostOfVisit : tune::kCostOfSystemCall);
    if (next == Next::kAfterFence) return ++g_fences_begun;
    if (next == Next::kAtOnce) break;
    queue.Remove(cache);
    if (next == Next::kNever) {
      // A sender posts and then reads this, so one of the two sees the other.
      cache.watch.queue.store(nullptr);
      if (!cache.HasInbox()) continue;
    }
    (next == Next::kLater ? g_later : g_soon).Push(cache);
  }
  return 0;
}

void SweepCaches(Allowance& allowance) noexcept {
  if (!g_soon.IsDue() && !g_later.IsDue()) return;
  const std::uint32_t fence = VisitDue(allowance);
  if (fence == 0) return;
  allowance.Spend(tune::kCostOfFence);
  // An older number may overwrite a newer one, which only costs another fence.
  if (FenceThreads()) g_last_fence_done.store(fence);
  static_cast<void>(VisitDue(allowance));
}

constinit Listener g_parking{.keep_house = SweepCaches};

}  // namespace

void StartParking() noexcept { Attach(g_parking); }

void WatchCache(HeapCache& cache) noexcept {
  if (cache.watch.queue.load() != nullptr) return;
  if (g_visitor.Get() == os::ThreadId()) return g_soon.Push(cache);
  clock::Advance();
  const Hold hold(g_caches_lock);
  if (cache.watch.queue.load() == nullptr) g_soon.Push(cache);
}

void StopWatching(HeapCache& cache) noexcept {
  const Hold hold(g_caches_lock);
  if (void* queue = cache.watch.queue.exchange(nullptr)) static_cast<Queue*>(queue)->Remove(cache);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
