// The order in which allocators run, and the arithmetic that makes one figure of their turns.
// A machine's speed drifts within seconds, so only figures that were taken side by side are divided.
#pragma once

#include <cstddef>
#include <random>
#include <span>
#include <vector>

#include "tool/results.hpp"

namespace strata::bench {

/// One process of one worker.
struct WorkerRun {
  int round;
  Metric metric;
  std::size_t trace;
  std::size_t row;
};

/// Every run of a comparison. A turn is the rows of one group on one metric and trace: they run next to
/// each other, in an order that `random` shuffles anew for each turn.
[[nodiscard]] std::vector<WorkerRun> ShuffledTurns(const Results& results, std::mt19937& random);

/// The figure of a row that measured `own` in the turns in which its base measured `base`: the base's least
/// figure times the median of the ratios within each turn. Both hold the same number of turns, at least one.
[[nodiscard]] double FigureBeside(std::span<const double> own, std::span<const double> base);

}  // namespace strata::bench
