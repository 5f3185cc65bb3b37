#include "strata/runtime/fiber.hpp"

#include "../core/threads.hpp"
#include "../platform/stack.hpp"
#include "built_in.hpp"

namespace STRATA_DETAIL_NAMESPACE {

void FiberState::Parked::ReportOpen(const char* fate) const {
  detail::Fault(ErrorKind::kInvalidCall, allocator != nullptr ? allocator->name : "", {})
      .Say("a FiberState was %s while it held %s \"%s\". ", fate,
           allocator != nullptr ? "a Scope or a begun level on"
           : tag != nullptr     ? "the ProfileTag"
                                : "a rule of",
           allocator != nullptr ? allocator->name
           : tag != nullptr     ? tag_name
                                : "ForbidAllocations")
      .Say("Let the fiber end them first, and call SwapFiberState both before and after it runs.")
      .Report();
}

FiberState::FiberState(FiberState&& other) noexcept : parked_(std::exchange(other.parked_, {})) {}

FiberState& FiberState::operator=(FiberState&& other) noexcept {
  if (this == &other) return *this;
  if (!parked_.IsEmpty()) {
    parked_.ReportOpen("assigned to");
  } else {
    parked_ = std::exchange(other.parked_, {});
  }
  return *this;
}

FiberState::~FiberState() {
  if (!parked_.IsEmpty() && !detail::os::IsEndingAtExit(this)) parked_.ReportOpen("destroyed");
}

// Never inlined, even at link time: its caller may have been on another thread a moment ago.
STRATA_DETAIL_NOINLINE void SwapFiberState(FiberState& state) {
  detail::ThreadState* thread = detail::ThisThread();
  if (thread->scope == nullptr && thread->tag == nullptr && thread->rule == nullptr &&
      state.parked_.IsEmpty())
    return;
  if (thread == &detail::g_no_thread)
    thread = detail::UntilThereIsMemory("this thread's state", {}, detail::StartThread);
  const unsigned forks = detail::g_forks.Get();
  // The child of a fork counts only the scopes of its one thread, and these were not among them.
  if (state.parked_.forks != forks) {
    for (detail::ScopeNode* node = state.parked_.innermost; node != nullptr; node = node->outer)
      node->allocator->scopes.fetch_add(1, std::memory_order_relaxed);
  }
  detail::ScopeNode* innermost = thread->ExchangeScopes(state.parked_.innermost);
  detail::TagNode* tag = std::exchange(thread->tag, state.parked_.tag);
  state.parked_ = {innermost,
                   innermost != nullptr ? innermost->allocator : nullptr,
                   forks,
                   tag,
                   tag != nullptr ? tag->name : nullptr,
                   std::exchange(thread->rule, state.parked_.rule)};
}

}  // namespace STRATA_DETAIL_NAMESPACE
