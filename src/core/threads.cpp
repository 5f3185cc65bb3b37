#include "threads.hpp"

#include "../pages/bookkeeping.hpp"
#include "../platform/sanitizers.hpp"
#include "events.hpp"
#include "strata/core/cache_list.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constinit Mutex g_threads_lock{LockRank::kThreads};
constinit List<ThreadState> g_threads;

enum class Fence : std::uint8_t { kUntried, kWorks, kRefused };
constinit Relaxed<Fence> g_fence;
constinit Relaxed<bool (*)() noexcept> g_fence_all_threads;

}  // namespace

ThreadState* StartThread() noexcept {
  if (ThreadState* state = ThisThread(); state != &g_no_thread) return state;
  auto* state = NewBookkeeping<ThreadState>(&g_closed_cache, &g_closed_window);
  if (state == nullptr) return nullptr;
  state->run = [](platform::ThreadExit& self) noexcept { ExitThread(static_cast<ThreadState*>(&self)); };
  if (!SetThisThread(state)) {
    DeleteBookkeeping(state);
    return nullptr;
  }
  const Hold hold(g_threads_lock);
  g_threads.PushBack(state);
  return state;
}

void ExitThread(ThreadState* state) noexcept {
  Announce(&Listener::thread_exiting, *state);
  // A destructor that runs later and allocates starts afresh, and the OS calls this again.
  if (state == ThisThread()) static_cast<void>(SetThisThread(&g_no_thread));
  const EngineWork work;
  CacheList::LeaveAll(*state);
  {
    const Hold hold(g_threads_lock);
    g_threads.Remove(state);
  }
  DeleteBookkeeping(state);
}

void RestartSamplers() noexcept {
  const Hold hold(g_threads_lock);
  for (ThreadState* state = g_threads.Front(); state != nullptr; state = state->links.next) {
    state->sampler.bytes_left.Set(0);
    state->blocks_to_guard.Set(0);
  }
}

bool FenceThreads() noexcept {
  if (g_fence_all_threads.Get() == nullptr) g_fence_all_threads.Set(platform::Describe().fence_all_threads);
  const bool fenced = g_fence_all_threads.Get() != nullptr && g_fence_all_threads.Get()();
  g_fence.Set(fenced ? Fence::kWorks : Fence::kRefused);
  return fenced;
}

bool CanFenceThreads() noexcept {
  return g_fence.Get() == Fence::kUntried ? FenceThreads() : g_fence.Get() == Fence::kWorks;
}

void FreezeThreads() noexcept { g_threads_lock.Lock(); }

void ThawThreads() noexcept { g_threads_lock.Unlock(); }

void ExitOtherThreads() noexcept {
  for (ThreadState *state = g_threads.Front(), *next = nullptr; state != nullptr; state = next) {
    next = state->links.next;
    if (state == ThisThread()) continue;
    state->scratch = {};  // No lock covers that list, so the fork may have caught it half changed.
    ExitThread(state);
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
