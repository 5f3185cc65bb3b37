// Finding leaks. In the fast variant these calls do nothing, and reports say that nothing was tracked.
#pragma once

#include "strata/core/allocator_api.hpp"
#include "strata/core/leak_report.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// A moment in the program's run. The default is its start.
struct Checkpoint {
  std::uint32_t epoch = 0;
};

/// O(1). Any thread.
[[nodiscard]] Checkpoint TakeCheckpoint() noexcept;

/// The blocks born after `from` (and before `to`) that are still live, in all allocators or in one. Stack and
/// frame memory never leaks. O(live blocks); if there are any, it also searches the process's memory to tell
/// which are lost. Any thread.
[[nodiscard]] LeakReport LeaksSince(Checkpoint from);
[[nodiscard]] LeakReport LeaksSince(Checkpoint from, AllocatorRef allocator);
[[nodiscard]] LeakReport LeaksBetween(Checkpoint from, Checkpoint to);
[[nodiscard]] LeakReport LeaksBetween(Checkpoint from, Checkpoint to, AllocatorRef allocator);

/// Says that a block is meant to stay, so that no report calls it a leak, even after a `Realloc`. `p` may
/// point anywhere in it. Null is ignored; any other address outside a live block is an error.
void MarkPermanent(const void* p, Site site = Here());
/// Says the same of every block of an allocator, now and later. Any thread.
inline void MarkPermanent(AllocatorRef allocator) noexcept {
  detail::Access::Base(allocator).never_leaks.Set(true);
}

/// Makes the process exit with `status` if any leak was printed, then or earlier. 0, the default, leaves the
/// exit status alone.
void SetLeakExitStatus(int status) noexcept;

/// Whether later allocations record their call stack, for reports on containers, callbacks and `Object`. It
/// is off by default, since it costs microseconds a call. Any thread.
void SetCallStacks(bool on) noexcept;

namespace detail {

/// For the test frameworks' adapters; one test at a time. If the test leaked, even from an allocator that has
/// gone since, `fail` gets the largest site's file ("" for none) and line, and the whole report.
[[nodiscard]] Checkpoint BeginLeakTest() noexcept;
void EndLeakTest(Checkpoint start, FunctionRef<void(const char*, int, const std::string&)> fail);
/// Prints a leak report, and has the process exit with the status of `SetLeakExitStatus`, or with 1 if none
/// was set. Only the debug variant defines this function.
void FailAtExit(const std::string& report);

}  // namespace detail

}  // namespace STRATA_DETAIL_NAMESPACE
