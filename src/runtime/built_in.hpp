// The allocators that are made on first use and never destroyed, and what the runtime's files share.
#pragma once

#include "../core/fork.hpp"
#include "../core/registry.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// One for each type. `published` is null until the allocator is ready. Making one must not need another.
template <HasBase A, std::derived_from<A> Made = A>
[[nodiscard]] A& BuiltIn(std::atomic<A*>& published, std::string_view name) noexcept {
  if (A* ready = published.load(std::memory_order_acquire)) return *ready;
  alignas(Made) static constinit std::byte storage[sizeof(Made)] = {};
  WatchForks();
  const Hold hold(g_built_in_lock);
  if (published.load(std::memory_order_relaxed) == nullptr) {
    A* allocator = ::new (storage) Made({.name = name});
    if (Access::Base(*allocator).traits.level) Access::Base(*allocator).permanent.store(true);
    if constexpr (requires { Access::EngineOf(*allocator).NeverWaitToClear(); })
      Access::EngineOf(*allocator).NeverWaitToClear();
    published.store(allocator, std::memory_order_release);
  }
  return *published.load(std::memory_order_relaxed);
}

/// The first result of `make` that is not null. In between, it makes room and then asks the error handler.
template <std::invocable F>
[[nodiscard]] auto* UntilThereIsMemory(const char* what, Site site, F make) {
  for (;;) {
    if (auto* made = make()) return made;
    TrimShared(Tidy::kIdle);
    if (auto* made = make()) return made;
    Fault(ErrorKind::kOutOfMemory, "", site)
        .Say("there is no memory for %s", what)
        .SaySite()
        .Say(". Free some, raise the process's limits, or give Strata a larger block.")
        .ReportForRetry(false);
  }
}

/// Ends this thread's begun levels, innermost first, as far as no scope names them.
void EndBegunLevels();

void SetCompactionPerFrame(std::size_t bytes) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
