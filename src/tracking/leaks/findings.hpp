// What code of both variants may ask of the search for leaks. Only the debug variant defines it.
#pragma once

#include <string_view>

#include "strata/core/leak_report.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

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

}  // namespace detail
STRATA_DETAIL_END
