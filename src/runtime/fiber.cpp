#include "strata/runtime/fiber.hpp"

#include "pages/os_stack.hpp"
#include "runtime/built_in.hpp"

STRATA_DETAIL_BEGIN
namespace {

void ReportOpenScopes(const char* fate, const detail::AllocatorBase& innermost) {
  detail::Fault(ErrorKind::kInvalidCall, innermost.name, {})
      .Say("a FiberState was %s while it held a Scope or a begun level on \"%s\". ", fate, innermost.name)
      .Say("Let the fiber end them first, and call SwapFiberState both before and after it runs.")
      .Report();
}

}  // namespace

FiberState::FiberState(FiberState&& other) noexcept : parked_(std::exchange(other.parked_, {})) {}

FiberState& FiberState::operator=(FiberState&& other) noexcept {
  if (this == &other) return *this;
  if (parked_.innermost != nullptr) {
    ReportOpenScopes("assigned to", *parked_.allocator);
  } else {
    parked_ = std::exchange(other.parked_, {});
  }
  return *this;
}

FiberState::~FiberState() {
  if (parked_.innermost != nullptr && !detail::os::IsEndingAtExit(this))
    ReportOpenScopes("destroyed", *parked_.allocator);
}

// Never inlined, even at link time: its caller may have been on another thread a moment ago.
STRATA_DETAIL_NOINLINE void SwapFiberState(FiberState& state) {
  detail::ThreadState* thread = detail::ThisThread();
  if (thread->scope == nullptr && state.parked_.innermost == nullptr) return;
  if (thread == &detail::g_no_thread)
    thread = detail::UntilThereIsMemory("this thread's state", {}, detail::StartThread);
  const unsigned forks = detail::g_forks.Get();
  // The child of a fork counts only the scopes of its one thread, and these were not among them.
  if (state.parked_.forks != forks) {
    for (detail::ScopeNode* node = state.parked_.innermost; node != nullptr; node = node->outer)
      node->allocator->scopes.fetch_add(1, std::memory_order_relaxed);
  }
  detail::ScopeNode* innermost = thread->ExchangeScopes(state.parked_.innermost);
  state.parked_ = {innermost, innermost != nullptr ? innermost->allocator : nullptr, forks};
}

STRATA_DETAIL_END
