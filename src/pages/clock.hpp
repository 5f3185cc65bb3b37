// The game's time, by which idle memory ages.
#pragma once

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::clock {

/// Milliseconds, which wrap. They follow the real clock, but a frame counts as a 60th of a second at least,
/// so that a simulation that runs faster than real time gives memory back as the game would. Any thread.
using Time = std::uint32_t;

/// The real clock, which needs no system call. Never 0.
[[nodiscard]] Time Real() noexcept;
/// Catches up with the real clock.
Time Advance() noexcept;
void CountFrame() noexcept;
/// As of the last of those two.
[[nodiscard]] Time Now() noexcept;
[[nodiscard]] inline bool HasPassed(Time start, Time span) noexcept {
  return static_cast<std::int32_t>(Now() - start) >= static_cast<std::int32_t>(span);
}
/// Whether a frame has ended lately.
[[nodiscard]] bool FramesAreRunning() noexcept;

// A game of hundreds of frames a second needs pages again soon after they seemed cold. Its frames then count
// for less, down to a quarter, until `Forget`.
void NoteColdPagesReturned() noexcept;
void NoteFreshPagesTaken() noexcept;
void Forget() noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail::clock
