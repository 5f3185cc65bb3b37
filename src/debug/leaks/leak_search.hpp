// Gathering records into a report.
#pragma once

#include "debug/ledger/ledger.hpp"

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

/// Adds the live records of `allocator` that `wanted` picks, grouped by site. `wanted` runs under the
/// ledger's lock. No lock may be held, since it may run the symboliser.
void Gather(AllocatorBase& allocator, FunctionRef<bool(Record&)> wanted, LeakReport& report);

/// Merges equal sites, and puts the largest first.
void Arrange(LeakReport& report);

/// Prints every leak that has not been printed, and returns them.
LeakReport PrintRemainingLeaks();

/// The status to exit with, or 0.
[[nodiscard]] int LeakExitStatus() noexcept;

}  // namespace detail
STRATA_DETAIL_END
