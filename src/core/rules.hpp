// What `ForbidAllocations` means to the slow paths.
#pragma once

#include "strata/threads/thread_state.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

[[nodiscard]] STRATA_DETAIL_INLINE bool IsUnderRule() noexcept { return ThisThread()->rule != nullptr; }

/// Lifts this thread's rules while it lives: for a handler, and for the rest of a call that has been
/// reported.
class [[nodiscard]] RuleLifted : Immovable {
 public:
  RuleLifted() noexcept : rule_(ThisThread()->rule) {
    if (rule_ != nullptr) ThisThread()->rule = nullptr;
  }
  ~RuleLifted() {
    if (rule_ != nullptr) ThisThread()->rule = rule_;
  }

 private:
  RuleNode* rule_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
