#include "strata/threads/thread_state.hpp"

#include "../platform/os.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

constinit ThreadCache g_closed_cache;
constinit Window g_closed_window;
constinit ThreadState g_no_thread(&g_closed_cache, &g_closed_window);

ScopeNode* ThreadState::ExchangeScopes(ScopeNode* innermost) noexcept {
  ForgetShortcut();
  return std::exchange(scope, innermost);
}

#if defined(STRATA_DETAIL_NO_THREAD_LOCAL)
ThreadState* FindThisThread() noexcept {
  platform::ThreadExit* state = os::WatchedThread();
  return state != nullptr ? static_cast<ThreadState*>(state) : &g_no_thread;
}
#else
constinit thread_local ThreadState* g_this_thread STRATA_DETAIL_TLS_MODEL = &g_no_thread;
#endif

bool SetThisThread(ThreadState* state) noexcept {
#if defined(STRATA_DETAIL_NO_THREAD_LOCAL)
  return platform::WatchThreadExit(state != &g_no_thread ? state : nullptr);
#else
  g_this_thread = state;  // First, since the platform may come back by way of malloc.
  if (platform::WatchThreadExit(state != &g_no_thread ? state : nullptr)) return true;
  g_this_thread = &g_no_thread;
  return false;
#endif
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
