// The leaks that Strata prints of its own accord, each once. Debug variant only.
#pragma once

#include <string>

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
void PrintLeaks(const LeakReport& report, const std::string& occasion = {});

[[nodiscard]] bool HasPrintedLeaks() noexcept;
/// The status to exit with, or 0.
[[nodiscard]] int LeakExitStatus() noexcept;
/// Ends the process at once if that is not 0.
void ExitWithLeakStatus() noexcept;

}  // namespace detail
STRATA_DETAIL_END
