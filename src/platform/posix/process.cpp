// Threads and `fork` on POSIX systems.
#include <pthread.h>
#include <sched.h>

#include "../os.hpp"

#define STRATA_DETAIL_HAS_PROCESS

namespace STRATA_DETAIL_NAMESPACE::detail::os {

void YieldThread() noexcept { sched_yield(); }

void WatchForks(const ForkHandlers& handlers) noexcept {
  static constinit std::atomic<const ForkHandlers*> chosen{nullptr};
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  if (chosen.load() == nullptr) chosen.store(&handlers);
  pthread_once(&once, [] {
    // A child repeats this if the fork interrupted it, and must not get the handlers twice.
    static constinit bool inherited = false;
    const auto in_parent = [] { chosen.load()->after(false); };
    const auto in_child = [] {
      inherited = true;
      chosen.load()->after(true);
    };
    if (!inherited) pthread_atfork([] { chosen.load()->before(); }, in_parent, in_child);
    // The first fence registers the process, which takes a dozen milliseconds once it has a second thread.
    static_cast<void>(FenceAllThreads());
  });
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
