// What the debug variant does at the library's events.
#include "../core/events.hpp"
#include "../core/registry.hpp"
#include "../faults/faults.hpp"
#include "../stacks/interned.hpp"
#include "checks/history.hpp"
#include "ledger/ledger.hpp"
#include "timeline.hpp"
#include "trace.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

void FreezeTracking() noexcept {
  LockAllLedgers();
  g_history_lock.Lock();
  g_trace_lock.Lock();
  UsedBytes::Freeze();
}

void ThawTracking(bool in_child) noexcept {
  UsedBytes::Thaw();
  g_trace_lock.Unlock();
  g_history_lock.Unlock();
  if (in_child) DisownEarlierBlocks();
  UnlockAllLedgers();
}

constinit Listener g_tracking{.began = MarkLevelBegin,
                              .ended = MarkLevelEnd,
                              .frame_ended = tracking::MarkFrameEnd,
                              .trim = DropHistory,
                              .describe = DescribeTracked,
                              .freeze = FreezeTracking,
                              .thaw = ThawTracking,
                              .stage = Listener::Stage::kAfterEngines};

}  // namespace

constinit Relaxed<const AllocatorBase*> g_malloc_allocator;

void StartTracking() noexcept {
  StartInterning();
  StartTimeline();
  Attach(g_tracking);
  ArmExitReport();
  StartProtecting();
  ExplainSanitizerReports(PrintWhatIsAt);
}

// A stack's ledger is locked before its level's.
void LockAllLedgers() noexcept {
  for (const bool stacks : {true, false}) {
    for (AllocatorBase* each = FrozenAllocators(); each != nullptr; each = each->links.next) {
      if ((each->level != nullptr) == stacks) tracking::LockLedger(*each);
    }
  }
}

void UnlockAllLedgers() noexcept {
  for (AllocatorBase* each = FrozenAllocators(); each != nullptr; each = each->links.next)
    tracking::UnlockLedger(*each);
}

void tracking::TreatAsMalloc(const AllocatorBase& heap) noexcept { g_malloc_allocator.Set(&heap); }

void tracking::MarkFrameEnd() noexcept { MarkFrame(UsedBytes::Sum()); }

}  // namespace STRATA_DETAIL_NAMESPACE::detail
