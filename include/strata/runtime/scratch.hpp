// Temporary memory for one function.
#pragma once

#include "strata/allocators/stack_allocator.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {

/// The stack behind a `Scratch`. While no `Scratch` has it, it waits in a thread's `KeptScratch`.
struct ScratchStack final : Assembled<StackEngine, ScopedApi> {
  ScratchStack();

  StackEngine::Marker bottom;
  ScratchStack* next = nullptr;
  std::size_t kept_bytes = 0;  ///< This stack's part of `KeptScratch::bytes`.
};

[[nodiscard]] ScratchStack& MakeScratchStack();
void EndScratchSlowly(ScratchStack& stack) noexcept;

[[nodiscard]] STRATA_DETAIL_INLINE ScratchStack& BeginScratch() {
  KeptScratch& kept = ThisThread()->scratch;
  ScratchStack* stack = kept.first;
  if (stack == nullptr) [[unlikely]] {
    return MakeScratchStack();
  }
  kept = {stack->next, kept.stacks - 1, kept.bytes - stack->kept_bytes};
  return *stack;
}

STRATA_DETAIL_INLINE void Keep(KeptScratch& kept, ScratchStack& stack) noexcept {
  stack.next = kept.first;
  stack.kept_bytes = Access::Base(stack).account.committed.Get();
  kept = {&stack, kept.stacks + 1, kept.bytes + stack.kept_bytes};
}

STRATA_DETAIL_INLINE void EndScratch(ScratchStack& stack) noexcept {
  ThreadState* thread = ThisThread();
  const AllocatorBase& base = Access::Base(stack);
  if (thread != &g_no_thread && thread->scratch.stacks < tune::kKeptScratchStacks &&
      thread->scratch.bytes + base.account.committed.Get() <= tune::kKeptScratchBytes &&
      base.scopes.load(std::memory_order_acquire) == 0 && Access::EngineOf(stack).EmptyFast()) [[likely]] {
    return Keep(thread->scratch, stack);
  }
  EndScratchSlowly(stack);
}

}  // namespace detail

/// A stack whose blocks go when it ends. Making and ending one takes no lock, since its thread keeps up to
/// 256 KiB for the next. Each has memory of its own, so they may end in any order, and on any thread or
/// fiber. One thread at a time, and no `Scope` may name it as it ends.
class [[nodiscard]] Scratch : public detail::ScopedApi<Scratch>, detail::Immovable {
 public:
  using Marker = StackAllocator::Marker;

  Scratch() : stack_(detail::BeginScratch()), engine_(detail::Access::EngineOf(stack_)) {}
  ~Scratch() { detail::EndScratch(stack_); }

  /// As those of `StackAllocator`.
  [[nodiscard]] Marker Mark() const { return engine_.Mark(); }
  void Rewind(const Marker& marker, Site site = Here()) { engine_.Rewind(marker, site); }

 private:
  friend detail::Access;
  friend detail::PointerApi<Scratch>;

  [[nodiscard]] detail::AllocatorBase& Base() const noexcept { return detail::Access::Base(stack_); }
  [[nodiscard]] STRATA_DETAIL_INLINE void* AllocFast(std::size_t size, std::size_t align) noexcept {
    return detail::IsDetoured() ? nullptr : engine_.AllocFast(size, align);
  }
  [[nodiscard]] STRATA_DETAIL_INLINE bool FreeFast(void* p) noexcept { return engine_.FreeFast(p); }

  detail::ScratchStack& stack_;
  detail::StackEngine& engine_;
};

}  // namespace STRATA_DETAIL_NAMESPACE
