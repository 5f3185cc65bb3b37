// Scopes and levels that follow a fiber from thread to thread.
#pragma once

#include "strata/threads/thread_state.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// The scopes, begun levels, profile tags and `ForbidAllocations` rules that a fiber has entered. It starts
/// with none. Destroying or assigning to one that is not empty is an error. One thread at a time.
class FiberState {
 public:
  constexpr FiberState() noexcept = default;
  /// These leave `other` empty.
  FiberState(FiberState&& other) noexcept;
  FiberState& operator=(FiberState&& other) noexcept;
  ~FiberState();

 private:
  friend void SwapFiberState(FiberState& state);

  /// The nodes lie on a fiber's stack, which may be gone, so they are read only once they are swapped in.
  struct Parked {
    [[nodiscard]] bool IsEmpty() const noexcept {
      return innermost == nullptr && tag == nullptr && rule == nullptr;
    }
    void ReportOpen(const char* fate) const;

    detail::ScopeNode* innermost = nullptr;
    const detail::AllocatorBase* allocator = nullptr;  ///< Of `innermost`.
    unsigned forks = 0;                                ///< `g_forks` when they were parked.
    detail::TagNode* tag = nullptr;
    const char* tag_name = nullptr;
    detail::RuleNode* rule = nullptr;
  };
  Parked parked_;
};

/// Exchanges this thread's scopes, begun levels, tags and rules with those in `state`, in O(1). Call it
/// before resuming a fiber, and again after it yields or ends. Where fibers move between threads, define
/// `STRATA_FIBER_SAFE`.
void SwapFiberState(FiberState& state);

}  // namespace STRATA_DETAIL_NAMESPACE
