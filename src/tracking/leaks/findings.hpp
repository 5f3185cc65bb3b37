// What code of both variants may ask of the search for leaks. Only the debug variant defines it.
#pragma once

#include "strata/core/allocator_base.hpp"
#include "strata/core/leak_report.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

enum class Occasion {
  kShutdown,
  kExit,     ///< An open level's plain data is no leak.
  kMidGame,  ///< Only the malloc heap can tell what is a leak.
};

/// This process's leaks that have not been printed, which now count as printed. `caller` is as for
/// `FindLostBlocks`.
[[nodiscard]] LeakReport TakeLeaks(Occasion occasion, const void* caller);
/// `occasion` is no `std::string`: in MSVC's debug builds even an empty one allocates, and as an argument it
/// would be live while `TakeLeaks` runs for the other.
void PrintLeaks(const LeakReport& report, std::string_view occasion = {});

/// The blocks that are live, leaks or not, with the largest site first. It makes no search for lost ones.
[[nodiscard]] LeakReport LiveSites();

[[nodiscard]] bool HasPrintedLeaks() noexcept;
/// The status to exit with, or 0.
[[nodiscard]] int LeakExitStatus() noexcept;
/// During exit, ends the process with that status if it is not 0.
void ExitWithLeakStatus();

/// Sets `lost` in every record, on Linux. This thread's stack counts from the user's frame on: the one that
/// the return address `caller` leads into or, with null, the one that called `exit`. Other threads wait if
/// they allocate; where malloc is tracked they are stopped, since the verdicts then decide what is a leak.
/// O(the process's memory + blocks log blocks). No lock may be held.
void FindLostBlocks(const void* caller);
/// Remembers who called `exit`, for a search that will run on another stack.
void RememberCallerOfExit() noexcept;

/// As `ReadSuppressions` gave them. Once, before any report.
void SetSuppressions(std::string_view patterns) noexcept;
/// A line on those that have fitted nothing so far, or empty.
[[nodiscard]] std::string UnusedSuppressions();

/// Gives a verdict on each site at which the allocator may have a leak. True if one more is suppressed now.
/// No lock may be held.
bool ApplySuppressions(AllocatorBase& allocator);

}  // namespace STRATA_DETAIL_NAMESPACE::detail
