#include "events.hpp"
#include "../platform/at_unload.hpp"
#include "fork.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

constinit Published<const Listener> g_listeners;
constinit Mutex g_listeners_lock{LockRank::kListeners};

void Attach(Listener& listener) noexcept {
  if (listener.attached.load(std::memory_order_acquire)) return;
  WatchForks();
  const Hold hold(g_listeners_lock);
  if (listener.attached.load(std::memory_order_relaxed)) return;
  listener.next = g_listeners.Get();
  g_listeners.Set(&listener);
  listener.attached.store(true, std::memory_order_release);
}

static void AnnounceUnloading() { Announce(&Listener::unloading); }
STRATA_DETAIL_AT_UNLOAD(102, AnnounceUnloading)

}  // namespace STRATA_DETAIL_NAMESPACE::detail
