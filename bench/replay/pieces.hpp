// Times a replay in pieces. An interrupt or a busy neighbour spoils some pieces of every pass, but
// rarely the same piece in all passes, so the sum of each piece's least time is steady.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>

namespace strata::bench {

/// A piece lasts some tens of microseconds: far less than a time slice, far more than reading the clock.
inline constexpr std::uint64_t kPieceEvents = 4096;

[[nodiscard]] constexpr std::size_t PieceCount(std::uint64_t events) noexcept {
  return (events + kPieceEvents - 1) / kPieceEvents;
}

/// Each piece's least time over the passes so far.
class PieceTimes {
 public:
  /// `least` is storage for `PieceCount(events)` times, which the caller keeps alive.
  PieceTimes(std::uint64_t events, std::span<std::uint64_t> least) noexcept : events_(events), least_(least) {
    std::fill(least_.begin(), least_.end(), UINT64_MAX);
  }

  /// Makes one pass. `time(first, end)` plays the events [first, end) and returns how long they took.
  template <std::invocable<std::uint64_t, std::uint64_t> Timer>
  void AddPass(Timer time) {
    std::uint64_t first = 0;
    for (std::uint64_t& least : least_) {
      const std::uint64_t end = std::min(first + kPieceEvents, events_);
      least = std::min<std::uint64_t>(least, time(first, end));
      first = end;
    }
  }

  /// The time of a pass that nothing disturbed. It needs at least one pass.
  [[nodiscard]] std::uint64_t Sum() const noexcept { return std::reduce(least_.begin(), least_.end()); }

 private:
  std::uint64_t events_;
  std::span<std::uint64_t> least_;
};

}  // namespace strata::bench
