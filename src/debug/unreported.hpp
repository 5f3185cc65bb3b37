#pragma once

#include "strata/core/thread.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

/// While it lives, what this thread allocates never counts as a leak. A report's own strings may come from
/// Strata, by way of the global `new`.
class [[nodiscard]] Unreported : Immovable {
 public:
  Unreported() noexcept : thread_(StartThread()) {
    if (thread_ != nullptr) ++thread_->unreported;
  }
  ~Unreported() {
    if (thread_ != nullptr) --thread_->unreported;
  }

 private:
  ThreadState* thread_;
};

}  // namespace detail
STRATA_DETAIL_END
