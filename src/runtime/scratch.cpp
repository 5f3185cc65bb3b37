#include "strata/runtime/scratch.hpp"

#include "../core/events.hpp"
#include "../core/threads.hpp"
#include "../pages/bookkeeping.hpp"
#include "built_in.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// Releases the pages of the stacks that have rested longest, until at most `bytes` are kept.
void ShrinkScratch(KeptScratch& kept, std::size_t bytes) noexcept {
  if (kept.bytes <= bytes) return;
  kept.bytes = 0;
  for (ScratchStack* stack = kept.first; stack != nullptr; stack = stack->next) {
    if (kept.bytes + stack->kept_bytes > bytes) {
      stack->Trim();
      stack->kept_bytes = 0;
    }
    kept.bytes += stack->kept_bytes;
  }
}

void DeleteKeptScratch(ThreadState& thread) noexcept {
  for (ScratchStack* stack = std::exchange(thread.scratch, {}).first; stack != nullptr;)
    DeleteBookkeeping(std::exchange(stack, stack->next));
}

constinit Listener g_scratch{.thread_exiting = DeleteKeptScratch,
                             .trim = []() noexcept { ShrinkScratch(ThisThread()->scratch, 0); }};

}  // namespace

// A scratch stack grows from one page, so that a thread can keep many.
ScratchStack::ScratchStack() : Assembled({.name = "scratch"}, Role{}, kPageSize), bottom(engine_.Mark()) {}

ScratchStack& MakeScratchStack() {
  Attach(g_scratch);
  return *UntilThereIsMemory("a Scratch", {}, NewBookkeeping<ScratchStack>);
}

void EndScratchSlowly(ScratchStack& stack) noexcept {
  const AllocatorBase& base = Access::Base(stack);
  StackEngine& engine = Access::EngineOf(stack);
  // Closing a stack that a `Scope` still names reports that as a fatal error.
  if (base.ScopesOnIt() != 0) return DeleteBookkeeping(&stack);
  // After a `Reset`, the stack's next chunk is large enough for all that it held.
  if (engine.HasSeveralChunks() || base.account.committed.Get() > tune::kKeptScratchBytes) {
    stack.Reset({});
  } else {
    engine.Rewind(stack.bottom, {});
  }
  stack.bottom = engine.Mark();
  ThreadState* thread = StartThread();
  // Deleting a stack waits until no `ForEachAllocator` is visiting it, and this thread may be inside such a
  // visit.
  if (thread == nullptr || (thread->scratch.stacks >= tune::kKeptScratchStacks && !IsVisited(base)))
    return DeleteBookkeeping(&stack);
  Keep(thread->scratch, stack);
  ShrinkScratch(thread->scratch, tune::kKeptScratchBytes);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
